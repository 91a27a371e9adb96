#include "analysis/timeline/timed_spans.hpp"

#include <map>
#include <utility>

#include "analysis/timeline/passes.hpp"
#include "trace/stacks.hpp"

namespace gpudiag {
namespace {

std::vector<TimedSpan> pair_reads(const Timeline& timeline) {
  const Trace& trace = *timeline.trace;
  std::multimap<StackId, const TimerPair*> pairs_closed_by;
  for (const TimerPair& pair : trace.timer_pairs) pairs_closed_by.emplace(pair.close, &pair);
  std::vector<ClockRead> reads = trace.clock_reads;
  std::ranges::stable_sort(reads, {}, &ClockRead::time);

  std::vector<TimedSpan> spans;
  std::map<std::pair<ThreadId, StackId>, Nanos> latest;
  // The span that each closing site made last, by the site it opened at.
  std::map<std::tuple<ThreadId, StackId, StackId>, std::size_t> previous;
  for (const ClockRead& read : reads) {
    std::map<StringId, std::pair<Nanos, const TimerPair*>> opener_by_variable;
    const auto [first, last] = pairs_closed_by.equal_range(read.stack);
    for (auto entry = first; entry != last; ++entry) {
      const TimerPair* pair = entry->second;
      const auto open = latest.find({read.thread, pair->open});
      auto& best = opener_by_variable[pair->variable];
      if (open != latest.end() && open->second >= best.first) best = {open->second, pair};
    }
    for (const auto& [variable, opener] : opener_by_variable) {
      const auto [start, pair] = opener;
      if (pair == nullptr) continue;
      const auto [known, added] =
          previous.try_emplace({read.thread, pair->open, pair->close}, spans.size());
      if (!added && spans[known->second].start == start) {
        TimedSpan& span = spans[known->second];
        // Two reads with no call between them are one reading.
        span.running_total =
            span.running_total || timeline.step_at(span.end) != timeline.step_at(read.time);
        span.end = read.time;
      } else {
        known->second = spans.size();
        spans.push_back({{start, read.time}, pair, read.thread});
      }
    }
    latest[{read.thread, read.stack}] = read.time;
  }
  std::ranges::stable_sort(spans, {}, &TimedSpan::end);
  return spans;
}

}  // namespace

Ownership::Ownership(const Timeline& timeline) : main_thread_(timeline.trace->pid) {
  std::map<ThreadId, std::int64_t> kernels;
  for (const Step& step : timeline.steps) {
    const ThreadId thread = step.call->thread;
    kernels[thread] += step.launches() && timeline.work[step.work].op->kind != OpKind::Copy ? 1 : 0;
    if (step.call->stack != 0 && !user_threads_.contains(thread) &&
        !user_frames(*timeline.trace, step.call->stack).empty()) {
      user_threads_.insert(thread);
    }
  }
  for (const ThreadId thread : user_threads_) {
    if (kernels[thread] > kernels[main_thread_]) main_thread_ = thread;
  }
}

std::vector<UnpairedSites> find_unpaired_sites(const Timeline& timeline) {
  const Trace& trace = *timeline.trace;
  if (trace.unpaired_reads.empty()) return {};
  std::map<StackId, UnpairedRead> sites;
  for (const UnpairedRead& site : trace.unpaired_reads) sites[site.stack] = site;
  std::vector<ClockRead> reads = trace.clock_reads;
  std::erase_if(reads, [&](const ClockRead& read) { return !sites.contains(read.stack); });
  std::ranges::stable_sort(reads, {}, &ClockRead::time);

  const Ownership ownership(timeline);
  std::map<std::pair<StackId, StackId>, UnpairedSites> found;
  std::map<ThreadId, ClockRead> latest;
  for (const ClockRead& close : reads) {
    const ClockRead open = std::exchange(latest[close.thread], close);
    // The way back from a loop's second read to its first is no timer of its own.
    const bool way_back = open.stack != close.stack && found.contains({close.stack, open.stack});
    const IndexRange steps{timeline.step_at(open.time), timeline.step_at(close.time)};
    const auto launches = [&](const Step& step) {
      return step.launches() && ownership.is_for(step, close.thread);
    };
    if (open.stack == 0 || way_back || std::ranges::none_of(steps.of(timeline.steps), launches))
      continue;
    const UnpairedSites fresh{sites[open.stack], sites[close.stack], open.time};
    found.try_emplace({open.stack, close.stack}, fresh)
        .first->second.lengths.push_back(close.time - open.time);
  }
  std::vector<UnpairedSites> result;
  result.reserve(found.size());
  for (auto& [stacks, each] : found) result.push_back(std::move(each));
  return result;
}

void find_timed_spans(Timeline& timeline) {
  if (timeline.trace->timer_pairs.empty()) return;
  const Ownership ownership(timeline);
  // For each step, when everything launched before it had finished.
  std::vector<Nanos> finished_by(timeline.steps.size() + 1);
  for (const Step& step : timeline.steps) {
    const Index index = timeline.index_of(step);
    finished_by[index + 1] =
        std::max(finished_by[index], step.launches() ? timeline.work[step.work].end : 0);
  }
  for (TimedSpan span : pair_reads(timeline)) {
    span.steps = {timeline.step_at(span.start), timeline.step_at(span.end)};
    span.earlier_work_end = finished_by[span.steps.first];
    bool makes_calls = false;
    for (const Step& step : span.steps.of(timeline.steps)) {
      if (!ownership.is_for(step, span.thread)) continue;
      makes_calls = true;
      if (!step.launches()) continue;
      ++span.launches;
      span.own_work_end = std::max(span.own_work_end, timeline.work[step.work].end);
    }
    if (makes_calls) timeline.timed_spans.push_back(span);
  }
}

}  // namespace gpudiag
