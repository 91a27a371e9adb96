// Develops a photograph with one kernel for each adjustment.
// Cure, with --fixed: one kernel for all.
// Advice: in one kernel
// gpudiag: --counters

#include <vector>

#include "steps.cuh"

constexpr int kPixels = 1 << 24;
constexpr int kThreads = 256;

struct Expose {
  __device__ float4 operator()(float4 p) const { return {1.2F * p.x, 1.2F * p.y, 1.2F * p.z, p.w}; }
};

struct Balance {
  __device__ float4 operator()(float4 p) const { return {1.1F * p.x, p.y, 0.9F * p.z, p.w}; }
};

struct Desaturate {
  __device__ float4 operator()(float4 p) const {
    const float grey = (p.x + p.y + p.z) / 15;
    return {0.8F * p.x + grey, 0.8F * p.y + grey, 0.8F * p.z + grey, p.w};
  }
};

struct Lift {
  __device__ float4 operator()(float4 p) const {
    return {0.02F + 0.7F * p.x, 0.02F + 0.7F * p.y, 0.02F + 0.7F * p.z, p.w};
  }
};

struct Clip {
  __device__ float4 operator()(float4 p) const {
    return {__saturatef(p.x), __saturatef(p.y), __saturatef(p.z), __saturatef(p.w)};
  }
};

template <class... Adjustments>
__global__ void adjust(float4* out, const float4* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 pixel = in[i];
  ((pixel = Adjustments()(pixel)), ...);
  out[i] = pixel;
}

int main(int argc, char** /*argv*/) {
  const bool fixed = argc > 1;
  auto* image = reinterpret_cast<float4*>(random_array<float>(4 * kPixels));
  std::vector<void (*)(float4*, const float4*)> stages{
      adjust<Expose>, adjust<Balance>, adjust<Desaturate>, adjust<Lift>, adjust<Clip>};
  if (fixed) stages = {adjust<Expose, Balance, Desaturate, Lift, Clip>};
  return time_steps([&] {
    for (const auto stage : stages) {
      stage<<<kPixels / kThreads, kThreads>>>(image, image);  // expect: unfused-elementwise
    }
  });
}
