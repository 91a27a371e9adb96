#pragma once

// All the timelines of a run, and what ties them together.

#include <optional>
#include <vector>

#include "analysis/job/collective.hpp"

namespace gpudiag {

/// What communication cost one timeline. Every list is by start, on that timeline's clock.
struct Communication {
  /// A communication kernel runs, and no other work does. No two overlap.
  std::vector<Interval> exposed;
  /// For each matched collective, its first part, by which it outlasts the shortest member.
  /// Collectives that run at the same time have waits that overlap.
  std::vector<Interval> waits;
  /// The union of `waits`.
  std::vector<Interval> waiting;
};

struct Job {
  Timelines timelines;  ///< One for each device of each process.
  /// By their first member's timeline, then by its end.
  std::vector<Collective> collectives;
  /// For each timeline, what to add to its times to get those of the first timeline that can be
  /// aligned with another. It is unknown where no collective or shared clock leads there.
  std::vector<std::optional<Nanos>> clock_offsets;
  std::vector<Communication> communication;  ///< For each timeline.

  /// Without a window, these two are over all time.
  Nanos exposed_communication(std::size_t timeline, Interval window = kAllTime) const;
  /// The sum of the waits. Nothing if none of the timeline's collectives was matched.
  std::optional<Nanos> collective_wait(std::size_t timeline, Interval window = kAllTime) const;

  static constexpr Interval kAllTime{0, kMaxTime};
};

Job build_job(Timelines timelines);

}  // namespace gpudiag
