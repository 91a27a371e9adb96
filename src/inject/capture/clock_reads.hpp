#pragma once

#include <ctime>

#include "capture/native_stack.hpp"

namespace gpudiag::capture {

/// Records a read of `clock`, if the user's own code made it. `reading` may be null.
void on_clock_read(clockid_t clock, const timespec* reading, Caller caller) noexcept;

}  // namespace gpudiag::capture
