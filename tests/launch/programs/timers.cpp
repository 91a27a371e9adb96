// Timers and other clock reads in C and C++.

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "timer_tools.hpp"

extern "C" double omp_get_wtime();

static timeval tic_time;

static void tic() { gettimeofday(&tic_time, nullptr); }

static double toc() {
  timeval now;
  gettimeofday(&now, nullptr);
  return (now.tv_sec - tic_time.tv_sec) + 1e-6 * (now.tv_usec - tic_time.tv_usec);
}

static void throttle(double spent) {
  if (spent < 0.001) usleep(static_cast<unsigned>(1e6 * (0.001 - spent)));
}

CASE(every_chrono_clock, "1 2 3") {
  auto start = std::chrono::high_resolution_clock::now();
  work(1);
  auto stop = std::chrono::high_resolution_clock::now();
  keep(std::chrono::duration_cast<std::chrono::microseconds>(stop - start).count());
  const std::chrono::system_clock::time_point began{std::chrono::system_clock::now()};
  work(2);
  std::chrono::duration<double, std::milli> taken(std::chrono::system_clock::now() - began);
  keep(taken.count());
  const auto first = Clock::now();
  work(3);
  keep(std::chrono::duration_cast<std::chrono::duration<double, std::ratio<1, 1000>>>(Clock::now() -
                                                                                      first)
           .count());
}

CASE(reused_variables, "1 1 2") {
  Clock::time_point start, stop;
  for (int i = 0; i < 2; ++i) {
    start = Clock::now();
    work(1);
    stop = Clock::now();
    keep((stop - start).count());
    work(8);
  }
  start = Clock::now();
  work(2);
  stop = Clock::now();
  keep((stop - start).count());
}

CASE(system_calls, "1 2 3") {
  struct timespec a, b;
  clock_gettime(CLOCK_MONOTONIC, &a);
  work(1);
  clock_gettime(CLOCK_MONOTONIC, &b);
  long seconds = b.tv_sec - a.tv_sec;
  long nanoseconds = b.tv_nsec - a.tv_nsec;
  keep(seconds + nanoseconds * 1e-9);
  timeval t1, t2, difference;
  gettimeofday(&t1, nullptr);
  work(2);
  gettimeofday(&t2, nullptr);
  keep(t2.tv_sec + t2.tv_usec * 1e-6 - t1.tv_sec - t1.tv_usec * 1e-6);
  gettimeofday(&t1, nullptr);
  work(3);
  gettimeofday(&t2, nullptr);
  timersub(&t2, &t1, &difference);
  keep(difference.tv_usec);
}

CASE(wrappers, "1 2 3 4") {
  double start = cpu_second();
  work(1);
  double elapsed = cpu_second() - start;
  const long long began = microseconds();
  work(2);
  keep(elapsed + (microseconds() - began));
  const auto first = current();
  work(3);
  const auto last = current();
  keep((last - first).count());
  double t = omp_get_wtime();
  work(4);
  t = omp_get_wtime() - t;
  keep(t);
}

SHARED_CASE(totals) {
  double total = 0;
  for (int i = 0; i < 2; ++i) {
    total -= cpu_second();
    work(1);
    total += cpu_second();
    work(8);
  }
  double once = -cpu_second();
  work(2);
  once += cpu_second();
  keep(total + once);
}

SHARED_CASE(lap_chain_through_a_copy) {
  auto last = Clock::now();
  for (int i = 0; i < 3; ++i) {
    work(1);
    auto now = Clock::now();
    keep((now - last).count());
    last = now;
  }
}

SHARED_CASE(wrong_sign) {
  for (int i = 0; i < 2; ++i) {
    const double start = cpu_second();
    work(1);
    const double stop = cpu_second();
    keep(start - stop);
    work(8);
  }
}

CASE(shadowed_names, "2 7") {
  const auto start = Clock::now();
  work(1);
  {
    const auto start = Clock::now();
    work(2);
    keep((Clock::now() - start).count());
  }
  work(4);
  keep((Clock::now() - start).count());
}

SHARED_CASE(start_after_warm_up) {
  auto start = Clock::now();
  for (int step = 0; step < 5; ++step) {
    if (step == 3) start = Clock::now();
    work(1);
  }
  keep(since(start));
}

SHARED_CASE(helper_that_takes_the_start) {
  const auto outer = Clock::now();
  work(1);
  const auto inner = Clock::now();
  work(2);
  keep(since(inner));
  work(4);
  keep(since(outer));
}

SHARED_CASE(helper_that_takes_both) {
  timespec t[4];
  clock_gettime(CLOCK_REALTIME, &t[0]);
  work(1);
  clock_gettime(CLOCK_REALTIME, &t[1]);
  work(2);
  clock_gettime(CLOCK_REALTIME, &t[2]);
  work(4);
  clock_gettime(CLOCK_REALTIME, &t[3]);
  keep(between(t[0], t[2]) + between(t[1], t[3]));
}

