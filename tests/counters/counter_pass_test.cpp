#include "launch/counter_pass.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "knowledge/kernels.hpp"
#include "launch/counter_protocol.hpp"
#include "tests/counters/programs.hpp"
#include "tests/support/scratch_folder.hpp"
#include "trace/trace_file.hpp"

namespace gpudiag::test {
namespace {

using counter_protocol::Obstacle;
using Requests = std::vector<CounterRequest>;

CounterRequest request(std::string kernel, std::uint64_t ordinal, std::uint32_t blocks = kBlocks) {
  return {std::move(kernel), blocks, kThreads, ordinal};
}

Requests chosen_in(const Program& program) {
  return choose_launches(program.recording(), is_communication_kernel);
}

/// What is recorded after the second run of a program with the kernels "a" and "b".
Recording after(std::string_view replies, const ProcessResult& ended = {}) {
  Recording recording = Program().launch("a", 1000).launch("b", 1000).recording();
  add_counters(recording, {request("a", 0), request("b", 0)}, replies, ended);
  return recording;
}

bool warns(const Recording& recording, std::string_view words) {
  return recording.warnings.size() == 1 && recording.warnings[0].find(words) != std::string::npos;
}

std::string failure(Obstacle obstacle) {
  return fmt::format("failed {} the detail\n", static_cast<int>(obstacle));
}

TEST_CASE("counters survive the trace file, and impossible ones are dropped") {
  Program program = Program().launch("a", 1000).counted(loads(32, 128));
  program.launch("b", 2000, 7).counted(loads(4, 128));
  const std::vector<KernelCounters> written = program.trace.kernel_counters;
  const auto read_back = [&] {
    return read_trace_file(std::string_view(write_trace_file(program.recording()))).traces.at(0);
  };
  CHECK(read_back().kernel_counters == written);
  CHECK(read_back().complete);

  program.trace.kernel_counters.push_back({.name = 1000});
  CHECK(read_back().kernel_counters == written);
  CHECK_FALSE(read_back().complete);
}

TEST_CASE("one launch is chosen for each shape, and for each group of lengths") {
  Program program;
  for (int i = 0; i < 100; ++i) {
    program.launch("a", 100'000 + i).launch("a", 400'000 - i).launch("a", 200'000, 7);
  }
  CHECK(chosen_in(program) == Requests{request("a", 0), request("a", 1), request("a", 0, 7)});
}

TEST_CASE("a kernel that waits for another GPU is never replayed") {
  CHECK(chosen_in(Program().launch("ncclDevKernel_AllReduce", 9000).launch("a", 1000)) ==
        Requests{request("a", 0)});
}

TEST_CASE("few shapes are chosen, and the steady ones come before autotuning") {
  Program program;
  for (int i = 0; i < 50; ++i) program.launch(fmt::format("candidate{}", i), 100'000);
  for (int i = 0; i < 100; ++i) program.launch("heavy", 60'000).launch("light", 500);
  const Requests requests = chosen_in(program);
  REQUIRE(requests.size() == 12);
  CHECK(requests[0].kernel == "heavy");
  CHECK(requests[1].kernel == "light");
}

TEST_CASE("replies become rows of the trace, once each, and leave its times alone") {
  const Recording recording = after(failure(Obstacle::Busy) +
                                    "counted 1 1 2 3 4 5 6 7 8 9 10\ncounted 1 0 0 0 0 0 0 0 0 0 "
                                    "0\ncounted 0 1 1 1 1 1 1 1 1 1 1\n");
  const Trace& trace = recording.traces[0];
  REQUIRE(trace.kernel_counters.size() == 2);
  CHECK(trace.kernel_counters[0] ==
        KernelCounters{1, 2, 7 + 8, 3, 4, 9, 6, 5, trace.ops[1].name, kBlocks, kThreads, 100});
  CHECK(trace.ops == after("").traces[0].ops);
  CHECK(recording.warnings.empty());
}

TEST_CASE("replies that are damaged or cut short are ignored") {
  const Recording recording =
      after("noise\ncounted 2 1 1 1 1 1 1 1 1 1 1\ncounted 0 1 x\ncounted 1 1 1 1 1 1 1 1 1 1 1");
  CHECK(recording.traces[0].kernel_counters.empty());
}

TEST_CASE("missing counters come with the cause and the remedy, and the trace stays complete") {
  CHECK(warns(after(failure(Obstacle::NotPermitted)), "NVreg_RestrictProfilingToAdminUsers=0"));
  CHECK(warns(after(failure(Obstacle::Busy)), "another profiler holds them (the detail)"));
  CHECK(warns(after(failure(Obstacle::UnsupportedCard)), "does not offer them"));
  CHECK(warns(after(failure(Obstacle::OldCupti)), "GPUDIAG_CUPTI"));
  CHECK(warns(after(failure(Obstacle::OldBuild)), "Build it with CUDA 12.6"));
  CHECK(warns(after(failure(Obstacle::Other)), "Hardware counters were not read: the detail."));
  CHECK(warns(after("", {.exit_status = 4}), "exited with status 4"));
  CHECK(warns(after("", {.exit_status = 137, .timed_out = true}), "took too long"));
  CHECK(warns(after("", {.exit_status = 130, .interrupted_by = 2}), "was interrupted"));
  CHECK(warns(after(""), "did not make the same launches"));
  CHECK(warns(after("counted 0 1 1 1 1 1 1 1 1 1 1\n"), "only 1 of 2 chosen launches"));
  CHECK(after(failure(Obstacle::NotPermitted)).complete);
}

TEST_CASE("the program is not run again when that could give nothing") {
  const ScratchFolder folder;
  const ProcessOptions process{{"touch", folder.path() / "ran"}};
  Recording recording;
  SUBCASE("no kernels") {
    run_counter_pass(process, folder.write("library.so", ""), {}, recording);
    CHECK(warns(recording, "no kernel that could be counted"));
  }
  SUBCASE("no library") {
    run_counter_pass(process, folder.path() / "library.so", {request("a", 0)}, recording);
    CHECK(warns(recording, "this gpudiag has no library.so"));
  }
  CHECK_FALSE(std::filesystem::exists(folder.path() / "ran"));
}

#ifdef GPUDIAG_COUNTER_LIBRARY

/// A run of fakes/driver.cpp's program under the real counter library.
struct FakeRun {
  /// `ordinals` are of the kernel "a".
  FakeRun(std::vector<std::string> steps, const std::vector<std::uint64_t>& ordinals,
          const std::string& cupti = GPUDIAG_FAKE_DRIVER) {
    constexpr std::uint32_t kFakeBlocks = 8;
    recording = Program().launch("a", 1000, kFakeBlocks).recording();
    Requests requests;
    for (const std::uint64_t ordinal : ordinals)
      requests.push_back(request("a", ordinal, kFakeBlocks));
    const ScratchFolder folder;
    steps.insert(steps.begin(), GPUDIAG_FAKE_TARGET);
    const std::string fakes = std::filesystem::path(GPUDIAG_FAKE_DRIVER).parent_path();
    run_counter_pass(
        {steps, {"GPUDIAG_CUPTI=" + cupti, "LD_LIBRARY_PATH=" + fakes}, folder.path() / "output"},
        GPUDIAG_COUNTER_LIBRARY, requests, recording);
    std::getline(std::ifstream(folder.path() / "output"), output);
  }

  const std::vector<KernelCounters>& rows() const { return recording.traces[0].kernel_counters; }

  Recording recording;
  std::string output;
};

TEST_CASE("the library counts just the launches asked for, and gives the counters back") {
  const FakeRun run({"b", "a", "a", "b", "a", "a"}, {0, 2});
  CHECK(run.output == "2 5 done");
  REQUIRE(run.rows().size() == 2);
  CHECK(run.rows()[1].load_requests == 5);
  CHECK(run.recording.warnings.empty());
}

TEST_CASE("the library leaves a graph capture alone") {
  CHECK(FakeRun({"begin", "a", "a", "end", "a", "a"}, {0}).output == "3 done");
}

TEST_CASE("the library tries the next launch when the counters are busy") {
  const FakeRun run({"busy", "a", "a", "a"}, {0});
  CHECK(run.output == "2 done");
  CHECK(run.recording.warnings.empty());
}

TEST_CASE("the library does without the metrics that a card lacks") {
  const FakeRun run({"no-sass", "a"}, {0});
  REQUIRE(run.rows().size() == 1);
  CHECK(run.rows()[0].load_bytes == 0);
  CHECK(run.rows()[0].compute_permille == 10);
}

TEST_CASE("the program runs to its end without permission, or without CUPTI") {
  const FakeRun denied({"deny", "a", "a"}, {0});
  CHECK(denied.output == "done");
  CHECK(warns(denied.recording, "--cap-add SYS_ADMIN"));

  const FakeRun alone({"a"}, {0}, "/no/such/libcupti.so");
  CHECK(alone.output == "done");
  CHECK(warns(alone.recording, "/no/such/libcupti.so"));
}

#endif

}  // namespace
}  // namespace gpudiag::test
