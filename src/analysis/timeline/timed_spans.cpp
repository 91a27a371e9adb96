#include <map>
#include <set>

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

/// Autograd and dispatch threads never run the user's code, and launch for the thread that does.
class Ownership {
 public:
  explicit Ownership(const Timeline& timeline) : main_thread_(timeline.trace->pid) {
    std::map<ThreadId, std::int64_t> kernels;
    for (const Step& step : timeline.steps) {
      const ThreadId thread = step.call->thread;
      kernels[thread] +=
          step.launches() && timeline.work[step.work].op->kind != OpKind::Copy ? 1 : 0;
      if (step.call->stack != 0 && !user_threads_.contains(thread) &&
          !user_frames(*timeline.trace, step.call->stack).empty()) {
        user_threads_.insert(thread);
      }
    }
    for (const ThreadId thread : user_threads_) {
      if (kernels[thread] > kernels[main_thread_]) main_thread_ = thread;
    }
  }

  ThreadId owner_of(ThreadId thread) const {
    return user_threads_.contains(thread) ? thread : main_thread_;
  }

 private:
  std::set<ThreadId> user_threads_;
  ThreadId main_thread_;
};

}  // namespace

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
      const ThreadId thread = step.call->thread;
      if (thread != span.thread && ownership.owner_of(thread) != span.thread) continue;
      makes_calls = true;
      if (!step.launches()) continue;
      ++span.launches;
      span.own_work_end = std::max(span.own_work_end, timeline.work[step.work].end);
    }
    if (makes_calls) timeline.timed_spans.push_back(span);
  }
}

}  // namespace gpudiag
