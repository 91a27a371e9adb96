#pragma once

// Decides whether two lanes hold the same collectives. No rank finishes an all-reduce before all
// have joined it, so its members end together, and their ends differ by the offset of the clocks.

#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/job/clocks.hpp"
#include "analysis/job/lanes.hpp"

namespace gpudiag {

/// A lane with the tables that pairing needs.
struct IndexedLane : Lane {
  explicit IndexedLane(Lane lane);

  const Participation& anchor(std::size_t position) const { return entries[anchors[position]]; }

  std::vector<Index>
      anchors;  ///< The entries that end together on all ranks: those without a root.
  std::unordered_map<std::uint64_t, std::vector<Index>> by_signature;  ///< Positions in `anchors`.
  Nanos slack = 0;  ///< Ends this close count as together, however short the collective.
};

struct Pairing {
  std::vector<std::pair<Index, Index>> pairs;  ///< An entry of the reference, and the lane's own.
  ClockMap clock;                              ///< From the lane's clock to the reference's.
  bool clocks_agree = false;                   ///< The clock was known, or it needs no offset.
  Nanos spread = 0;                            ///< How far apart a typical pair ends.
};

/// Nothing unless most of the collectives that ran while both were recorded have a partner.
std::optional<Pairing> pair_lanes(const IndexedLane& reference, const IndexedLane& lane,
                                  const std::optional<ClockMap>& known_clock);

}  // namespace gpudiag
