#include "analysis/job/idle_in_collectives.hpp"

#include "analysis/timeline/intervals.hpp"

namespace gpudiag {

std::vector<Interval> host_collective_time(const Job& job, Index timeline) {
  std::vector<Interval> times;
  for (const Collective& collective : job.collectives) {
    const auto member =
        std::ranges::lower_bound(collective.members, timeline, {}, &Member::timeline);
    if (member != collective.members.end() && member->timeline == timeline && member->on_host()) {
      times.push_back(*member);
    }
  }
  return merged(std::move(times));
}

std::vector<Interval> compute_time(const Timeline& timeline) {
  std::vector<Interval> times;
  for (const Work& work : timeline.work) {
    if (!work.communication) append(times, work);
  }
  return times;
}

void attribute_gaps_to_collectives(const Job& job, Index index, Timeline& timeline) {
  const std::vector<Interval> collectives = host_collective_time(job, index);
  if (collectives.empty()) return;
  for (Work& work : timeline.work) {
    if (2 * covered(collectives, work.gap()) > work.idle_before())
      work.idle_cause = IdleCause::Communication;
  }
}

}  // namespace gpudiag
