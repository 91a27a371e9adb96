#pragma once

#include <ctime>

namespace gpudiag::capture {

/// Records a read of `clock` that returns to `caller`, if the user's own code made it.
void on_clock_read(clockid_t clock, const void* caller) noexcept;

}  // namespace gpudiag::capture