CASE(helper_that_takes_the_work, "1 2") {
  keep(measure([] { work(1); }));
  work(8);
  const double taken = measure([&] {
    work(1);
    work(1);
  });
  keep(taken);
}

CASE(lambda_clock, "1") {
  const auto stamp = [] { return Clock::now(); };
  const auto start = stamp();
  work(1);
  keep((stamp() - start).count());
}

CASE(macros, "1 2 4 6") {
  TIME_IT(work(1));
  TICK(all);
  TICK(part);
  work(2);
  TOCK(part);
  TIME_IT({
    work(2);
    work(2);
  });
  TOCK(all);
}

CASE(scope_timers, "1:inner 1:inner 4:outer") {
  const ScopeTimer outer("outer");
  for (int i = 0; i < 2; ++i) {
    work(1);
    ScopeTimer inner{"inner"};
    work(1);
  }
}

SHARED_CASE(overlapping_objects) {
  Stopwatch first;
  Stopwatch second;
  work(8);
  first.restart();
  work(1);
  second.restart();
  work(2);
  keep(first.seconds());
  work(4);
  keep(second.seconds());
}

CASE(member_initializers, "2 7") {
  const Since<> outer;
  work(1);
  const Since<> inner;
  work(2);
  keep(inner.seconds());
  work(4);
  keep(outer.seconds());
}

SHARED_CASE(tic_and_toc) {
  tic();
  work(1);
  keep(toc());
  work(8);
  tic();
  work(2);
  keep(toc());
}

CASE(helpers_in_several_steps, "1 2") {
  timespec a, b;
  read_into(&a);
  work(1);
  read_into(&b);
  keep(between(a, b));
  const long long start = nanoseconds();
  work(2);
  keep(2e9 / (nanoseconds() - start));
}

SHARED_CASE(laps) {
  Stopwatch watch;
  for (int i = 0; i < 2; ++i) {
    work(1);
    keep(watch.lap());
    work(2);
    keep(watch.lap());
  }
}

CASE(structs, "3 6") {
  PlainTimer a, b;
  timer_start(&a);
  work(1);
  timer_start(&b);
  work(2);
  timer_stop(&a);
  work(4);
  timer_stop(&b);
  keep(timer_value(a) + timer_value(b));
}

CASE(vector_of_stamps, "1 1") {
  std::vector<Clock::time_point> stamps;
  for (int i = 0; i < 3; ++i) {
    stamps.push_back(Clock::now());
    work(1);
  }
  for (int i = 0; i < 2; ++i) keep((stamps[i + 1] - stamps[i]).count());
}

SHARED_CASE(best_and_worst) {
  double best = 1e9;
  double worst = 0;
  for (int i = 0; i < 2; ++i) {
    double start = cpu_second();
    work(1);
    best = std::min(best, cpu_second() - start);
    start = cpu_second();
    work(2);
    const double seconds = cpu_second() - start;
    if (seconds > worst) worst = seconds;
  }
  keep(best + worst);
}

CASE(c_clocks, "1 2 3 4") {
  const clock_t a = clock();
  work(1);
  const clock_t b = clock();
  keep((double)(b - a) / CLOCKS_PER_SEC);
  const double began = cpu_milliseconds();
  work(2);
  keep(cpu_milliseconds() - began);
  timespec first, last;
  timespec_get(&first, TIME_UTC);
  work(3);
  std::timespec_get(&last, TIME_UTC);
  keep(between(first, last));
  const std::clock_t start = std::clock();
  work(4);
  keep(difftime(std::clock(), start) / CLOCKS_PER_SEC);
}

CASE(busy_wait_on_the_cpu_clock, "") {
  const clock_t start = clock();
  work(1);
  while (clock() - start < 100) {
  }
}

SHARED_CASE(branches) {
  for (int i = 0; i < 2; ++i) {
    double start;
    if (i == 0) {
      start = cpu_second();
    } else {
      start = cpu_second();
      work(1);
    }
    work(1);
    keep(cpu_second() - start);
  }
}

SHARED_CASE(consecutive_stamps) {
  const double t0 = cpu_second();
  work(1);
  const double t1 = cpu_second();
  work(2);
  const double t2 = cpu_second();
  work(1);
  const double t3 = cpu_second();
  keep(t1 - t0);
  keep(t2 - t1);
  keep(t2 - t0);
  keep(t3 - t0);
}

SHARED_CASE(epoch_around_steps) {
  for (int epoch = 0; epoch < 2; ++epoch) {
    const auto began = Clock::now();
    for (int step = 0; step < 2; ++step) {
      const auto start = Clock::now();
      work(1);
      keep(since(start));
      work(1);
    }
    keep(since(began));
  }
}

