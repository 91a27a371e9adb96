// Four small simulations have a stream each, but an error check waits for the whole device.

#include <array>
#include <chrono>
#include <cstdio>

__global__ void integrate(float* state, int steps) {
  float* mine = state + blockIdx.x * blockDim.x + threadIdx.x;
  float x = *mine;
  for (int step = 0; step < steps; ++step) x = __cosf(x) + 0.1F;
  *mine = x;
}

int main(int argc, char** /*argv*/) {
  const bool fixed = argc > 1;
  constexpr int kThreads = 8 * 256;
  constexpr int kRounds = 40;
  std::array<cudaStream_t, 4> streams{};
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  float* states = nullptr;
  cudaMalloc(&states, streams.size() * kThreads * sizeof(float));
  const auto round = [&] {
    for (std::size_t i = 0; i < streams.size(); ++i) {
      integrate<<<kThreads / 256, 256, 0, streams[i]>>>(states + i * kThreads, 30'000);
      if (!fixed) cudaDeviceSynchronize();  // expect: stream-serialization
    }
    for (cudaStream_t stream : streams) cudaStreamSynchronize(stream);
  };
  round();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kRounds; ++i) round();
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  std::printf("%.4f ms per step\n", took.count() / kRounds);
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
