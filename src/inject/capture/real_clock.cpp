#include "capture/real_clock.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace gpudiag::capture {
namespace {

std::atomic<int (*)(clockid_t, timespec*)> next_clock_gettime;
std::atomic<int (*)(timeval*, void*)> next_gettimeofday;
std::atomic<clock_t (*)()> next_clock;
std::atomic<int (*)(timespec*, int)> next_timespec_get;

}  // namespace

void find_real_clocks() {
  next_clock_gettime =
      reinterpret_cast<int (*)(clockid_t, timespec*)>(dlsym(RTLD_NEXT, "clock_gettime"));
  next_gettimeofday = reinterpret_cast<int (*)(timeval*, void*)>(dlsym(RTLD_NEXT, "gettimeofday"));
  next_clock = reinterpret_cast<clock_t (*)()>(dlsym(RTLD_NEXT, "clock"));
  next_timespec_get = reinterpret_cast<int (*)(timespec*, int)>(dlsym(RTLD_NEXT, "timespec_get"));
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

clock_t real_clock() {
  if (const auto next = next_clock.load(std::memory_order_relaxed)) return next();
  return now(CLOCK_PROCESS_CPUTIME_ID) / (kSecond / CLOCKS_PER_SEC);
}

int real_timespec_get(timespec* time, int base) {
  if (const auto next = next_timespec_get.load(std::memory_order_relaxed)) return next(time, base);
  return base == TIME_UTC && real_clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

Nanos now(clockid_t clock) {
  timespec time{};
  real_clock_gettime(clock, &time);
  return to_nanos(time);
}

}  // namespace gpudiag::capture