SHARED_CASE(timer_inside_a_deadline) {
  const double began = cpu_second();
  work(8);
  if (cpu_second() - began < 1000) {
    const double start = cpu_second();
    work(1);
    keep(cpu_second() - start);
  }
}

SHARED_CASE(labelled_blocks) {
  {
    const ScopeTimer timer("forward");
    work(1);
  }
  {
    const ScopeTimer timer("metrics");
    work(2);
  }
}

SHARED_CASE(labelled_calls) {
  benchmark("naive", [] { work(1); });
  benchmark("tiled", [] { work(2); });
}

SHARED_CASE(labelled_sections) {
  Sections sections;
  sections.enter("load");
  work(1);
  sections.enter("solve");
  work(2);
  sections.leave("load");
  work(4);
  sections.leave("solve");
}

static void run_model(const char* name) {
  Stopwatch first;
  work(1);
  keep(first.seconds());
  const ScopeTimer timer("second");
  work(2);
  keep(name[0]);
}

SHARED_CASE(labelled_inside_a_named_run) { run_model("model"); }

SHARED_CASE(labelled_by_use) {
  double start = cpu_second();
  work(1);
  std::fprintf(stderr, "upload: %.1f ms\n", (cpu_second() - start) * 1e3);
  start = cpu_second();
  work(2);
  const double kernel_ms = (cpu_second() - start) * 1e3;
  start = cpu_second();
  work(3);
  const double dt = cpu_second() - start;
  keep(kernel_ms + dt);
}

SHARED_CASE(start_that_is_moved) {
  double start = cpu_second();
  work(1);
  start += 0.5;
  keep(cpu_second() - start);
}

SHARED_CASE(stamp_copied_on_some_passes) {
  double reported = cpu_second();
  for (int i = 0; i < 4; ++i) {
    work(1);
    const double now = cpu_second();
    if (i % 2 == 1) {
      keep(now - reported);
      reported = now;
    }
  }
}

Clock::time_point job_began, job_ended;

SHARED_CASE(stamps_for_another_file) {
  job_began = Clock::now();
  work(1);
  job_ended = Clock::now();
}

SHARED_CASE(deadline) {
  const auto deadline = Clock::now() + std::chrono::seconds(1000);
  for (int i = 0; i < 2 && Clock::now() < deadline; ++i) {
    work(1);
    keep((deadline - Clock::now()).count());
  }
}

SHARED_CASE(time_limit) {
  const auto start = Clock::now();
  const Stopwatch watch;
  for (int i = 0; i < 2; ++i) {
    work(1);
    if (Clock::now() - start > std::chrono::seconds(1000)) break;
  }
  const bool expired = since(start) >= 1000;
  work(1);
  while (watch.seconds() > 1000 || expired) work(1);
}

SHARED_CASE(remaining_budget) {
  const double start = cpu_second();
  work(1);
  keep(3600 - (cpu_second() - start));
  keep(3600 + start - cpu_second());
}

SHARED_CASE(frame_limiter) {
  for (int i = 0; i < 2; ++i) {
    const long long start = microseconds();
    work(1);
    const long long spent = microseconds() - start;
    if (spent < 1000) usleep(1000 - spent);
  }
}

SHARED_CASE(limiter_in_a_helper) {
  const double start = cpu_second();
  work(1);
  throttle(cpu_second() - start);
}

SHARED_CASE(alarm_after_an_early_return) {
  const double start = cpu_second();
  work(1);
  const double gap = cpu_second() - start;
  if (gap < 10) return;
  keep(gap);
}

SHARED_CASE(heartbeat) {
  double last = cpu_second();
  const double period = 0;
  for (int i = 0; i < 4; ++i) {
    work(1);
    if (cpu_second() - last >= period) {
      keep(cpu_second() - last);
      last = cpu_second();
    }
  }
}

SHARED_CASE(slow_step_alarm) {
  const auto start = Clock::now();
  work(1);
  const double seconds = since(start);
  if (seconds > 30) std::printf("a step took %f s\n", seconds);
}

SHARED_CASE(progress) {
  const double start = cpu_second();
  const Stopwatch watch;
  for (int done = 1; done < 4; ++done) {
    work(1);
    keep((cpu_second() - start) / done * (3 - done));
    if (done % 100 == 1) keep(watch.seconds());
  }
}

SHARED_CASE(stamps_and_seeds) {
  const auto seed = Clock::now().time_since_epoch().count();
  work(1);
  const long long logged = microseconds();
  work(1);
  std::fprintf(stderr, "# %lld %lld\n", static_cast<long long>(seed), logged);
  keep(microseconds() - 3600);
}

int main() {}
