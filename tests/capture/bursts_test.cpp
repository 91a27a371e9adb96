#include "capture/bursts.hpp"

#include <doctest/doctest.h>

#include <algorithm>

namespace gpudiag::capture {
namespace {

constexpr std::uint64_t kLimit = 1'000'000'000;
constexpr Nanos kTick = 50 * kMillisecond;
constexpr Nanos kHour = 3600 * kSecond;

struct Run {
  std::uint64_t size = 0;
  std::vector<Pause> pauses;
};

/// A program that fills half of the file in 25 s for each of `slowness`.
Run record(Nanos start, Nanos length, std::uint64_t slowness) {
  Bursts bursts(kLimit, start);
  Run run;
  for (Nanos time = start; time < length; time += kTick) {
    if (bursts.is_due_to_resume(time, {}))
      run.pauses.push_back(bursts.resume(run.size, {time, time}));
    bursts.pause_if_due(run.size, {time, time});
    if (!bursts.paused_for()) run.size += 1'000'000 / slowness;
  }
  return run;
}

/// How much is recorded of a program that does nothing but replay graphs.
Nanos recorded_of_replays(Nanos length, std::uint64_t nodes_per_second) {
  Bursts bursts(kLimit, 0);
  Nanos recorded = 0;
  for (Nanos time = 0; time < length; time += kTick) {
    bursts.count_graph_nodes(nodes_per_second / (kSecond / kTick), time);
    if (bursts.is_due_to_resume(time, {.graph = time})) bursts.resume(0, {time, time});
    bursts.pause_if_due(0, {time, time});
    if (!bursts.paused_for()) recorded += kTick;
  }
  return recorded;
}

}  // namespace

TEST_CASE("bursts reach the end of a run that is hundreds of times too long") {
  CHECK(record(0, 99 * kSecond, 4).pauses.empty());
  const Run run = record(0, 10 * kHour, 4);
  CHECK(run.size < kLimit);
  CHECK(run.pauses.front().start == 100 * kSecond);
  CHECK(std::ranges::all_of(
      run.pauses, [](const Pause& pause) { return pause.end - pause.start <= pause.start / 4; }));
}

TEST_CASE("nothing pauses during a delay, or because of one") {
  for (const Nanos start : {2 * kSecond, 10 * kSecond, kHour}) {
    Bursts bursts(kLimit, start);
    for (const Nanos time : {Nanos{0}, start - kTick, start + kTick}) {
      bursts.count_graph_nodes(0, time);
      bursts.pause_if_due(time < start ? kLimit : 0, {time, time});
    }
    CHECK_FALSE(bursts.has_paused());
  }
}

TEST_CASE("ranks that start apart and fill at different rates resume together") {
  const Run one = record(0, kHour, 8);
  const Run other = record(3 * kSecond, kHour, 9);
  const auto shared = std::ranges::count_if(other.pauses, [&](const Pause& pause) {
    return std::ranges::count(one.pauses, pause.end, &Pause::end) > 0;
  });
  CHECK(10 * shared >= 8 * std::ssize(other.pauses));
}

TEST_CASE("graphs are recorded in bursts only if their kernels are very short, and for long") {
  constexpr Nanos kMinute = 60 * kSecond;
  CHECK(recorded_of_replays(kHour, 150'000) == kHour);
  CHECK(recorded_of_replays(kSecond, 900'000) == kSecond);
  const Nanos recorded = recorded_of_replays(kMinute, 900'000);
  CHECK(recorded >= 2 * kSecond);
  CHECK(recorded <= 4 * kSecond);
}

TEST_CASE("a pause for graphs ends when the program turns to other work") {
  Bursts bursts(kLimit, 0);
  bursts.count_graph_nodes(2'000'000, kSecond);
  bursts.pause_if_due(0, {kSecond, kSecond});
  REQUIRE(bursts.paused_for() == PauseCause::GraphCost);
  const Nanos time = 3 * kSecond;
  CHECK_FALSE(bursts.is_due_to_resume(time, {.graph = time - kMillisecond, .other = time}));
  CHECK_FALSE(bursts.is_due_to_resume(time, {.graph = kSecond, .other = 0}));
  CHECK(bursts.is_due_to_resume(time, {.graph = kSecond, .other = time}));
}

TEST_CASE("work is kept with its launch") {
  Bursts bursts(100, 0);
  bursts.pause_if_due(50, {kSecond, kSecond, 10});
  const Pause pause = bursts.resume(50, {2 * kSecond, 2 * kSecond, 30});
  CHECK(bursts.keeps_correlation(10));
  CHECK_FALSE(bursts.keeps_correlation(11));
  CHECK_FALSE(bursts.keeps_correlation(30));
  CHECK(bursts.keeps_correlation(31));
  CHECK_FALSE(bursts.keeps_time(pause.start));
  CHECK(bursts.keeps_time(pause.end));
}

}  // namespace gpudiag::capture
