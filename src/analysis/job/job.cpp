#include "analysis/job/job.hpp"

#include <map>

#include "analysis/job/clocks.hpp"
#include "analysis/job/lanes.hpp"
#include "analysis/job/matching.hpp"
#include "analysis/job/sampled_collectives.hpp"
#include "analysis/timeline/intervals.hpp"

namespace gpudiag {
namespace {

std::vector<Interval> exposed_stretches(const Timeline& timeline) {
  std::vector<Interval> exposed;
  Nanos communication_end = 0;
  Nanos settled = 0;  // Up to here, time is either listed or covered by other work.
  const auto advance_to = [&](Nanos time) {
    const Nanos end = std::min(time, communication_end);
    if (end > settled) exposed.push_back({settled, end});
    settled = std::max(settled, time);
  };
  for (const Work& work : timeline.work) {
    advance_to(work.start);
    Nanos& frontier = work.communication ? communication_end : settled;
    frontier = std::max(frontier, work.end);
  }
  advance_to(timeline.span.end);
  return exposed;
}

/// A collective on the host belongs to a process, so only its busiest timeline gets it.
std::vector<Index> one_for_each_process(const Timelines& timelines) {
  std::map<const Trace*, Index> busiest;
  for (Index index = 0; index < timelines.size(); ++index) {
    Index& best = busiest.try_emplace(timelines[index]->trace, index).first->second;
    if (timelines[index]->busy > timelines[best]->busy) best = index;
  }
  std::vector<Index> indexes;
  indexes.reserve(busiest.size());
  for (const auto& entry : busiest) indexes.push_back(entry.second);
  std::ranges::sort(indexes);
  return indexes;
}

std::vector<Collective> find_collectives(const Timelines& timelines, Clocks& clocks) {
  // Kernels go first, since their ends align the clocks best.
  std::vector<Lane> lanes;
  for (Index index = 0; index < timelines.size(); ++index) {
    std::ranges::move(kernel_lanes(*timelines[index], index), std::back_inserter(lanes));
  }
  const std::vector<Index> processes = one_for_each_process(timelines);
  if (processes.size() > 1) {
    for (const Index index : processes) lanes.push_back(host_lane(*timelines[index], index));
  }
  std::vector<Collective> collectives = sampled_collectives(timelines, processes, lanes);
  std::ranges::move(match_lanes(timelines, std::move(lanes), clocks),
                    std::back_inserter(collectives));
  for (Collective& collective : collectives) {
    std::ranges::sort(collective.members, {}, &Member::timeline);
  }
  std::ranges::stable_sort(collectives, {}, [](const Collective& collective) {
    return std::pair(collective.members.front().timeline, collective.members.front().end);
  });
  return collectives;
}

void add_waits(Job& job) {
  for (const Collective& collective : job.collectives) {
    const Nanos shortest = collective.shortest().length();
    for (const Member& member : collective.members) {
      job.communication[member.timeline].waits.push_back({member.start, member.end - shortest});
    }
  }
  for (Communication& communication : job.communication) {
    std::ranges::sort(communication.waits, {}, &Interval::start);
    communication.waiting = merged(communication.waits);
  }
}

}  // namespace

Nanos Job::exposed_communication(std::size_t timeline, Interval window) const {
  return covered(communication[timeline].exposed, window);
}

std::optional<Nanos> Job::collective_wait(std::size_t timeline, Interval window) const {
  const std::vector<Interval>& waits = communication[timeline].waits;
  if (waits.empty()) return std::nullopt;
  // A wait that reaches into the window starts within a stretch of waiting that does.
  const std::span<const Interval> stretches = overlapping(communication[timeline].waiting, window);
  if (stretches.empty()) return 0;
  Nanos total = 0;
  for (auto wait = std::ranges::lower_bound(waits, stretches.front().start, {}, &Interval::start);
       wait != waits.end() && wait->start < window.end; ++wait) {
    total += wait->overlap(window);
  }
  return total;
}

Job build_job(Timelines timelines) {
  Job job{.timelines = std::move(timelines)};
  for (const auto& timeline : job.timelines) {
    job.communication.push_back({exposed_stretches(*timeline)});
  }
  Clocks clocks(job.timelines);
  if (job.timelines.size() > 1) job.collectives = find_collectives(job.timelines, clocks);
  job.clock_offsets = clocks.offsets(job.timelines);
  add_waits(job);
  return job;
}

}  // namespace gpudiag
