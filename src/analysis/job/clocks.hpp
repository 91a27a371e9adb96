#pragma once

#include <optional>
#include <vector>

#include "analysis/job/collective.hpp"

namespace gpudiag {

/// Turns one clock's times into another's.
struct ClockMap {
  Nanos at = 0;
  Nanos offset = 0;  ///< What to add at the time `at`.
  double drift = 0;  ///< How much the offset grows in a unit of time.

  Nanos operator()(Nanos time) const;
  ClockMap inverse() const;
  /// `first`, and then this.
  ClockMap after(const ClockMap& first) const;
};

/// Which timelines' clocks are known in terms of each other.
class Clocks {
 public:
  explicit Clocks(const Timelines& timelines);

  std::optional<ClockMap> between(Index from, Index to) const;
  /// For two timelines with nothing known between them so far.
  void link(Index from, Index to, const ClockMap& map);

  /// As Job::clock_offsets.
  std::vector<std::optional<Nanos>> offsets(const Timelines& timelines) const;

 private:
  struct Clock {
    Index base = 0;  ///< The first timeline of those that it is linked with.
    ClockMap to_base;
  };

  std::vector<Clock> clocks_;
};

}  // namespace gpudiag
