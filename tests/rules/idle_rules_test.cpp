// The rules about why the GPU is idle.

#include <doctest/doctest.h>

#include "tests/rules/program.hpp"

namespace gpudiag::test {

namespace {

constexpr std::string_view kDataLoader = "/site-packages/torch/utils/data/dataloader.py";

/// The share of the steady iteration that the cure removes, by running both on the model.
double measured_saving(const Program& problem, const Program& cure) {
  const auto time = [](const Program& p) {
    return static_cast<double>(p.report().devices.at(0).span_ns);
  };
  return 1 - time(cure) / time(problem);
}

void check_diagnosis(const std::function<void(Program&, bool)>& step, std::string_view rule,
                     std::uint32_t line) {
  Program problem;
  Program cure;
  problem.repeat(40, [&] { step(problem, false); });
  cure.repeat(40, [&] { step(cure, true); });
  const Report report = problem.report();
  REQUIRE(alarms(report) == rule);
  CHECK(report.findings[0].location.value().line == line);
  CHECK(std::abs(report.findings[0].predicted_saving.value() - measured_saving(problem, cure)) <
        0.1);
  CHECK(alarms(cure.report()).empty());
}

}  // namespace

TEST_CASE("launch-bound, until the loop is a graph") {
  check_diagnosis(
      [](Program& p, bool fixed) {
        if (fixed) p.replay_graph(200 * kUs);
        p.repeat(fixed ? 0 : 100, [&] { p.at(8).compute(10 * kUs).launch("add", 2 * kUs); });
      },
      "launch-bound", 8);
}

TEST_CASE("launch-bound covers the pauses of a framework that is slow to launch") {
  Program p;
  p.repeat(20, [&] {
    p.repeat(200, [&] { p.compute(20 * kUs).launch("add", 2 * kUs); }).compute(2 * kMs);
  });
  CHECK(alarms(p.report()) == "launch-bound");
}

TEST_CASE("sync-in-loop, until the value stays on the GPU") {
  check_diagnosis(
      [](Program& p, bool fixed) {
        p.at(2).compute(60 * kUs).launch("layer", 100 * kUs);
        if (!fixed) p.at(4).read_scalar();
      },
      "sync-in-loop", 4);
}

TEST_CASE("sync-in-loop sees XLA wait without a call") {
  Program p;
  p.repeat(40,
           [&] { p.range("XlaModule:step", [&] { p.launch("fusion", 2 * kMs); }).wait_unseen(); });
  CHECK(alarms(p.report()) == "sync-in-loop");
}

TEST_CASE("sync-in-loop stays quiet on") {
  Program p;
  SUBCASE("a synchronization per step that costs little") {
    p.repeat(40, [&] { p.compute(60 * kUs).launch("step", 10 * kMs).read_scalar(); });
  }
  SUBCASE("one that a timer needs") {
    p.repeat(40, [&] {
      p.at(2)
          .start_timer()
          .compute(60 * kUs)
          .launch("step", 100 * kUs)
          .synchronize()
          .at(4)
          .stop_timer();
    });
  }
  CHECK(find(p.report(), "sync-in-loop") == nullptr);
}

TEST_CASE("blocking-launches, until the switch is unset") {
  check_diagnosis(
      [](Program& p, bool fixed) {
        p.launches_block = !fixed;
        p.at(6).compute(40 * kUs).launch("layer", 80 * kUs);
      },
      "blocking-launches", 6);
}

TEST_CASE("input-starvation, until the batch is ready") {
  check_diagnosis(
      [](Program& p, bool fixed) {
        p.at(2).sleep(fixed ? 0 : 30 * kMs).upload_batch().at(3).launch("model", 10 * kMs);
      },
      "input-starvation", 2);
}

TEST_CASE("input-starvation says whether the host computed or was blocked") {
  Program computing;
  computing.repeat(20, [&] { computing.compute(30 * kMs).upload_batch().launch("model", kMs); });
  CHECK(says(finding_of(computing.report(), "input-starvation"), "was computing"));
  Program blocked;
  blocked.repeat(20, [&] { blocked.sleep(30 * kMs).upload_batch().launch("model", kMs); });
  CHECK(says(finding_of(blocked.report(), "input-starvation"), "blocked"));
}

TEST_CASE("input-starvation needs no upload when samples show the loader") {
  Program p;
  p.repeat(20, [&] { p.at(9).sleep_in(kDataLoader, 30 * kMs).at(10).launch("model", kMs); });
  const Report report = p.report();
  REQUIRE(alarms(report) == "input-starvation");
  CHECK(report.findings[0].location.value().line == 9);
}

TEST_CASE("input-starvation reads a stall every Nth batch as N workers") {
  Program p;
  p.repeat(12, [&] {
    p.sleep(80 * kMs).repeat(
        4, [&] { p.range("iteration", [&] { p.upload_batch().launch("model", 10 * kMs); }); });
  });
  const Finding finding = finding_of(p.report(), "input-starvation");
  CHECK(figure(finding, "stall_period") == 4);
  CHECK(says(finding, "as fast"));
  CHECK(finding.predicted_saving.value() == doctest::Approx(0.5).epsilon(0.05));
}

TEST_CASE("input-starvation does not take a model's layers for workers") {
  Program p;
  p.repeat(12, [&] {
    p.sleep(80 * kMs).upload_batch().repeat(200, [&] { p.launch("layer", 100 * kUs); });
  });
  CHECK(figure(finding_of(p.report(), "input-starvation"), "stall_period") == 1);
}

TEST_CASE("a single long wait is neither input-starvation nor host-bound") {
  Program p;
  p.launch("model", 10 * kMs).sleep(2 * kSecond).repeat(20, [&] {
    p.upload_batch().launch("model", 10 * kMs);
  });
  CHECK(alarms(p.report()).empty());
}

TEST_CASE("host-bound points at the line that was sampled") {
  check_diagnosis(
      [](Program& p, bool fixed) {
        p.at(2)
            .launch("model", 5 * kMs)
            .at(7)
            .sleep_in("/site-packages/sklearn/metrics.py", fixed ? 0 : 20 * kMs);
      },
      "host-bound", 7);
}

TEST_CASE("host-bound names the range around the gaps") {
  Program p;
  p.repeat(20,
           [&] { p.launch("model", kMs).range("write_metrics", [&] { p.compute(20 * kMs); }); });
  CHECK(says(finding_of(p.report(), "host-bound"), "write_metrics"));
}

TEST_CASE("host-bound only informs when the trace lacks some of the work") {
  Program p;
  p.repeat(20,
           [&] { p.launch("a", kMs).launch("lost", 5 * kMs).launch("b", kMs).compute(12 * kMs); });
  std::erase_if(p.trace.ops, [&](const GpuOp& op) { return p.trace.strings[op.name] == "lost"; });
  const Report report = p.report();
  CHECK(alarms(report).empty());
  CHECK(report.warnings.at(0).find("records are missing") != std::string::npos);
}

TEST_CASE("waiting for other ranks is not blamed on the host") {
  Program p;
  p.trace.rank = 0;
  std::string expected;
  SUBCASE("in a collective's range") {
    p.repeat(
        20, [&] { p.launch("model", kMs).range("gloo:all_reduce", [&] { p.compute(20 * kMs); }); });
  }
  SUBCASE("in a communication kernel") {
    p.repeat(20, [&] {
      p.launch("model", kMs).launch("ncclDevKernel_AllReduce", 20 * kMs, 2).synchronize();
    });
    expected = "exposed-communication";
  }
  CHECK(alarms(p.report()) == expected);
}

TEST_CASE("repeated-warmup, until the shapes repeat") {
  check_diagnosis(
      [](Program& p, bool fixed) {
        if (!fixed) p.at(5).compute(40 * kMs).call("cuModuleLoadData", kMs);
        p.at(6).launch("fused", kMs);
      },
      "repeated-warmup", 5);
}

TEST_CASE("repeated-warmup is not hidden by one much longer compilation") {
  Program p;
  for (int i = 0; i < 12; ++i)
    p.call("cuModuleLoadData", i == 3 ? 2 * kSecond : 2 * kMs).launch("fft", 100 * kUs);
  CHECK(alarms(p.report()) == "repeated-warmup");
}

TEST_CASE("repeated-warmup stays quiet on costs that die down") {
  Program p;
  for (int i = 0; i < 100; ++i) {
    if (i < 40 && i % 8 == 0) p.synchronize().compute(10 * kMs).call("cuModuleLoadData", kMs);
    p.launch("fused", kMs);
  }
  CHECK(find(p.report(), "repeated-warmup") == nullptr);
}

TEST_CASE("allocation-churn, until the buffer is reused") {
  check_diagnosis(
      [](Program& p, bool fixed) {
        if (!fixed) p.at(2).allocate();
        p.at(3).launch("work", 500 * kUs);
        if (!fixed) p.at(4).free();
      },
      "allocation-churn", 4);
}

TEST_CASE("allocation-churn counts the slowing of kernels that begins with the first free") {
  const auto finding_with = [](Nanos later_kernel, std::uint64_t throttle_reasons) {
    Program p;
    for (int i = 0; i < 40; ++i) {
      p.allocate().launch("work", i == 0 ? kMs : later_kernel).free();
      p.sample_clock(1980, throttle_reasons);
    }
    return finding_of(p.report(), "allocation-churn");
  };
  constexpr std::uint64_t kPowerCap = 0x4;
  const Finding slowed = finding_with(1200 * kUs, 0);
  const Finding throttled = finding_with(1200 * kUs, kPowerCap);
  CHECK(says(slowed, "20% longer"));
  CHECK_FALSE(says(throttled, "longer"));
  CHECK((1 - throttled.predicted_saving.value()) / (1 - slowed.predicted_saving.value()) ==
        doctest::Approx(1.2).epsilon(0.01));
  CHECK_FALSE(says(finding_with(1010 * kUs, 0), "longer"));
  CHECK_FALSE(says(finding_with(2 * kMs, 0), "longer"));
}

TEST_CASE("allocation-churn stays quiet on a pool that grows and on freeing nothing") {
  Program p;
  p.repeat(40, [&] { p.allocate().launch("work", 100 * kUs).call("cudaFree", 200); });
  CHECK(find(p.report(), "allocation-churn") == nullptr);
}

TEST_CASE("allocation-churn counts kernels that slow down once memory is freed") {
  const auto saving_at = [](Nanos kernel) {
    Program p;
    p.allocate().launch("work", kMs).free().repeat(40, [&] {
      p.allocate().launch("work", kernel).free();
    });
    return finding_of(p.report(), "allocation-churn").predicted_saving.value();
  };
  CHECK(saving_at(kMs) == doctest::Approx(0.33).epsilon(0.02));
  CHECK(saving_at(1150 * kUs) == doctest::Approx(0.39).epsilon(0.02));
}

TEST_CASE("pageable-copy, until the buffer is pinned") {
  check_diagnosis(
      [](Program& p, bool fixed) {
        p.at(2).copy(CopyDirection::Upload, 100'000'000,
                     fixed ? HostMemory::Pinned : HostMemory::Pageable);
        p.at(3).launch("work", 100 * kUs);
      },
      "pageable-copy", 2);
}

TEST_CASE("pageable-copy stays quiet on loading weights") {
  Program p;
  p.repeat(40,
           [&] { p.allocate().copy(CopyDirection::Upload, 100'000'000, HostMemory::Pageable); });
  CHECK(find(p.report(), "pageable-copy") == nullptr);
}

TEST_CASE("small-copies, until they are one") {
  check_diagnosis(
      [](Program& p, bool fixed) {
        p.at(2).repeat(fixed ? 1 : 200, [&] {
          p.compute(5 * kUs).copy(CopyDirection::Upload, fixed ? 51'200 : 256, HostMemory::Pinned);
        });
        p.at(3).launch("work", 100 * kUs);
      },
      "small-copies", 2);
}

}  // namespace gpudiag::test
