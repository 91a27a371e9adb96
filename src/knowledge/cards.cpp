#include "knowledge/cards.hpp"

#include <algorithm>
#include <cmath>

namespace gpudiag {
namespace {

constexpr std::uint32_t kMaxwell = 5;
constexpr std::uint32_t kPascal = 6;
constexpr std::uint32_t kVolta = 7;  // And Turing.
constexpr std::uint32_t kAmpere = 8;
constexpr std::uint32_t kHopper = 9;

constexpr double kPcie3LaneBytesPerSecond = 0.985e9;
constexpr std::uint32_t kNewestPcie = 8;
constexpr std::uint32_t kFullWidth = 16;

/// The P100, the A100 and all of Volta and Turing have half as many as any other since Maxwell.
double fp32_cores_per_sm(const Device& device) {
  const std::uint32_t major = device.compute_major;
  const bool narrow =
      major == kVolta || ((major == kPascal || major == kAmpere) && device.compute_minor == 0);
  return narrow ? 64 : 128;
}

double link_rate(std::uint32_t generation, std::uint32_t lanes) {
  return kPcie3LaneBytesPerSecond * std::exp2(std::min(generation, kNewestPcie) - 3.0) * lanes;
}

}  // namespace

std::optional<double> peak_fp32_flops(const Device& device) {
  if (device.sm_count == 0 || device.max_sm_clock_mhz == 0 || device.compute_major < kMaxwell) {
    return std::nullopt;
  }
  return 2 * fp32_cores_per_sm(device) * device.sm_count * device.max_sm_clock_mhz * 1e6;
}

bool has_tensor_cores(const Device& device) { return device.compute_major >= kVolta; }

bool has_tf32(const Device& device) { return device.compute_major >= kAmpere; }

std::optional<double> reported_link_rate(const Device& device) {
  if (device.pcie_generation == 0 || device.pcie_lanes == 0) return std::nullopt;
  return link_rate(device.pcie_generation, device.pcie_lanes);
}

std::optional<double> usual_link_rate(const Device& device) {
  if (device.compute_major == 0) return std::nullopt;
  if (device.compute_major >= kHopper) return link_rate(5, kFullWidth);
  return link_rate(device.compute_major == kAmpere ? 4 : 3, kFullWidth);
}

}  // namespace gpudiag
