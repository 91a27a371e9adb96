// How the analysis applies what it knows of frameworks and cards.

#include <doctest/doctest.h>

#include "analysis/attribution/launching_framework.hpp"
#include "tests/rules/program.hpp"

namespace gpudiag::test {
namespace {

constexpr std::string_view kLoader = "/env/site-packages/torch/utils/data/dataloader.py";

Framework framework_of(const Program& program) {
  return launching_framework(build_timelines(program.trace).at(0));
}

/// Makes the latest call come from a library's file.
void called_through(Program& program, std::string_view file) {
  Trace& trace = program.trace;
  trace.frames.push_back({.file = trace.strings.intern(file), .caller = trace.calls.back().stack});
  trace.calls.back().stack = static_cast<StackId>(trace.frames.size() - 1);
}

TEST_CASE("the framework is the one that launches the work, not the one that loads the data") {
  Program p;
  p.sleep_in(kLoader, 5 * kMs).upload_batch();
  called_through(p, "/env/site-packages/torch/_tensor.py");
  SUBCASE("by its kernels") {
    p.launch("at::native::fill", 5 * kUs).launch("cupy_add__float32", kMs);
    CHECK(framework_of(p) == Framework::Cupy);
  }
  SUBCASE("by the range around its launches") {
    p.range("XlaModule:#hlo_module=jit_step#", [&] { p.replay_graph(10 * kUs); });
    CHECK(framework_of(p) == Framework::Jax);
  }
  SUBCASE("by the stack of its launches") {
    called_through(p.launch("stencil", kMs), "/env/site-packages/numba/cuda/dispatcher.py");
    CHECK(framework_of(p) == Framework::Cuda);
  }
  SUBCASE("by its copies, if nothing else tells") {
    CHECK(framework_of(p.launch("stencil", kMs)) == Framework::Pytorch);
  }
}

TEST_CASE("a framework that is only imported gets no credit for the user's own kernels") {
  Program p;
  p.sleep_in("/env/site-packages/torch/__init__.py", 5 * kMs).launch("ampere_sgemm_128x64_nn", kMs);
  CHECK(framework_of(p) == Framework::Pytorch);
  CHECK(framework_of(p.launch("stencil", kMs)) == Framework::Cuda);
}

TEST_CASE("a link that the trace's own copies outrun is not believed") {
  Program p;
  p.repeat(20, [&] {
    p.copy(CopyDirection::Upload, 50'000'000, HostMemory::Pageable).launch("work", kMs);
  });
  const Finding at_full_width = finding_of(p.report(), "pageable-copy");
  CHECK(says(at_full_width, "PCIe link allows"));

  p.trace.devices[0].pcie_lanes = 1;
  const Finding at_one_lane = finding_of(p.report(), "pageable-copy");
  CHECK(says(at_one_lane, "usual for a card of this generation"));
  CHECK(at_one_lane.predicted_saving == at_full_width.predicted_saving);

  p.trace.devices[0].pcie_lanes = 8;
  CHECK(says(finding_of(p.report(), "pageable-copy"), "PCIe link allows"));
}

}  // namespace
}  // namespace gpudiag::test
