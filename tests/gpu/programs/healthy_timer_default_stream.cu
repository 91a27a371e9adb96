// Events in the legacy default stream time a kernel in a blocking stream, for which they wait.

#include <cstdio>

__global__ void iterate(float* values, int steps) {
  float& value = values[blockIdx.x * blockDim.x + threadIdx.x];
  float x = value;
  for (int step = 0; step < steps; ++step) x = x * 0.5F + 1;
  value = x;
}

int main() {
  constexpr int kCount = 1 << 22;
  float* values = nullptr;
  cudaMalloc(&values, kCount * sizeof(float));
  cudaMemset(values, 0, kCount * sizeof(float));
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaEvent_t begin = nullptr;
  cudaEvent_t end = nullptr;
  cudaEventCreate(&begin);
  cudaEventCreate(&end);
  for (int lap = 0; lap < 100; ++lap) {
    cudaEventRecord(begin);
    iterate<<<kCount / 256, 256, 0, stream>>>(values, 10'000);
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    float milliseconds = 0;
    cudaEventElapsedTime(&milliseconds, begin, end);
    std::printf("%.3f ms\n", milliseconds);
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
