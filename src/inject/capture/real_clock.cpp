#include "capture/real_clock.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace gpudiag::capture {
namespace {

std::atomic<int (*)(clockid_t, timespec*)> next_clock_gettime;
std::atomic<int (*)(timeval*, void*)> next_gettimeofday;

}  // namespace

void find_real_clocks() {
  next_clock_gettime =
      reinterpret_cast<int (*)(clockid_t, timespec*)>(dlsym(RTLD_NEXT, "clock_gettime"));
  next_gettimeofday = reinterpret_cast<int (*)(timeval*, void*)>(dlsym(RTLD_NEXT, "gettimeofday"));
}

int real_clock_gettime(clockid_t clock, timespec* time) {
  if (const auto next = next_clock_gettime.load(std::memory_order_relaxed))
    return next(clock, time);
  return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
}

int real_gettimeofday(timeval* time, void* zone) {
  if (const auto next = next_gettimeofday.load(std::memory_order_relaxed)) return next(time, zone);
  return static_cast<int>(syscall(SYS_gettimeofday, time, zone));
}

Nanos now(clockid_t clock) {
  timespec time{};
  real_clock_gettime(clock, &time);
  return to_nanos(time);
}

}  // namespace gpudiag::capture
