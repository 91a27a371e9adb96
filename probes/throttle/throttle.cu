#include <cuda_fp16.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include "probes/harness/blas.hpp"
#include "probes/harness/grid.cuh"
#include "probes/harness/probe.hpp"

namespace gpudiag::probes::throttle {
namespace {

constexpr Seed kLeftSeed = 1;
constexpr Seed kRightSeed = 2;
/// The inputs are exact, so only the tensor cores' float accumulation is inexact.
constexpr double kTolerance = 1e-3;
constexpr int kFirstWithBfloat16 = 80;

/// A random float's upper half, which is a bfloat16.
__host__ __device__ std::uint16_t random_bfloat16(Seed seed, std::size_t i) {
  const float value = random_value(seed, i);
  std::uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return static_cast<std::uint16_t>(bits >> 16);
}

__host__ __device__ float widen(std::uint16_t bfloat16) {
  const std::uint32_t bits = std::uint32_t{bfloat16} << 16;
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/// Random data matters here: zeros flip few bits and draw far less power.
__global__ void fill_matrix(std::uint16_t* matrix, std::size_t size, Seed seed, cudaDataType type) {
  const std::size_t i = thread_index();
  if (i >= size) return;
  const std::uint16_t value = random_bfloat16(seed, i);
  matrix[i] = type == CUDA_R_16BF ? value : __half_as_ushort(__float2half(widen(value)));
}

class Products {
 public:
  explicit Products(Probe& probe)
      : size_(open(probe)),
        count_(probe.parameter<int>("products")),
        flops_(2 * size_ * size_ * size_ * count_),
        type_(probe.compute_capability() >= kFirstWithBfloat16 ? CUDA_R_16BF : CUDA_R_16F),
        left_(random_matrix(kLeftSeed)),
        right_(random_matrix(kRightSeed)),
        product_(poisoned_array(size_ * size_)) {}

  void launch() const {
    const Range work("matrix products", {.flops = flops_});
    const int size = static_cast<int>(size_);
    for (int i = 0; i < count_; ++i) {
      blas_.multiply({left_.data(), type_, size, size}, {right_.data(), type_, size, size},
                     {product_.data(), CUDA_R_32F, size, size});
    }
  }

  void report_rates(Probe& probe) const {
    // The clock can fall within a few iterations, so only the first two count as the start.
    const std::vector<double> samples = probe.samples_ns();
    const auto count = static_cast<std::ptrdiff_t>(samples.size());
    const double first_ns =
        *std::min_element(samples.begin(), samples.begin() + std::min<std::ptrdiff_t>(2, count));
    const double last_ns = median({samples.end() - (count + 4) / 5, samples.end()});
    const auto flops = static_cast<double>(flops_);
    probe.report(Metric{"first-rate", "rate at the start", flops / first_ns * 1e9, "FLOP/s"});
    probe.report(Metric{"last-rate", "rate at the end", flops / last_ns * 1e9, "FLOP/s"});
  }

  void verify(Probe& probe) const {
    const auto expected = [&](std::size_t i) {
      double sum = 0;
      for (std::size_t k = 0; k < size_; ++k) {
        sum += double{widen(random_bfloat16(kLeftSeed, i / size_ * size_ + k))} *
               widen(random_bfloat16(kRightSeed, k * size_ + i % size_));
      }
      return sum;
    };
    probe.verify(product_, expected, kTolerance, 256);
  }

 private:
  static std::size_t open(Probe& probe) {
    const std::size_t size = probe.parameter("size");
    probe.open_device(float_bytes(2, size, size));  // Two half-size inputs and the product.
    return size;
  }

  DeviceArray<std::uint16_t> random_matrix(Seed seed) const {
    DeviceArray<std::uint16_t> matrix(size_ * size_);
    fill_matrix<<<blocks_for(matrix.size()), kBlockSize>>>(matrix.data(), matrix.size(), seed,
                                                           type_);
    return matrix;
  }

  std::size_t size_;
  int count_;
  std::uint64_t flops_;
  cudaDataType type_;
  DeviceArray<std::uint16_t> left_;
  DeviceArray<std::uint16_t> right_;
  DeviceArray<float> product_;
  Blas blas_;
};

void sustained(Probe& probe) {
  const Products products(probe);
  probe.limit_seconds(probe.parameter<double>("seconds"));
  while (probe.next_iteration()) {
    products.launch();
    check(cudaDeviceSynchronize());
  }
  products.report_rates(probe);
  products.verify(probe);
}

void bursts(Probe& probe) {
  const Products products(probe);
  const std::chrono::milliseconds pause(probe.parameter("pause-ms"));
  probe.limit_seconds(probe.parameter<double>("seconds"));
  while (probe.next_iteration()) {
    products.launch();
    check(cudaDeviceSynchronize());
    probe.end_iteration();
    std::this_thread::sleep_for(pause);  // Keeps the average power under the limit.
  }
  products.report_rates(probe);
  products.verify(probe);
}

}  // namespace

std::vector<EntryPoint> entry_points() {
  return {GPUDIAG_VARIANT(sustained), GPUDIAG_VARIANT(bursts)};
}

}  // namespace gpudiag::probes::throttle
