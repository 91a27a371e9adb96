#pragma once

// What a CUDA call's name says beyond its CallKind.

#include <string_view>

namespace gpudiag {

/// Of the calls that load code: whether it takes a module, which is how a compiler hands over
/// what it has just made, rather than a library.
inline bool loads_single_module(std::string_view call) {
  return call.find("Module") != std::string_view::npos;
}

inline bool asks_for_free_memory(std::string_view call) { return call.ends_with("MemGetInfo"); }

}  // namespace gpudiag
