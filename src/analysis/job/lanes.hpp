#pragma once

// One timeline's collectives, before they are matched with those of the others.

#include <string_view>
#include <vector>

#include "analysis/job/collective.hpp"

namespace gpudiag {

struct Participation : Member {
  CollectiveOp op = CollectiveOp::Unknown;
  /// A hash of all that the trace says of it and that must be the same on every rank.
  std::uint64_t signature = 0;
  bool numbered = false;  ///< The signature includes its number within the group.
};

/// Collectives that every rank of a group runs in the same order: those of one process group, or
/// where the trace names none, of one stream or of the host.
struct Lane {
  Index timeline = 0;
  std::string_view group;  ///< Empty if unknown.
  bool on_host = false;
  std::vector<Participation> entries;  ///< By end.
};

inline std::uint64_t signature_of(std::initializer_list<std::uint64_t> fields) {
  std::uint64_t hash = 0;
  for (const std::uint64_t field : fields) hash = (hash + field + 1) * 0x9E3779B97F4A7C15;
  return hash;
}

/// The longest first. Sends and receives are left out, since nothing says who the peer is.
std::vector<Lane> kernel_lanes(const Timeline& timeline, Index index);

Lane host_lane(const Timeline& timeline, Index index);

}  // namespace gpudiag
