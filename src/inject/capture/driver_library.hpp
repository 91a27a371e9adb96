#pragma once

// Questions to the CUDA driver that the target has loaded. None of them creates a context.

#include <string>
#include <vector>

#include "trace/records.hpp"

namespace gpudiag::capture {

/// The newest CUDA version that the driver runs, as in 12040; or 0.
int driver_version();

/// "CUDA_ERROR_OUT_OF_MEMORY: out of memory", or nothing for a code that only the runtime has.
std::string describe_error(std::uint32_t code);

/// Empty until the driver has finished starting.
std::vector<Device> query_devices();

}  // namespace gpudiag::capture
