#pragma once

// Finds a program's loops from the order of its launches alone.

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// The step at which each iteration starts, and then the one at which the last ends.
using Boundaries = std::vector<Index>;

struct Loops {
  Boundaries last;     ///< The last loop of any weight; empty if nothing repeats.
  Boundaries earlier;  ///< The heaviest one before it; empty if there is none of any weight.
};

Loops find_loops(const Timeline& timeline);

}  // namespace gpudiag
