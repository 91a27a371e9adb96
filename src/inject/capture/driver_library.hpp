#pragma once

// Questions to the CUDA driver that the target has loaded. None of them creates a context.

#include <vector>

#include "trace/records.hpp"

namespace gpudiag::capture {

/// The newest CUDA major version that the driver runs, or 0.
int driver_major_version();

/// Empty until the driver has finished starting.
std::vector<Device> query_devices();

}  // namespace gpudiag::capture
