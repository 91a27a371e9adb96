#pragma once

// Timing helpers of the kinds that projects keep in a header of their own.

#include <sys/time.h>

#include <chrono>
#include <ctime>
#include <map>
#include <string>

#include "harness.hpp"

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

#define TICK(name) auto tick_##name = Clock::now()
#define TOCK(name) keep(Seconds(Clock::now() - tick_##name).count())
#define TIME_IT(...)                       \
  do {                                     \
    const auto before = Clock::now();      \
    __VA_ARGS__;                           \
    const auto after = Clock::now();       \
    keep(Seconds(after - before).count()); \
  } while (false)

inline double cpu_second() {
  timeval time;
  gettimeofday(&time, nullptr);
  return (double)time.tv_sec + (double)time.tv_usec * 1.e-6;
}

inline long long microseconds() {
  using namespace std::chrono;
  return duration_cast<std::chrono::microseconds>(system_clock::now().time_since_epoch()).count();
}

[[gnu::noinline]] inline Clock::time_point current() { return Clock::now(); }

inline double since(Clock::time_point start) { return Seconds(Clock::now() - start).count(); }

inline double between(const timespec& start, const timespec& end) {
  return (end.tv_sec - start.tv_sec) * 1e3 + (end.tv_nsec - start.tv_nsec) / 1e6;
}

template <class Function>
double measure(Function&& function) {
  const auto start = Clock::now();
  function();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

inline double cpu_milliseconds() { return 1e3 * double(std::clock()) / CLOCKS_PER_SEC; }

template <class Function>
void benchmark(const char* name, Function function) {
  const auto start = Clock::now();
  function();
  std::fprintf(stderr, "# %s %f\n", name, Seconds(Clock::now() - start).count());
}

class Sections {
 public:
  void enter(const std::string& name) { starts_[name] = Clock::now(); }
  void leave(const std::string& name) { keep(Seconds(Clock::now() - starts_[name]).count()); }

 private:
  std::map<std::string, Clock::time_point> starts_;
};

class ScopeTimer {
 public:
  explicit ScopeTimer(const char* label) : label_(label), start_{Clock::now()} {}
  ~ScopeTimer() {
    std::fprintf(stderr, "# %s %f\n", label_, Seconds(Clock::now() - start_).count());
  }

 private:
  const char* label_;
  Clock::time_point start_;
};

class Stopwatch {
 public:
  Stopwatch() { restart(); }
  void restart() { start_ = Clock::now(); }
  double seconds() const { return Seconds(Clock::now() - start_).count(); }
  double lap() {
    const auto now = Clock::now();
    const Seconds length = now - start_;
    start_ = now;
    return length.count();
  }

 private:
  Clock::time_point start_;
};

template <class Source = Clock>
struct Since {
  typename Source::time_point began = Source::now();

  auto seconds() const -> double { return Seconds(Source::now() - began).count(); }
};

inline void read_into(timespec* time) { clock_gettime(CLOCK_MONOTONIC, time); }

inline long long nanoseconds() {
  timespec time;
  if (clock_gettime(CLOCK_MONOTONIC, &time) != 0) return 0;
  long long total = time.tv_sec * 1'000'000'000LL;
  total += time.tv_nsec;
  return total;
}

struct PlainTimer {
  timeval started, stopped;
};

[[gnu::noinline]] inline void timer_start(PlainTimer* timer) {
  gettimeofday(&(timer->started), nullptr);
}

inline void timer_stop(PlainTimer* timer) { gettimeofday(&timer->stopped, nullptr); }

inline double timer_value(const PlainTimer& timer) {
  return timer.stopped.tv_sec - timer.started.tv_sec +
         (timer.stopped.tv_usec - timer.started.tv_usec) * 1e-6;
}
