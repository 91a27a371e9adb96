#pragma once

// How much of the card a piece of work has to itself.

#include "analysis/statistics.hpp"
#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// The share of the SMs that a launch can occupy, since a block runs on one. 1 if that is unknown.
inline double sm_share(const Device& device, const OpShape& op) {
  return op.blocks > 0 && op.blocks < device.sm_count ? ratio(op.blocks, device.sm_count) : 1;
}

/// The same, less what a block smaller than a warp leaves unused.
inline double occupied_share(const Device& device, const OpShape& op) {
  constexpr double kWarpSize = 32;
  return sm_share(device, op) *
         (op.threads_per_block > 0 ? std::min(1.0, op.threads_per_block / kWarpSize) : 1);
}

/// Whether nothing ran beside it for most of its time. Work is sorted by start, so the next shows
/// that.
inline bool runs_alone(const Timeline& timeline, const Work& work) {
  constexpr double kMost = 0.8;
  const Work* next = &work + 1;
  const bool joined = next != timeline.work.data() + timeline.work.size() &&
                      ratio(next->start - work.start, work.length()) < kMost;
  return !joined && ratio(work.busy(), work.length()) >= kMost;
}

}  // namespace gpudiag
