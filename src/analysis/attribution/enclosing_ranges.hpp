#pragma once

#include <functional>

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// For each of `steps`, the innermost `wanted` range around it on its own thread, or null.
std::vector<const Range*> enclosing_ranges(const Timeline& timeline, IndexRange steps,
                                           const std::function<bool(const Range&)>& wanted);

/// The work launched inside ranges whose names declare a quantity, as in "scale bytes=1024".
struct DeclaredWork {
  double amount = 0;
  Nanos gpu_time = 0;
  std::int64_t ranges = 0;
  const Work* longest = nullptr;
};

/// By the ranges' names, the most GPU time first.
std::vector<DeclaredWork> declared_work(const Timeline& timeline, IndexRange steps,
                                        std::string_view key);

}  // namespace gpudiag
