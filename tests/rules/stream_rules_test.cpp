// The replay across streams and threads, and the rules about streams.

#include <doctest/doctest.h>

#include "tests/rules/program.hpp"

namespace gpudiag::test {
namespace {

using doctest::Approx;
using doctest::Contains;

/// Four jobs with a stream each, and `between` after each launch.
Report four_jobs(std::uint32_t blocks, const std::function<void(Program&)>& between) {
  Program p;
  p.repeat(20, [&] {
    for (std::uint32_t stream = 1; stream <= 4; ++stream) {
      between(p.in_stream(stream, StreamKind::Blocking).at(5).launch("job", kMs, blocks).at(6));
    }
    for (std::uint32_t stream = 1; stream <= 4; ++stream)
      p.at(9).in_stream(stream).synchronize_stream();
  });
  return p.report();
}

void clear_in_default_stream(Program& p) { p.in_stream(0).launch("clear", kUs); }

TEST_CASE(
    "removing work saves nothing if another stream hides it, and all of it if one waits for it") {
  for (const bool awaited : {false, true}) {
    Program p;
    p.repeat(20, [&] {
      p.in_stream(1).launch("nchwToNhwcKernel", kMs).record_event(1).in_stream(2);
      if (awaited) p.wait_for_event(1);
      p.launch("conv", 3 * kMs).synchronize();
    });
    const Report report = p.report();
    const Finding* finding = find(report, "layout-conversion");
    CHECK((finding != nullptr ? finding->predicted_saving.value() : 0) ==
          Approx(awaited ? 0.25 : 0).epsilon(0.02));
  }
}

TEST_CASE("an edge that the trace does not record is taken from the times") {
  Program p;
  p.repeat(20, [&] {
    p.in_stream(1).launch("nchwToNhwcKernel", kMs).record_event(1);
    p.in_stream(2).wait_for_event(1).launch("conv", 3 * kMs).synchronize();
  });
  p.trace.event_uses.clear();
  CHECK(finding_of(p.report(), "layout-conversion").predicted_saving.value() ==
        Approx(0.25).epsilon(0.02));
}

TEST_CASE(
    "a thread that takes over gains what the other saves, and one that runs beside it does not") {
  const auto converts = [](Program& p) {
    p.in_stream(1).launch("nchwToNhwcKernel", kMs).synchronize_stream();
  };
  Program in_turn;
  in_turn.repeat(20, [&] {
    converts(in_turn.on_thread(1));
    in_turn.on_thread(2).in_stream(2).launch("conv", kMs).synchronize_stream();
  });
  CHECK(finding_of(in_turn.report(), "layout-conversion").predicted_saving.value() ==
        Approx(0.5).epsilon(0.03));
  Program beside;
  beside.repeat(20, [&] {
    converts(beside.on_thread(1, true));
    beside.on_thread(2, true).in_stream(2).launch("conv", kMs).synchronize_stream();
  });
  CHECK(find(beside.report(), "layout-conversion") == nullptr);
}

TEST_CASE("kernels inside a graph are judged, and what tracing them costs is not") {
  Program slow;
  slow.repeat(20, [&] { slow.replay_nodes({{"nchwToNhwcKernel", kMs}, {"conv", kMs}}); });
  CHECK(finding_of(slow.report(), "layout-conversion").predicted_saving.value() ==
        Approx(0.5).epsilon(0.02));

  Program tiny;
  tiny.repeat(20, [&] { tiny.replay_nodes({500, {"add", kUs}}, 2 * kUs); });
  const Report report = tiny.report();
  CHECK(alarms(report).empty());
  CHECK(find(report, "gpu-bound") != nullptr);
  CHECK(report.warnings.at(0).c_str() == Contains("inside CUDA graphs"));
}

TEST_CASE("stream-serialization points at the call that makes streams take turns") {
  Report report;
  const char* cause = "default stream";
  SUBCASE("the default stream") { report = four_jobs(10, clear_in_default_stream); }
  SUBCASE("a wait for the device") {
    report = four_jobs(10, [](Program& p) { p.synchronize(); });
    cause = "cudaDeviceSynchronize";
  }
  REQUIRE(alarms(report) == "stream-serialization");
  CHECK(report.findings[0].location.value().line == 6);
  CHECK(report.findings[0].predicted_saving.value() == Approx(0.75).epsilon(0.03));
  CHECK(says(report.findings[0], cause));
}

TEST_CASE("stream-serialization promises no more overlap than the card has room for") {
  CHECK(finding_of(four_jobs(50, clear_in_default_stream), "stream-serialization")
            .predicted_saving.value() == Approx(0.5).epsilon(0.03));
}

TEST_CASE(
    "stream-serialization stays quiet on full kernels, real dependencies and streams that "
    "overlap") {
  const auto quiet = [](const Report& report) {
    return find(report, "stream-serialization") == nullptr;
  };
  CHECK(quiet(four_jobs(1024, clear_in_default_stream)));
  CHECK(quiet(four_jobs(10, [](Program&) {})));
  Program p;
  p.repeat(20, [&] {
    for (std::uint32_t stream = 1; stream <= 3; ++stream) {
      p.in_stream(stream).wait_for_event(1).launch("stage", kMs, 10).record_event(1).synchronize();
    }
  });
  CHECK(quiet(p.report()));
}

TEST_CASE("serial-copies predicts a pipeline, and stays quiet on one") {
  constexpr std::uint64_t kOneMillisecond = 50'000'000;
  for (const bool pipelined : {false, true}) {
    Program p;
    p.repeat(30, [&] {
      p.in_stream(1)
          .at(3)
          .copy(CopyDirection::Upload, kOneMillisecond, HostMemory::Pinned)
          .record_event(1);
      p.in_stream(pipelined ? 2 : 1)
          .wait_for_event(1)
          .at(4)
          .launch("work", 2 * kMs)
          .record_event(2);
      p.in_stream(pipelined ? 3 : 1).wait_for_event(2).at(5);
      p.copy(CopyDirection::Download, kOneMillisecond, HostMemory::Pinned);
    });
    const Report report = p.report();
    REQUIRE(alarms(report) == (pipelined ? "" : "serial-copies"));
    if (pipelined) continue;
    CHECK(report.findings[0].location.value().line == 3);
    CHECK(report.findings[0].predicted_saving.value() == Approx(0.47).epsilon(0.04));
  }
}

TEST_CASE("a GPU that is busy copying is shown at a copy, even if a kernel is longer than each") {
  Program p;
  p.repeat(20, [&] {
    p.at(3).copy(CopyDirection::Upload, 50'000'000, HostMemory::Pinned);
    p.at(4).launch("invert", 1200 * kUs);
    p.at(5).copy(CopyDirection::Download, 40'000'000, HostMemory::Pinned);
  });
  const Finding finding = finding_of(p.report(), "gpu-bound");
  CHECK(finding.title == "The GPU is busy copying");
  CHECK(finding.location.value().line == 3);
}

}  // namespace
}  // namespace gpudiag::test
