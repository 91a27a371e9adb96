// Samples come milliseconds apart, so they miss short collectives and cannot be counted off in
// order. They are matched by time instead, among the ranks of one host.

#include "analysis/job/sampled_collectives.hpp"

#include <map>
#include <set>
#include <unordered_map>

#include "analysis/job/thread_steps.hpp"
#include "analysis/timeline/intervals.hpp"

namespace gpudiag {
namespace {

// One sample may just have caught a call that returns at once.
constexpr int kFewestSamples = 2;

// How far apart ranks leave a collective, and how long after its last sample one can last.
constexpr Nanos kEndsWithin = 10 * kMillisecond;

/// Consecutive samples of one thread inside a collective, with no CUDA call between them.
struct Stay : Member {
  CollectiveOp op = CollectiveOp::Unknown;
  Nanos latest_end = 0;  ///< When the thread was next seen elsewhere.
};

class Rank {
 public:
  Rank(const Timeline& timeline, Index index)
      : timeline_(timeline), index_(index), threads_(timeline) {
    std::map<ThreadId, std::size_t> counts;
    for (const ThreadSample& sample : timeline.thread_samples) {
      if (sample.stack == 0) continue;
      samples_.push_back(sample);
      if (++counts[sample.thread] > counts[main_thread_]) main_thread_ = sample.thread;
    }
  }

  Index index() const { return index_; }

  /// `known` is where the timeline has collectives that were found in a more exact way.
  void add_stays(const std::vector<Interval>& known, std::vector<Stay>& stays) const {
    std::unordered_map<StackId, CollectiveOp> ops;
    for (auto first = samples_.begin(), last = first; first != samples_.end(); first = last) {
      const auto [entry, added] = ops.try_emplace(first->stack);
      if (added) entry->second = collective_of_stack(*timeline_.trace, first->stack);
      const CollectiveOp op = entry->second;
      ++last;
      if (op == CollectiveOp::Unknown || op == CollectiveOp::PointToPoint || has_root(op)) continue;

      const Index step = threads_.resumed_at(first->thread, first->time);
      Nanos latest_end = step == kNoIndex ? kMaxTime : timeline_.steps[step].start;
      for (; last != samples_.end() && last->thread == first->thread; ++last) {
        if (last->stack != first->stack) latest_end = std::min(latest_end, last->time);
        if (last->time >= latest_end) break;
      }
      const Interval seen{first->time, last[-1].time};
      if (last - first < kFewestSamples || !overlapping(known, seen).empty()) continue;
      stays.push_back({{seen, index_, kNoIndex, first->thread, step},
                       op,
                       std::min(latest_end, seen.end + kEndsWithin)});
    }
  }

  /// The part of a rank that no sample found inside, since it came last and left at once. That was
  /// in its longest silence within `window`. Nothing if the rank was not being sampled then.
  std::optional<Member> passing_through(Interval window) const {
    const auto key = [](const ThreadSample& sample) {
      return std::pair(sample.thread, sample.time);
    };
    const auto near = std::ranges::lower_bound(
        samples_, std::pair(main_thread_, window.start - kEndsWithin), {}, key);
    if (near == samples_.end() || key(*near) > std::pair(main_thread_, window.end))
      return std::nullopt;

    Interval longest{window.start, window.start};
    Nanos quiet_since = window.start;
    const auto consider = [&](Nanos until) {
      if (until - quiet_since > longest.length()) longest = {quiet_since, until};
    };
    for (const Index index : threads_.from(main_thread_, window.start)) {
      const Step& step = timeline_.steps[index];
      if (step.start >= window.end) break;
      consider(step.start);
      quiet_since = step.end;
    }
    consider(window.end);
    return Member{{longest.end, longest.end},
                  index_,
                  kNoIndex,
                  main_thread_,
                  threads_.resumed_at(main_thread_, longest.end)};
  }

 private:
  const Timeline& timeline_;
  Index index_;
  ThreadSteps threads_;
  std::vector<ThreadSample> samples_;  // Those with a stack, by thread and time.
  ThreadId main_thread_ = 0;
};

/// The group is unknown, so only what all ranks take part in is certain. One may go unseen.
std::optional<Collective> collective_of(std::span<const Stay> stays,
                                        const std::vector<Rank>& ranks) {
  if (stays.size() + 1 < ranks.size()) return std::nullopt;
  Collective collective{stays.front().op};
  std::set<Index> present;
  Interval ending{stays.back().end, 0};
  for (const Stay& stay : stays) {
    if (!present.insert(stay.timeline).second || stay.op != collective.op) return std::nullopt;
    collective.members.push_back(stay);
    ending.end = std::max(ending.end, stay.latest_end);
  }
  for (const Rank& rank : ranks) {
    if (present.contains(rank.index())) continue;
    const std::optional<Member> late = rank.passing_through(ending);
    if (!late) return std::nullopt;
    collective.members.push_back(*late);
  }
  return collective;
}

void match_by_time(std::vector<Stay> stays, const std::vector<Rank>& ranks,
                   std::vector<Collective>& collectives) {
  std::ranges::stable_sort(stays, {}, &Stay::end);
  for (auto first = stays.begin(), last = first; first != stays.end(); first = last) {
    last = std::find_if(first + 1, stays.end(), [&](const Stay& stay) {
      return stay.end - first->end > kEndsWithin || stay.start > first->latest_end;
    });
    if (auto collective = collective_of({first, last}, ranks))
      collectives.push_back(std::move(*collective));
  }
}

}  // namespace

std::vector<Collective> sampled_collectives(const Timelines& timelines,
                                            const std::vector<Index>& processes,
                                            const std::vector<Lane>& lanes) {
  std::map<std::string_view, std::vector<Rank>> by_host;
  for (const Index index : processes) {
    const Timeline& timeline = *timelines[index];
    const Trace& trace = *timeline.trace;
    if (timeline.thread_samples.empty() || !(trace.rank || shows_distributed_code(trace))) continue;
    by_host[trace.host].emplace_back(timeline, index);
  }
  if (by_host.empty()) return {};
  std::vector<std::vector<Interval>> known(timelines.size());
  for (const Lane& lane : lanes) {
    known[lane.timeline].insert(known[lane.timeline].end(), lane.entries.begin(),
                                lane.entries.end());
  }
  std::vector<Collective> collectives;
  for (const auto& [host, ranks] : by_host) {
    if (ranks.size() < 2) continue;
    std::vector<Stay> stays;
    for (const Rank& rank : ranks) rank.add_stays(merged(std::move(known[rank.index()])), stays);
    match_by_time(std::move(stays), ranks, collectives);
  }
  return collectives;
}

}  // namespace gpudiag
