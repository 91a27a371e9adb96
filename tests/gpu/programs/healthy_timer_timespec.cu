// A warm loop timed once with timespec_get.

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
  iterate<<<kCount / 256, 256>>>(values, 30'000);
  cudaDeviceSynchronize();
  timespec start{};
  timespec stop{};
  timespec_get(&start, TIME_UTC);
  for (int lap = 0; lap < 20; ++lap) iterate<<<kCount / 256, 256>>>(values, 30'000);
  cudaDeviceSynchronize();
  timespec_get(&stop, TIME_UTC);
  std::printf("%ld ns\n",
              (stop.tv_sec - start.tv_sec) * 1'000'000'000 + stop.tv_nsec - start.tv_nsec);
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
