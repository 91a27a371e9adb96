#pragma once

#include <optional>

#include "probes/catalog.hpp"
#include "trace/trace.hpp"

namespace gpudiag {

/// Sectors per load request of the kernels launched in ranges that declare "stride=N". Nothing if
/// none of them has counters.
std::optional<probes::Series> sectors_by_stride(const Recording& recording);

}  // namespace gpudiag
