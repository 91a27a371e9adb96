#pragma once

#include "source/timers/clock_use.hpp"
#include "source/timers/native/stamps.hpp"

namespace gpudiag::native {

/// What people call a timer, and on which line of the stack they would look for it. `shared` says
/// that the timer's reads are not made by one run of one function.
Naming name_timer(const Outline& code, const Variables& variables, const Read& read, bool shared,
                  Stretch difference);

}  // namespace gpudiag::native
