#pragma once

#include <span>

#include "trace/trace.hpp"

namespace gpudiag {

/// Whether a library such as timeit made the read, around code that it was given.
bool is_harness_read(const Trace& trace, StackId stack);

/// Pairs such reads. The trace's reads must be in order of time.
void pair_harness_reads(Trace& trace, std::span<const StackId> stacks);

}  // namespace gpudiag
