// What a scenario says on a machine that its build does not suit.

#include "probes/harness/failure.hpp"

#include <doctest/doctest.h>

const char* cudaGetErrorString(cudaError_t /*error*/) { return "the runtime's words"; }

namespace gpudiag::probes {
namespace {

Failure failure_of(cudaError_t error) {
  try {
    check(error);
  } catch (const Failure& failure) {
    return failure;
  }
  return {ProbeExit::Done, ""};
}

TEST_CASE("a card or driver that the build has no code for counts as no GPU, with a remedy") {
  for (const auto error : {cudaErrorNoKernelImageForDevice, cudaErrorUnsupportedPtxVersion}) {
    CHECK(failure_of(error).status() == ProbeExit::NoGpu);
    CHECK(failure_of(error).what() == doctest::Contains("use the release wheel"));
  }
}

TEST_CASE("any other error is the scenario's failure, in the runtime's words") {
  const Failure failure = failure_of(cudaErrorLaunchFailure);
  CHECK(failure.status() == ProbeExit::Failed);
  CHECK(failure.what() == doctest::Contains("the runtime's words"));
}

}  // namespace
}  // namespace gpudiag::probes
