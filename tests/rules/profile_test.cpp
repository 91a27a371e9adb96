#include "report/profile.hpp"

#include <doctest/doctest.h>

#include <random>

#include "analysis/timeline/timeline.hpp"
#include "tests/rules/program.hpp"

namespace gpudiag::test {
namespace {

constexpr ThreadId kMainThread = 7;
constexpr ThreadId kAutograd = 8;
constexpr std::uint32_t kWorker = 100;

Costs costs_at(const RoleProfile& role, std::uint32_t number) {
  for (const ProfileLine& line : role.lines) {
    if (line.location.line == number) return line.costs;
  }
  return {};
}

doctest::Approx about(double value) { return doctest::Approx(value).epsilon(0.06).scale(0); }

StackId add_frame(Trace& trace, Frame frame, std::string_view file, std::string_view function) {
  frame.file = trace.strings.intern(file);
  frame.function = trace.strings.intern(function);
  trace.frames.push_back(frame);
  return static_cast<StackId>(trace.frames.size() - 1);
}

StackId user_line(Trace& trace, std::uint32_t line, std::string_view function = "") {
  return add_frame(trace, {.line = line, .user_code = true}, "train.py", function);
}

/// Looks at the main thread as the capture does. It is at the stack of its next call.
void sample_main_thread(Trace& trace) {
  Nanos time = trace.calls.front().start;
  for (const Call& call : trace.calls) {
    for (; call.thread == kMainThread && time < call.end; time += 3'700 * kUs)
      trace.thread_samples.push_back({time, 0, kMainThread, call.stack, 0, RunState::Running});
  }
}

TEST_CASE("GPU time goes to the line that launches, and the wait to the line that waits") {
  Program p;
  p.repeat(50, [&] { p.at(3).launch("conv", 5 * kMs).at(4).synchronize(); });
  const auto profile = p.report().profile;
  const Costs launch = costs_at(profile->main, 3);
  const Costs wait = costs_at(profile->main, 4);
  CHECK(profile->per_iteration(launch.gpu_ns) == 5 * kMs);
  CHECK(launch.launches == profile->iterations);
  CHECK(launch.wait_ns == 0);
  CHECK(wait.gpu_ns == 0);
  CHECK(profile->per_iteration(wait.wait_ns) == about(5 * kMs));
  CHECK(wait.host_ns < wait.wait_ns / 100);
  CHECK(wait.gpu_idle_ns == profile->main.total.gpu_idle_ns);
}

TEST_CASE("a blocking copy waits for its own work") {
  Program p;
  p.repeat(50, [&] {
    p.at(3).copy(CopyDirection::Upload, 10'000'000, HostMemory::Pageable);
    p.at(4).launch("scale", 2 * kUs);
  });
  const auto profile = p.report().profile;
  CHECK(profile->per_iteration(costs_at(profile->main, 3).wait_ns) == about(kMs));
}

TEST_CASE("samples place host work and its gaps, and the columns add up to the steady state") {
  Program p;
  p.repeat(400, [&] {
    p.at(2).compute(6 * kMs).call("cudaGetDevice", kUs);
    p.at(3).compute(2 * kMs).launch("conv", 3 * kMs).at(4).synchronize();
  });
  sample_main_thread(p.trace);
  const Report report = p.report();
  const Profile& profile = *report.profile;
  CHECK(profile.per_iteration(costs_at(profile.main, 2).host_ns) == about(6 * kMs));
  CHECK(profile.per_iteration(costs_at(profile.main, 3).host_ns) == about(2 * kMs));
  CHECK(profile.per_iteration(costs_at(profile.main, 2).gpu_idle_ns) == about(6 * kMs));
  CHECK(profile.per_iteration(costs_at(profile.main, 4).host_ns) < 50 * kUs);

  const Costs& total = profile.main.total;
  CHECK(total.gpu_time() + total.gpu_idle_ns == doctest::Approx(report.devices[0].steady_ns));
  CHECK(total.thread_time() == doctest::Approx(report.devices[0].steady_ns).epsilon(0.002));
  Costs sum = profile.main.elsewhere.costs;
  for (const ProfileLine& line : profile.main.lines) sum += line.costs;
  CHECK(sum == total);
  CHECK(profile.trees.at(0).nodes.front().total_ns == total.thread_time());
}

TEST_CASE("without samples, a long silence is nobody's") {
  Program p;
  p.repeat(50, [&] {
    p.compute(8 * kMs).at(3).launch("a", 10 * kUs).compute(100 * kUs).at(4).launch("b", 10 * kUs);
  });
  const auto profile = p.report().profile;
  CHECK(profile->per_iteration(profile->main.elsewhere.costs.host_ns) == about(8 * kMs));
  CHECK(profile->per_iteration(costs_at(profile->main, 4).host_ns) == about(105 * kUs));
  CHECK(profile->per_iteration(costs_at(profile->main, 3).host_ns) == about(5 * kUs));
}

TEST_CASE("a gap goes to the call that allocated or loaded in it") {
  for (const char* call : {"cudaMalloc", "cuModuleLoadData"}) {
    Program p;
    p.repeat(50, [&] { p.at(3).call(call, 2 * kMs).at(4).launch("conv", 10 * kUs); });
    const auto profile = p.report().profile;
    CHECK(profile->per_iteration(costs_at(profile->main, 3).gpu_idle_ns) == about(2 * kMs));
  }
}

TEST_CASE("a few stacks give the shares of all, although slow calls always have one") {
  Program p;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must repeat.
  // Both lines launch the same kernel after the same kernel, so only the counts tell them apart.
  p.repeat(8000, [&] {
    p.at(3).launch("gemm", 4 * kUs).launch("gemm", 4 * kUs).launch("gemm", 4 * kUs);
    p.at(4).launch("gemm", 4 * kUs);
    if (random() % 10 == 0) {
      p.trace.calls.back().end += kMs;
      p.sleep(kMs);
    }
  });
  for (Call& call : p.trace.calls) {
    if (call.end - call.start < kMs && random() % 32 != 0) call.stack = 0;
  }
  const auto profile = p.report().profile;
  const Costs& total = profile->main.total;
  CHECK(costs_at(profile->main, 3).gpu_ns == about(0.75 * total.gpu_ns));
  CHECK(profile->main.elsewhere.costs.gpu_ns == 0);
}

TEST_CASE("a launch without a stack is told by the kernel before it, or else stays unknown") {
  Program p;
  p.repeat(100, [&] {
    p.at(3).launch("norm", 10 * kUs).launch("gemm", 900 * kUs);
    p.at(4).launch("gelu", 10 * kUs).launch("gemm", 100 * kUs);
    p.launch("unseen", 50 * kUs);
  });
  for (Call& call : std::span(p.trace.calls).subspan(4)) call.stack = 0;
  const auto profile = p.report().profile;
  CHECK(profile->per_iteration(costs_at(profile->main, 3).gpu_ns) == 910 * kUs);
  CHECK(profile->per_iteration(costs_at(profile->main, 4).gpu_ns) == 110 * kUs);
  CHECK(profile->per_iteration(profile->main.elsewhere.costs.gpu_ns) == 50 * kUs);
}

/// Line 3 is the forward pass, and line 5 waits for autograd, which also waits for the GPU.
Program training(bool knows_forward_line) {
  Program p;
  const StackId forward = user_line(p.trace, 3);
  const StackId node =
      add_frame(p.trace, {.caller = forward, .kind = FrameKind::Backward}, "", "AddmmBackward0");
  p.repeat(200, [&] {
    p.at(3).launch("gemm", kMs);
    p.on_thread(kAutograd).launch("dgrad", 9 * kMs).synchronize();
    p.on_thread(kMainThread).at(5).call("cudaGetDevice", kUs);
  });
  for (Call& call : p.trace.calls) {
    if (call.thread == kAutograd) call.stack = knows_forward_line ? node : 0;
  }
  sample_main_thread(p.trace);
  return p;
}

TEST_CASE("backward work goes to its forward line, and autograd's wait to backward()") {
  const auto profile = training(true).report().profile;
  const Costs forward = costs_at(profile->main, 3);
  CHECK(profile->per_iteration(forward.gpu_ns) == kMs);
  CHECK(profile->per_iteration(forward.backward_gpu_ns) == 9 * kMs);
  CHECK(forward.wait_ns == 0);
  CHECK(profile->per_iteration(costs_at(profile->main, 5).wait_ns) == about(10 * kMs));
  CHECK(profile->per_iteration(profile->main.total.thread_time()) == about(10 * kMs));
  CHECK(profile->workers.lines.empty());
}

TEST_CASE("backward work without a stack goes to backward()") {
  const auto profile = training(false).report().profile;
  CHECK(profile->per_iteration(costs_at(profile->main, 5).gpu_ns) == about(9 * kMs));
}

TEST_CASE("workers cost what they spend on samples, and nothing while they wait for a task") {
  Program p;
  p.repeat(100, [&] { p.at(3).sleep(10 * kMs).launch("conv", kMs); });
  Trace& trace = p.trace;
  const StackId loop =
      add_frame(trace, {}, "/lib/torch/utils/data/_utils/worker.py", "_worker_loop");
  const std::pair<StackId, RunState> cycle[] = {
      {user_line(trace, 20, "__getitem__"), RunState::Running},
      {user_line(trace, 20, "__getitem__"), RunState::WaitingForCore},
      {user_line(trace, 21, "__iter__"), RunState::Blocked},
      {add_frame(trace, {.caller = loop}, "collate.py", "default_collate"), RunState::Running},
      {add_frame(trace, {.caller = loop}, "queues.py", "get"), RunState::Blocked},
      {loop, RunState::Blocked}};
  const StackId heartbeat = user_line(trace, 30, "heartbeat");
  for (Nanos time = kSecond; time < 3 * kSecond; time += kMs) {
    const auto [stack, state] = cycle[time / kMs % std::ssize(cycle)];
    for (const std::uint32_t worker : {kWorker, kWorker + 1})
      trace.thread_samples.push_back({time, 0, worker, stack, worker, state});
    trace.thread_samples.push_back({time, 0, kWorker + 2, heartbeat, 0, RunState::Blocked});
  }
  const Report report = p.report();
  const RoleProfile& workers = report.profile->workers;
  const double sixth = 2.0 * report.devices[0].steady_ns / 6;
  CHECK(report.profile->worker_count == 2);
  CHECK(workers.lines.size() == 2);
  CHECK(costs_at(workers, 20).host_ns == about(2 * sixth));
  CHECK(costs_at(workers, 21).host_ns == about(sixth));
  CHECK(workers.elsewhere.costs.host_ns == about(sixth));
  CHECK(costs_at(report.profile->main, 20) == Costs());
}

TEST_CASE("the wait for requests is nobody's cost") {
  Program p;
  p.repeat(100, [&] {
    p.at(2).within("/lib/python3.12/queue.py", "get").spend(20 * kMs, RunState::Blocked);
    p.at(3).launch("conv", 5 * kMs).at(4).spend(4 * kMs, RunState::Running).synchronize();
  });
  const Timeline timeline = build_timelines(p.trace).front();
  const auto profile = profile_of(timeline);
  CHECK(profile->per_iteration(costs_at(profile->main, 2).host_ns) < 100 * kUs);
  CHECK(profile->per_iteration(profile->main.total.gpu_idle_ns) < 100 * kUs);
  CHECK(profile->per_iteration(costs_at(profile->main, 3).gpu_ns) == about(5 * kMs));
}

TEST_CASE("a line that holds everything is broken down by the library beneath it") {
  Program p;
  p.repeat(50, [&] {
    p.at(9).within("conv.py", "forward").within("conv.py", "_conv_forward").launch("conv", 3 * kMs);
    p.at(9).within("adam.py", "step").launch("adam", kMs);
  });
  const auto profile = p.report().profile;
  const std::vector<Callee>& beneath = profile->main.lines.at(0).beneath;
  REQUIRE(beneath.size() == 2);
  CHECK(beneath[0].name == "conv.forward");
  CHECK(beneath[1].name == "adam.step");
  CHECK(beneath[0].costs.gpu_ns == 3 * beneath[1].costs.gpu_ns);
}

TEST_CASE("runaway recursion counts once for its line, and keeps the tree shallow") {
  Program p;
  p.repeat(20, [&] { p.launch("conv", kMs); });
  StackId stack = 0;
  for (int depth = 0; depth < 5000; ++depth)
    stack = add_frame(p.trace, {.line = 3, .caller = stack, .user_code = true}, "train.py", "walk");
  for (Call& call : p.trace.calls) call.stack = stack;
  const auto profile = p.report().profile;
  CHECK(profile->main.lines.at(0).inclusive == profile->main.total);
  for (const CallTree& tree : profile->trees) CHECK(tree.nodes.size() <= 102);
}

TEST_CASE("a sample from before the loop gets none of the loop's time") {
  Nanos kernel = 0;
  SUBCASE("where all the others fall into waits") { kernel = 10 * kMs; }
  SUBCASE("where the loop is too short for others") { kernel = 100 * kUs; }
  Program p;
  p.at(2).compute(10 * kMs).call("cudaGetDevice", kUs);
  const StackId before = p.trace.calls.back().stack;
  const Nanos start = p.trace.calls.back().end;
  p.repeat(30, [&] {
    p.range("iteration", [&] { p.at(3).launch("conv", kernel).at(4).synchronize(); });
  });
  const Call last = p.trace.calls.back();
  p.trace.thread_samples.push_back({start - kUs, 0, kMainThread, before, 0, RunState::Running});
  for (Nanos time = start + 3 * kMs; time < last.end + 4 * kMs; time += 4 * kMs)
    p.trace.thread_samples.push_back({time, 0, kMainThread, last.stack, 0, RunState::Running});
  const auto profile = p.report().profile;
  CHECK(profile->main.total.host_ns > 0);
  CHECK(costs_at(profile->main, 2).host_ns == 0);
}

}  // namespace
}  // namespace gpudiag::test
