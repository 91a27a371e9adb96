// compare_steps VERSION: a loop that relaxes a grid and checks on it after every step.
//
//   base         keeps the GPU busy
//   more-work    the same on a grid that is 10% larger
//   stalls       the same as base, but every 8th step waits so long that the loop is 10% slower
//   host-bound   many tiny launches a step
//   more-calls   10% more of them

#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <string_view>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kSteps = 80;
constexpr int kBlocks = 200'000;
constexpr int kThreads = 256;
constexpr int kSweeps = 1000;
constexpr int kTinyLaunches = 200;
constexpr int kStallPeriod = 8;

}  // namespace

__global__ void relax(float* cells, int sweeps) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  float value = cells[index];
  for (int sweep = 0; sweep < sweeps; ++sweep) value = value * 0.5F + 1;
  cells[index] = value;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string_view version = argv[1];
  const int blocks = version == "more-work" ? kBlocks / 10 * 11 : kBlocks;
  const int launches = version == "more-calls" ? kTinyLaunches / 10 * 11 : kTinyLaunches;
  float* cells = nullptr;
  cudaMalloc(&cells, sizeof(float) * blocks * kThreads);
  cudaMemset(cells, 0, sizeof(float) * blocks * kThreads);
  relax<<<blocks, kThreads>>>(cells, kSweeps);
  cudaDeviceSynchronize();

  Clock::time_point last_stall = Clock::now();
  for (int step = 1; step <= kSteps; ++step) {
    nvtxRangePushA("step");
    if (version == "stalls" && step % kStallPeriod == 0) {
      const Clock::time_point now = Clock::now();
      // A tenth of the time of 8 steps, from that of the 7 since the last stall ended.
      const auto until = now + (now - last_stall) * kStallPeriod / (kStallPeriod - 1) / 10;
      while (Clock::now() < until) continue;
    }
    if (version == "host-bound" || version == "more-calls") {
      for (int launch = 0; launch < launches; ++launch) relax<<<1, kThreads>>>(cells, 1);
    } else {
      relax<<<blocks, kThreads>>>(cells, kSweeps);
    }
    cudaDeviceSynchronize();
    nvtxRangePop();
    if (step % kStallPeriod == 0) last_stall = Clock::now();
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
