#pragma once

#include <sys/time.h>

#include <ctime>

#include "trace/records.hpp"

namespace gpudiag::capture {

/// Looks up the functions that the clock hook hides. Until then the ones below use system calls.
void find_real_clocks();

int real_clock_gettime(clockid_t clock, timespec* time);
int real_gettimeofday(timeval* time, void* zone);
clock_t real_clock();
int real_timespec_get(timespec* time, int base);

inline Nanos to_nanos(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

/// Every time in a trace is CLOCK_MONOTONIC, which the launcher's samples share and which never
/// steps.
Nanos now(clockid_t clock = CLOCK_MONOTONIC);

}  // namespace gpudiag::capture
