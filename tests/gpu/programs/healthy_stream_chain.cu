// Each stage needs the result of the one before, which it waits for through an event.

#include <array>

__global__ void integrate(float* state, int steps) {
  float* mine = state + blockIdx.x * blockDim.x + threadIdx.x;
  float x = *mine;
  for (int step = 0; step < steps; ++step) x = __cosf(x) + 0.1F;
  *mine = x;
}

int main() {
  constexpr int kThreads = 64 * 256;
  std::array<cudaStream_t, 3> stages{};
  for (cudaStream_t& stage : stages) cudaStreamCreate(&stage);
  cudaEvent_t ready = nullptr;
  cudaEventCreateWithFlags(&ready, cudaEventDisableTiming);
  float* state = nullptr;
  cudaMalloc(&state, kThreads * sizeof(float));
  for (int round = 0; round < 40; ++round) {
    for (cudaStream_t stage : stages) {
      cudaStreamWaitEvent(stage, ready);
      integrate<<<kThreads / 256, 256, 0, stage>>>(state, 30'000);
      cudaEventRecord(ready, stage);
    }
    cudaDeviceSynchronize();
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
