#pragma once

#include "analysis/attribution/program_timers.hpp"

namespace gpudiag {

/// Less than this is lost in the noise of starting a process.
constexpr Nanos kSmallestWarmup = kMillisecond;

/// Part of judge_timers(): sets `cold` for the timers that are read once and hold one-time costs,
/// and the fault of those that do not seem meant to.
void find_cold_timers(const Timeline& timeline, std::vector<ProgramTimer>& timers);

}  // namespace gpudiag
