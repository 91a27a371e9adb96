#pragma once

// Names and numbers that several profilers pass on from CUPTI and PyTorch.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string_view>

#include "trace/records.hpp"

namespace gpudiag::importing {

/// What an overhead record such as "Command Buffer Full" stands for, or else `otherwise`.
OverheadKind overhead_kind(std::string_view name, OverheadKind otherwise);

/// The direction in a name such as "Memcpy HtoD (Pageable -> Device)" or "MemcpyH2D".
CopyDirection copy_direction(std::string_view name);

/// `value`, or the nearest that a `Narrow` holds.
template <typename Narrow>
Narrow saturate(std::int64_t value) {
  static_assert(std::is_unsigned_v<Narrow>);
  if (value < 0) return 0;
  return static_cast<Narrow>(std::min<std::uint64_t>(static_cast<std::uint64_t>(value),
                                                     std::numeric_limits<Narrow>::max()));
}

}  // namespace gpudiag::importing
