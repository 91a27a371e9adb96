// What counts as a step, and the rules that compare steps.

#include <doctest/doctest.h>

#include "analysis/job/job.hpp"
#include "tests/rules/program.hpp"

namespace gpudiag::test {
namespace {

using doctest::Approx;
using doctest::Contains;

constexpr std::string_view kLoader = "site-packages/torch/utils/data/dataloader.py";

Program& train_step(Program& p) {
  p.at(10).repeat(4, [&] { p.launch("matmul", kMs).launch("relu", 100 * kUs); });
  return p.at(11).within("site-packages/torch/optim/adam.py").launch("update", 600 * kUs);
}

/// Sixty steps of 5 ms, with a chore before every so many.
Report with_chore(int every, const std::function<void(Program&)>& chore) {
  Program p;
  for (int step = 1; step <= 60; ++step) {
    if (step % every == 0) chore(p.synchronize().at(20));
    train_step(p.at(9).upload_batch());
  }
  return p.report();
}

void save(Program& p) {
  p.within("site-packages/torch/serialization.py").compute_sampled(50 * kMs);
}

TEST_CASE("the optimizer marks the step, however much runs between steps") {
  const Report report =
      with_chore(5, [](Program& p) { p.repeat(200, [&] { p.launch("matmul", 100 * kUs); }); });
  CHECK(report.iterations.value().is_step);
  CHECK(report.iterations.value().launches == 10);
}

TEST_CASE("the mean step includes the stalls that the median hides") {
  const Iterations steps = with_chore(10, save).iterations.value();
  CHECK(steps.median_ns / 1e6 == Approx(5).epsilon(0.02));
  CHECK(steps.mean_ns / 1e6 == Approx(10).epsilon(0.05));
}

TEST_CASE("equal layers with nothing around them are a repeat, until a range shows the step") {
  Program bare;
  const auto layers = [](Program& p) {
    p.repeat(24, [&] { p.launch("attention", kMs).launch("mlp", kMs); });
  };
  bare.repeat(10, [&] { layers(bare); });
  CHECK_FALSE(bare.report().iterations.value().is_step);
  Program marked;
  marked.repeat(10, [&] { marked.range("request", [&] { layers(marked); }); });
  CHECK(marked.report().iterations.value().is_step);
  CHECK(marked.report().iterations.value().launches == 48);
}

TEST_CASE("a step that spreads over streams ends where the host waits for them") {
  Program p;
  p.repeat(20, [&] {
    for (std::uint32_t stream = 1; stream <= 6; ++stream) p.in_stream(stream).launch("job", kMs, 8);
    p.synchronize();
  });
  CHECK(p.report().iterations.value().launches == 6);
}

TEST_CASE("a helper that a step calls twice is not the step") {
  Program p;
  p.repeat(30, [&] {
    p.at(3).launch("fft_rows", kMs).launch("fft_columns", kMs).at(8).launch("mask", kMs);
    p.at(3).launch("fft_rows", kMs).launch("fft_columns", kMs).at(9).launch("shrink", kMs);
  });
  CHECK(p.report().iterations.value().launches == 6);
}

TEST_CASE("one cold pass through a model has no steps") {
  Program p;
  p.at(4).within("site-packages/torch/nn/modules/linear.py").launch("embedding", kMs);
  p.call("cuLibraryLoadData", 80 * kMs);
  p.repeat(12,
           [&] { p.launch("attention", kMs).launch("mlp", kMs).call("cuLibraryLoadData", kMs); });
  CHECK_FALSE(p.launch("head", kMs).report().iterations.has_value());
}

TEST_CASE("a slow first step is warm-up at the start of a job, and not in the middle of one") {
  for (const int first : {1, 1009}) {
    Program p;
    for (int step = 0; step < 6; ++step) {
      p.range("ProfilerStep#" + std::to_string(first + step),
              [&] { train_step(p.compute(step == 0 ? 30 * kMs : 0)).synchronize(); });
    }
    const Report report = p.report();
    CHECK(report.iterations.value().warmup_count == (first == 1 ? 1 : 0));
    CHECK((find(report, "warmup") != nullptr) == (first == 1));
    CHECK(report.iterations.value().mean_ns < 6 * kMs);
  }
}

TEST_CASE("periodic-stall gives the rhythm, the cost and what ran") {
  const Report report = with_chore(10, save);
  REQUIRE(alarms(report) == "periodic-stall");
  const Finding& finding = report.findings[0];
  CHECK(figure(finding, "period") == 10);
  CHECK(figure(finding, "stall_ns") / 1e6 == Approx(50).epsilon(0.05));
  CHECK(finding.location.value().line == 20);
  CHECK(says(finding, "checkpoint"));
  CHECK(report.verdict.c_str() == Contains("up to"));
}

TEST_CASE("periodic-stall tells workers that restart from workers that are slow") {
  const auto waiting_in = [](std::string_view function) {
    return [function](Program& p) { p.within(kLoader, function).sleep_in("queue.py", 60 * kMs); };
  };
  const Report restarting = with_chore(8, waiting_in("_shutdown_workers"));
  REQUIRE(alarms(restarting) == "periodic-stall");
  CHECK(says(restarting.findings[0], "persistent_workers"));
  CHECK(alarms(with_chore(8, waiting_in("_try_get_data"))) == "input-starvation");
}

TEST_CASE("one stall is no habit, however many gaps and copies it makes") {
  const Report report = with_chore(40, [](Program& p) {
    p.repeat(10, [&] {
      p.compute_sampled(6 * kMs).copy(CopyDirection::Download, 40 << 20, HostMemory::Pageable);
    });
  });
  CHECK(alarms(report).empty());
}

TEST_CASE("stalls without a beat are told by the length that their time is spent in") {
  Program p;
  for (int step = 0; step < 60; ++step) {
    const bool stalls = step == 11 || step == 14 || step == 33 || step == 40 || step == 58;
    train_step(p.synchronize().at(20).compute_sampled(stalls ? 200 * kMs : 6 * kMs));
  }
  const Report report = p.report();
  REQUIRE(alarms(report) == "host-bound");
  CHECK(figure(report.findings[0], "gap_ns") == 200 * kMs);
}

Report growing(const std::function<void(Program&, int step)>& extra) {
  Program p;
  for (int step = 0; step < 60; ++step) extra(train_step(p).at(20), step);
  return p.report();
}

TEST_CASE("growing-step says what grows") {
  Report report;
  const char* what = "";
  SUBCASE("a host line") {
    report =
        growing([](Program& p, int step) { p.read_scalar().compute_sampled(step * 300 * kUs); });
    what = "the host's grows";
  }
  SUBCASE("the launches") {
    report = growing(
        [](Program& p, int step) { p.repeat(2 * step, [&] { p.launch("add", 100 * kUs); }); });
    what = "launches in an iteration grow";
  }
  SUBCASE("a kernel") {
    report = growing([](Program& p, int step) { p.launch("concatenate", kUs + step * 300 * kUs); });
    what = "most of all `concatenate`";
  }
  REQUIRE(alarms(report).starts_with("growing-step"));
  CHECK(says(report.findings[0], what));
  CHECK(report.findings[0].location.value().line == 20);
  CHECK(find(report, "host-bound") == nullptr);
}

TEST_CASE("growing-step stays quiet on a cache, a change of pace and a falling clock") {
  const auto quiet = [](const Report& report) { return find(report, "growing-step") == nullptr; };
  CHECK(quiet(
      growing([](Program& p, int step) { p.launch("flash_fwd_kernel", kMs + step * 300 * kUs); })));
  CHECK(quiet(growing([](Program& p, int step) { p.launch("gemv", kMs + step * 20 * kUs); })));
  CHECK(quiet(growing([](Program& p, int step) { p.launch("gemm", step < 30 ? kMs : 9 * kMs); })));
  Program p;
  for (int step = 0; step < 60; ++step) {
    const int megahertz = 2000 - 20 * step;
    p.launch("gemm", 10 * kMs * 2000 / megahertz)
        .sleep(kMs)
        .sample_clock(megahertz, 0x20)
        .synchronize();
  }
  CHECK(quiet(p.report()));
}

TEST_CASE("one jump and a little drift are not growth") {
  const auto report_with = [](Nanos drift) {
    return growing([&](Program& p, int step) {
      p.read_scalar().compute_sampled(step < 8 ? 0 : 30 * kMs + step * drift);
    });
  };
  CHECK(find(report_with(150 * kUs), "growing-step") == nullptr);
  CHECK(alarms(report_with(kMs)).starts_with("growing-step"));
}

TEST_CASE("a loop of tiny kernels is a part of the step that has real work around it") {
  const auto iterations_with = [](Nanos inner_kernel) {
    Program p;
    p.repeat(12, [&] {
      p.at(3).repeat(1000, [&] { p.compute(10 * kUs).launch("fill", inner_kernel); });
      p.at(5).launch("attend", 400 * inner_kernel);
    });
    return p.diagnosis().job->timelines[0]->steady.iterations.size();
  };
  CHECK(iterations_with(kUs) <= 12);
  CHECK(iterations_with(100 * kUs) > 10'000);
}

}  // namespace
}  // namespace gpudiag::test
