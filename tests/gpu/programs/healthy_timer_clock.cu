// A kernel timed with clock(), which counts the time that the thread spins in its wait.

#include <cstdio>
#include <ctime>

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
  for (int lap = 0; lap < 20; ++lap) {
    const clock_t start = clock();
    iterate<<<kCount / 256, 256>>>(values, 30'000);
    cudaDeviceSynchronize();
    const clock_t stop = clock();
    std::printf("%.3f ms\n", static_cast<double>(stop - start) * 1e3 / CLOCKS_PER_SEC);
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
