#pragma once

#include <filesystem>

#include "trace/trace.hpp"

namespace gpudiag {

/// Replaces every address in the trace's stacks with its function and line, inlined calls included.
/// Without debug information a frame keeps its binary and gets the function's name, if that is
/// known.
void symbolize(Trace& trace);

/// Whether the file is an ELF executable that the dynamic loader never sees.
bool is_statically_linked(const std::filesystem::path& executable);

}  // namespace gpudiag
