// The rules that read samples of the host.

#include <doctest/doctest.h>

#include <algorithm>

#include "tests/rules/program.hpp"

namespace gpudiag::test {
namespace {

constexpr std::string_view kDataLoader = "/site-packages/torch/utils/data/dataloader.py";
constexpr std::string_view kQueue = "/lib/python3.12/queue.py";
constexpr std::string_view kKernel = "at::native::elementwise_kernel";
constexpr RunState kRunning = RunState::Running;
constexpr RunState kBlocked = RunState::Blocked;

/// Each step does something on the host, uploads a batch, and waits for 10 ms of GPU work.
Program loop_after(const std::function<void(Program&)>& host) {
  Program p;
  p.repeat(30, [&] {
    host(p);
    p.at(20).upload_batch().launch(kKernel, 10 * kMs).synchronize();
  });
  return p;
}

Program starved_by(std::uint32_t workers, RunState state) {
  Program p = loop_after([](Program& each) {
    each.at(2).within(kDataLoader, "_try_get_data").spend(30 * kMs, kBlocked);
  });
  p.at(40).trace.frames.back().function = p.trace.strings.intern("__getitem__");
  for (std::uint32_t worker = 1; worker <= workers; ++worker) p.add_worker(worker, state);
  return p;
}

Finding only_alarm(const Program& p, std::string_view rule) {
  const Report report = p.report();
  REQUIRE(alarms(report) == rule);
  return finding_of(report, rule);
}

void add_backward_frame(Program& p) {
  p.trace.frames.push_back(
      {.function = p.trace.strings.intern("MmBackward0"), .kind = FrameKind::Backward});
}

}  // namespace

TEST_CASE("garbage-collection tells a call from a collection that starts by itself") {
  const auto collecting_at = [](std::string_view line) {
    return only_alarm(
        loop_after([&](Program& p) { p.at(5).reading(line).spend(30 * kMs, kRunning, true); }),
        "garbage-collection");
  };
  const Finding called = collecting_at("gc.collect()");
  CHECK(called.location.value().line == 5);
  CHECK(called.fix.starts_with("Remove gc.collect()"));
  CHECK(called.predicted_saving.value() == doctest::Approx(0.75).epsilon(0.03));
  CHECK(collecting_at("rows = [[x] for x in xs]  # no gc.collect()")
            .fix.starts_with("Call gc.freeze()"));
}

TEST_CASE("garbage-collection stays quiet on pauses that the queue hides") {
  Program p;
  p.repeat(30, [&] { p.launch(kKernel, 40 * kMs).spend(30 * kMs, kRunning, true).synchronize(); });
  CHECK(find(p.report(), "garbage-collection") == nullptr);
}

TEST_CASE("one silence is shared among the causes that samples show in it") {
  const Report report = loop_after([](Program& p) {
                          p.at(3).spend(20 * kMs, kRunning);
                          p.at(4).spend(30 * kMs, kRunning, true);
                          p.at(5).within(kDataLoader).spend(40 * kMs, kRunning);
                        }).report();
  REQUIRE(alarms(report) == "input-starvation garbage-collection host-bound");
  for (const auto& [rule, line] :
       {std::pair{"host-bound", 3}, {"garbage-collection", 4}, {"input-starvation", 5}}) {
    const Finding finding = finding_of(report, rule);
    CHECK(finding.location.value().line == line);
    CHECK(finding.predicted_saving.value() == doctest::Approx((line - 1) / 10.0).epsilon(0.02));
  }
}

TEST_CASE("input-starvation needs evidence of loading where the host was seen") {
  const auto rule_for = [](std::string_view line) {
    return alarms(
        loop_after([&](Program& p) { p.at(5).reading(line).compute_sampled(30 * kMs); }).report());
  };
  CHECK(rule_for("image = cv2.imread(path)") == "input-starvation");
  CHECK(rule_for("rows = file.read(size)") == "input-starvation");
  CHECK(rule_for("target.load_state_dict(state)") == "host-bound");
  CHECK(rule_for("mask = build(tokens)") == "host-bound");
}

TEST_CASE("a library that both reads and writes is evidence of loading only while it reads") {
  const auto rule_for = [](std::string_view file, std::string_view function) {
    return alarms(loop_after([&](Program& p) {
                    p.at(5).within(file, function).compute_sampled(30 * kMs);
                  }).report());
  };
  CHECK(rule_for("/site-packages/numpy/lib/_npyio_impl.py", "load") == "input-starvation");
  CHECK(rule_for("/site-packages/numpy/lib/_npyio_impl.py", "save") == "host-bound");
  CHECK(rule_for("/site-packages/h5py/_hl/dataset.py", "__getitem__") == "input-starvation");
  CHECK(rule_for("/site-packages/h5py/_hl/dataset.py", "__setitem__") == "host-bound");
}

TEST_CASE("a loop inside a function named for a chore is not itself a chore") {
  Program p = loop_after([](Program& each) { each.at(5).compute_sampled(30 * kMs); });
  const auto name_line = [&](std::uint32_t line) {
    std::ranges::find(p.trace.frames, line, &Frame::line)->function =
        p.trace.strings.intern("save_features");
  };
  name_line(5);
  CHECK(says(only_alarm(p, "host-bound"), "less often than in every step"));
  name_line(20);
  CHECK(!says(only_alarm(p, "host-bound"), "less often than in every step"));
}

TEST_CASE("input-starvation ranks the workers' lines, and advises more only where they can help") {
  const auto advice = [](RunState state, std::uint32_t cores) {
    Program p = starved_by(4, state);
    p.add_load(state == kRunning ? 4 : 0, 4, cores);
    const Finding finding = only_alarm(p, "input-starvation");
    CHECK(finding.location.value().line == 40);
    CHECK(finding.related_locations.at(0).location.line == 2);
    CHECK(figure(finding, "workers") == 4);
    return finding;
  };
  const Finding roomy = advice(kRunning, 32);
  CHECK(says(roomy, "num_workers from 4 to about 16"));
  CHECK(!roomy.saving_is_bound);
  const Finding tight = advice(kRunning, 9);
  CHECK(says(tight, "num_workers from 4 to about 8"));
  CHECK(tight.saving_is_bound);
  CHECK(says(advice(kRunning, 4), "More workers would not help"));
  CHECK(says(advice(kBlocked, 4), "needs no more cores"));
}

TEST_CASE("cpu-oversubscription needs far more runnable threads than cores") {
  const auto with_load = [](std::uint32_t runnable, std::uint32_t cores) {
    Program p = starved_by(8, RunState::WaitingForCore);
    return p.add_load(runnable, 8, cores);
  };
  const Finding pools = only_alarm(with_load(128, 16), "cpu-oversubscription");
  CHECK(says(pools, "OMP_NUM_THREADS=1"));
  CHECK(pools.location.value().line == 40);
  CHECK(pools.saving_is_bound);
  CHECK(says(only_alarm(with_load(8, 2), "cpu-oversubscription"), "more cores"));
  CHECK(alarms(with_load(10, 8).report()) == "input-starvation");
}

TEST_CASE("cpu-oversubscription stays quiet while the GPU is kept busy") {
  Program p;
  p.repeat(30, [&] { p.launch(kKernel, 40 * kMs).compute_sampled(30 * kMs).synchronize(); });
  CHECK(find(p.add_load(128, 8, 16).report(), "cpu-oversubscription") == nullptr);
}

TEST_CASE("a wait on a queue is for requests, unless it is for a busy producer or in training") {
  Program p =
      loop_after([](Program& each) { each.at(2).within(kQueue, "get").spend(90 * kMs, kBlocked); });
  SUBCASE("a server") {
    const Report report = p.at(50).add_worker(0, kBlocked).report();
    CHECK(alarms(report).empty());
    CHECK(finding_of(report, "gpu-bound").title.ends_with("while it has a request"));
    CHECK(report.verdict.find("waits for requests 90%") != std::string::npos);
  }
  SUBCASE("a producer") {
    CHECK(only_alarm(p.at(50).add_worker(0, kRunning), "input-starvation").location.value().line ==
          50);
  }
  SUBCASE("training") {
    add_backward_frame(p);
    CHECK(alarms(p.report()) == "input-starvation");
  }
}

TEST_CASE("a server's work after its last launch counts too") {
  Program p;
  p.repeat(30, [&] {
    p.at(2).within(kQueue, "get").spend(60 * kMs, kBlocked);
    p.at(3).launch(kKernel, kMs).synchronize().at(4).compute_sampled(9 * kMs);
  });
  CHECK(only_alarm(p, "host-bound").predicted_saving.value() == doctest::Approx(0.9).epsilon(0.05));
}

TEST_CASE("a server is judged by the time within its requests") {
  const Finding finding =
      only_alarm(loop_after([](Program& p) {
                   p.at(2).within(kQueue, "get").spend(400 * kMs, kBlocked);
                   p.at(3).reading("cv2.imdecode(body, 1)").compute_sampled(10 * kMs);
                 }),
                 "host-bound");
  CHECK(finding.location.value().line == 3);
  CHECK_FALSE(says(finding, "before the loop"));
  CHECK(finding.predicted_saving.value() == doctest::Approx(0.5).epsilon(0.03));
}

TEST_CASE("host-bound knows the usual cures") {
  const auto finding_for = [](std::string_view line, std::uint64_t downloaded = 4) {
    Program p = loop_after([&](Program& each) {
      each.copy(CopyDirection::Download, downloaded, HostMemory::Pinned).synchronize();
      each.at(5).reading(line).compute_sampled(30 * kMs).at(6).compute_sampled(10 * kMs);
    });
    for (Frame& frame : p.trace.frames) frame.first_column = frame.line == 5 ? 1 : 0;
    return only_alarm(p, "host-bound");
  };
  CHECK(says(finding_for("json.dumps(results)", 1 << 20), "less often"));
  const Finding made = finding_for("torch.randn(shape)");
  CHECK(says(made, "device="));
  CHECK(says(made, "train.py:5 (75%, in `torch.randn`), train.py:6 (25%)"));
  CHECK(made.related_locations.at(0).location.line == 6);
  CHECK(says(finding_for("torch.tensor(rows)"), "np.stack"));
  CHECK(says(finding_for("np.unique(labels)", 1 << 16), "downloaded results"));
  CHECK(!says(finding_for("np.unique(labels)"), "downloaded results"));
}

TEST_CASE("a sleep is a wait for work, except in training") {
  Program p = loop_after(
      [](Program& each) { each.at(2).reading("time.sleep(0.03)").spend(30 * kMs, kBlocked); });
  CHECK(alarms(p.report()).empty());
  add_backward_frame(p);
  CHECK(only_alarm(p, "host-bound").location.value().line == 2);
}

TEST_CASE("a server may start a thread for each request") {
  for (const Nanos seen_before_first_call : {Nanos{0}, kMs}) {
    ThreadId thread = 100;
    Program p = loop_after([&](Program& each) {
      each.sleep(90 * kMs).on_thread(++thread).spend(seen_before_first_call, kRunning);
    });
    p.spend(kMs, kRunning);
    CHECK(alarms(p.add_load(0, 0, 8).report()).empty());
  }
}

TEST_CASE("host-bound's saving holds when a library's thread makes the next call") {
  Program p;
  p.repeat(30, [&] {
    p.on_thread(1).at(2).compute_sampled(30 * kMs);
    p.on_thread(2).upload_batch();
    p.on_thread(1).at(3).launch(kKernel, 10 * kMs).synchronize();
  });
  CHECK(only_alarm(p, "host-bound").predicted_saving.value() ==
        doctest::Approx(0.75).epsilon(0.03));
}

TEST_CASE("host-bound names the thread that holds the GIL") {
  Program p = loop_after([](Program& each) { each.at(2).spend(30 * kMs, kBlocked); });
  CHECK(!says(only_alarm(p, "host-bound"), "GIL"));
  const Finding finding = only_alarm(p.at(50).add_worker(0, kRunning), "host-bound");
  CHECK(says(finding, "GIL"));
  CHECK(finding.related_locations.at(0).location.line == 50);
}

TEST_CASE("debug-mode takes the time of anomaly detection's checks, while it is left on") {
  Program p;
  p.repeat(30, [&] {
    p.at(3)
        .within("/lib/python3.12/traceback.py")
        .compute_sampled(4 * kMs)
        .at(3)
        .launch(kKernel, 100 * kUs);
    p.within("", "MmBackward0").repeat(10, [&] {
      p.compute(10 * kUs)
          .launch("gradient", 100 * kUs)
          .launch("is_nan", 5 * kUs)
          .launch("any", 5 * kUs);
      p.copy(CopyDirection::Download, 1, HostMemory::Pinned).synchronize_stream();
    });
  });
  for (Frame& frame : p.trace.frames) {
    if (p.trace.strings[frame.function] == "MmBackward0") frame.kind = FrameKind::Backward;
  }
  p.trace.switches.push_back({0, SwitchKind::AnomalyDetection, true});
  const Finding finding = only_alarm(p, "debug-mode");
  CHECK(says(finding, "10 NaN checks per iteration"));
  CHECK(finding.predicted_saving.value() == doctest::Approx(0.8).epsilon(0.03));

  p.trace.switches.push_back({p.trace.calls.at(60).end, SwitchKind::AnomalyDetection, false});
  CHECK(find(p.report(), "debug-mode") == nullptr);
}

TEST_CASE("debug-mode sees JAX's checks for NaNs") {
  const auto rule_for = [](std::string_view function) {
    Program p;
    p.repeat(30, [&] {
      p.at(3)
          .launch("loop_add_fusion", kMs)
          .within("/site-packages/jax/_src/dispatch.py", function);
      p.compute_sampled(10 * kMs);
    });
    return alarms(p.report());
  };
  CHECK(rule_for("_check_special") == "debug-mode");
  CHECK(rule_for("device_put") == "host-bound");
}

TEST_CASE("without samples, the rules that need them are not checked") {
  Program p;
  p.repeat(30, [&] { p.launch(kKernel, 10 * kMs); });
  const Report report = p.report();
  for (const char* rule : {"garbage-collection", "cpu-oversubscription", "debug-mode"})
    CHECK(std::ranges::count(report.not_checked, rule, &NotChecked::rule) == 1);
}

TEST_CASE("a thread that slept through the backward pass is not taken to sleep after it") {
  const auto finding_with = [](bool sleeps) {
    Program p;
    p.repeat(30, [&] {
      p.on_thread(7).at(3).launch("forward", 10 * kUs);
      p.on_thread(8).repeat(50, [&] { p.sleep(40 * kUs).launch("backward", 40 * kUs); });
      p.on_thread(7).at(5);
      (sleeps ? p.sleep(2 * kMs) : p.compute(2 * kMs)).launch("update", 10 * kUs);
    });
    return finding_of(p.report(), "host-bound");
  };
  CHECK_FALSE(says(finding_with(false), "blocked"));
  CHECK(says(finding_with(true), "blocked or asleep"));
}

}  // namespace gpudiag::test
