#pragma once

// What to say of a program that did not end well.

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// One or two sentences, or nothing for a program that ended normally. It reads the calls.
std::string describe_failure(const Recording& recording);

/// Whether a run that was cut short had got past its start-up, into a loop that can be judged.
bool reached_steady_state(const Timeline& timeline);

}  // namespace gpudiag
