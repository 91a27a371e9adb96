// The default stream orders four streams, but each kernel fills the card anyway.

#include <array>

__global__ void integrate(float* state, int steps) {
  float* mine = state + blockIdx.x * blockDim.x + threadIdx.x;
  float x = *mine;
  for (int step = 0; step < steps; ++step) x = __cosf(x) + 0.1F;
  *mine = x;
}

int main() {
  constexpr int kThreads = 1 << 22;
  std::array<cudaStream_t, 4> streams{};
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  float* states = nullptr;
  cudaMalloc(&states, streams.size() * kThreads * sizeof(float));
  for (int round = 0; round < 40; ++round) {
    for (std::size_t i = 0; i < streams.size(); ++i) {
      cudaMemset(states + i * kThreads, 0, 4096);
      integrate<<<kThreads / 256, 256, 0, streams[i]>>>(states + i * kThreads, 1000);
    }
  }
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
