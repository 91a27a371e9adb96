#pragma once

#include "source/timers/clock_use.hpp"
#include "source/timers/native/stamps.hpp"

namespace gpudiag::native {

/// What people call a timer, and on which line of the stack they would look for it. `partners` are
/// the reads at the timer's other end. A `held` start outlives the function that reads it.
Naming name_timer(const Outline& code, const Variables& variables, const Read& read,
                  std::span<const Read* const> partners, bool held, Stretch difference);

}  // namespace gpudiag::native
