#pragma once

#include <string>

#include "source/timers/clock_use.hpp"

namespace gpudiag {

/// A timer's name for people, from what the source says at its two reads; empty if none is clear.
std::string timer_label(const Naming& open, const Naming& close);

}  // namespace gpudiag
