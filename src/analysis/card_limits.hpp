#pragma once

// What a card can do at best. Each is nothing where the trace does not say enough.

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// Without tensor cores.
std::optional<double> peak_fp32_flops(const Device& device);

struct Bandwidth {
  double bytes_per_second = 0;
  std::string_view source;  ///< Completes "the 3,000 GB/s ...".
};

/// Of a copy within the card's memory, reads and writes together.
std::optional<Bandwidth> copy_bandwidth(const Timeline& timeline);

/// Of a large transfer from or to pinned memory.
std::optional<Bandwidth> pinned_bandwidth(const Timeline& timeline);

}  // namespace gpudiag
