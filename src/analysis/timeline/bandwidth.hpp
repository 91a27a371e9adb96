#pragma once

// The best that copies can reach on a card. Each is nothing where the trace does not say enough.

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

struct Bandwidth {
  double bytes_per_second = 0;
  std::string_view source;  ///< Completes "the 3,000 GB/s ...".
};

/// Of a copy within the card's memory, reads and writes together.
std::optional<Bandwidth> copy_bandwidth(const Timeline& timeline);

/// Of a large transfer from or to pinned memory.
std::optional<Bandwidth> pinned_bandwidth(const Timeline& timeline);

}  // namespace gpudiag
