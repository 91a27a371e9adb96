#pragma once

// Finds a program's loops from its launches, where it does not mark them itself.

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// More repeats than this are no model's layers.
constexpr std::size_t kMostLayers = 128;

/// The step at which each iteration starts, and then the one at which the last ends.
using Boundaries = std::vector<Index>;

struct Loop {
  Boundaries boundaries;  ///< Empty if there is no such loop.
  bool is_step = false;   ///< As in Phase.
};

struct Loops {
  Loop last;     ///< The last loop of any weight.
  Loop earlier;  ///< The heaviest one before it.
};

Loops find_loops(const Timeline& timeline);

}  // namespace gpudiag
