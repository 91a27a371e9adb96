#pragma once

#include <span>

#include "trace/trace.hpp"

namespace gpudiag {

/// Pairs the reads of libraries such as timeit. The trace's reads must be in order of time.
void pair_harness_reads(Trace& trace, std::span<const StackId> stacks);

}  // namespace gpudiag
