// Each step makes a Thrust vector for its slopes. Cure: make it once.
// Advice: outside the loop

#include <thrust/device_vector.h>

#include "steps.cuh"

constexpr int kCells = 1 << 22;
constexpr int kThreads = 256;

__global__ void difference(float* slopes, const float* heights) {
  const int cell = blockIdx.x * kThreads + threadIdx.x;
  slopes[cell] = heights[(cell + 1) % kCells] - heights[cell];
}

__global__ void erode(float* heights, const float* slopes) {
  const int cell = blockIdx.x * kThreads + threadIdx.x;
  heights[cell] += 0.1F * slopes[cell];
}

int main(int argc, char** /*argv*/) {
  const bool fixed = argc > 1;
  float* heights = random_array<float>(kCells);
  thrust::device_vector<float> kept(fixed ? kCells : 0);
  return time_steps([&] {
    thrust::device_vector<float> fresh(fixed ? 0 : kCells);  // expect: allocation-churn
    float* slopes = thrust::raw_pointer_cast((fixed ? kept : fresh).data());
    difference<<<kCells / kThreads, kThreads>>>(slopes, heights);
    erode<<<kCells / kThreads, kThreads>>>(heights, slopes);
  });
}
