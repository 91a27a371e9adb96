// What a verdict promises.

#include <doctest/doctest.h>

#include <algorithm>

#include "tests/rules/program.hpp"

namespace gpudiag::test {
namespace {

using doctest::Contains;

Report ending_with(int status, const Program& program) {
  return diagnose({.traces = {program.trace}, .target = Target{{"python"}, status}},
                  SourceKind::Live)
      .report;
}

void fail(Program& p, std::string_view text) {
  const Call& call = p.call("cudaStreamSynchronize", kUs).trace.calls.back();
  p.trace.call_errors.push_back(
      {call.end, call.thread, call.name, call.stack, 719, p.trace.strings.intern(text)});
}

void read_every_step(Program& p, int steps) {
  p.repeat(steps,
           [&] { p.at(3).compute(60 * kUs).launch("layer", 100 * kUs).at(4).read_scalar(); });
}

TEST_CASE("the verdict names the cause, its line, the cure and the saving") {
  Program p;
  read_every_step(p, 200);
  const std::string verdict = ending_with(0, p).verdict;
  CHECK(verdict.starts_with(
      "Reading a result back in the loop leaves the GPU idle (train.py:4). Keep the value"));
  CHECK(verdict.c_str() == Contains("should save about"));
}

TEST_CASE("a failure comes first, with its status and its CUDA error, and then the diagnosis") {
  Program p;
  read_every_step(p, 200);
  fail(p.at(7), "CUDA_ERROR_LAUNCH_FAILED: unspecified launch failure");
  const Report report = ending_with(134, p);
  CHECK(report.verdict.starts_with(
      "The program failed with exit status 134 (SIGABRT). Before that, cudaStreamSynchronize "
      "(train.py:7) returned CUDA_ERROR_LAUNCH_FAILED: unspecified launch failure. Reading a "
      "result"));
  CHECK(ending_with(130, p).verdict.starts_with(
      "The program was stopped with exit status 130 (SIGINT)."));
}

TEST_CASE("an error that the program got over is not blamed for its end") {
  Program p;
  fail(p, "CUDA_ERROR_OUT_OF_MEMORY: out of memory");
  read_every_step(p, 200);
  CHECK(ending_with(1, p).verdict.starts_with("The program failed with exit status 1. Reading"));
}

TEST_CASE("a run that died during start-up gets no advice") {
  Program p;
  SUBCASE("in a short loop") { read_every_step(p, 40); }
  SUBCASE("still compiling") {
    read_every_step(p, 200);
    p.compute(kSecond).call("cuModuleLoadData", kMs);
  }
  REQUIRE(alarms(ending_with(0, p)) == "sync-in-loop");
  const Report report = ending_with(1, p);
  CHECK(report.findings.empty());
  CHECK_FALSE(report.iterations.has_value());
  CHECK(report.verdict.c_str() == Contains("had not reached a steady state"));
  CHECK(std::ranges::count(report.not_checked, "sync-in-loop", &NotChecked::rule) == 1);
}

TEST_CASE("no problem is found only where the main kernels and the timers were judged") {
  const auto verdict_on = [](std::string_view range, bool watched) {
    Program p;
    p.trace.watched_clocks = watched;
    return p.repeat(20, [&] { p.range(range, [&] { p.at(6).launch("energy", kMs); }); })
        .report()
        .verdict;
  };
  const std::string unjudged = verdict_on("unit", true);
  CHECK(unjudged.starts_with("The GPU is busy, 100% of it in `energy` (train.py:6)."));
  CHECK(unjudged.c_str() == Contains("--counters"));
  CHECK(verdict_on("unit bytes=2400000000", true).starts_with("No problem found."));
  CHECK(verdict_on("unit bytes=2400000000", false).c_str() != Contains("No problem"));
}

TEST_CASE(
    "a timer that is badly wrong leads, and one that is a little wrong yields to a large saving") {
  for (const Nanos host : {100 * kUs, 4 * kMs}) {
    Program p;
    p.repeat(30, [&] {
      p.at(2).start_timer().launch("nchwToNhwcKernel", 4 * kMs).launch("conv", kMs).compute(host);
      p.at(4).stop_timer().synchronize();
    });
    const Report report = p.report();
    REQUIRE(alarms(report).starts_with("unsynced-timer layout-conversion"));
    CHECK(report.verdict.starts_with("This timer") == (host < kMs));
  }
}

TEST_CASE("no two findings own the same time") {
  Program p;
  p.repeat(50, [&] {
    p.repeat(20, [&] { p.compute(30 * kUs).launch("small", 5 * kUs); });
    p.launch("large", 600 * kUs).read_scalar().compute(300 * kUs);
  });
  const Report report = p.report();
  REQUIRE(alarms(report).c_str() == Contains("sync-in-loop"));
  Nanos owned = 0;
  for (const Finding& finding : report.findings)
    owned += finding.predicted_saving ? finding.cost_ns : 0;
  CHECK(owned <= report.devices[0].span_ns - report.devices[0].busy_ns);
}

TEST_CASE("a gap inside a graph is no sign of another process while its launch goes on") {
  const auto suspects_sharing = [](bool still_launching) {
    Program p;
    p.repeat(20, [&] {
      p.replay_nodes({{"first", kMs}, {"second", 4 * kMs}});
      p.trace.ops.back().start += 3 * kMs;
      if (still_launching) p.trace.calls.back().end += 4 * kMs;
      p.compute(4 * kMs).synchronize();
    });
    return std::ranges::any_of(p.report().warnings, [](const std::string& warning) {
      return warning.find("Another") != std::string::npos;
    });
  };
  CHECK_FALSE(suspects_sharing(true));
  CHECK(suspects_sharing(false));
}

}  // namespace
}  // namespace gpudiag::test
