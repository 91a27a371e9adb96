#include "analysis/card_limits.hpp"

#include <cmath>

#include "analysis/statistics.hpp"
#include "analysis/timeline/transfers.hpp"

namespace gpudiag {
namespace {

// Real copies reach about this share of a memory bus's or a PCIe link's nominal rate.
constexpr double kReachable = 0.85;

// Smaller copies measure latency, or the cache.
constexpr std::uint64_t kLargeTransfer = 4 << 20;
constexpr std::uint64_t kLargeDeviceCopy = 128 << 20;

constexpr double kPcie3LaneBytesPerSecond = 0.985e9;

template <class Predicate>
double fastest(const Timeline& timeline, Predicate counts) {
  double best = 0;
  for (const Work& work : timeline.work) {
    if (counts(*work.op)) best = std::max(best, ratio(work.op->bytes, work.length()) * kSecond);
  }
  return best;
}

double link_bandwidth(std::uint32_t generation, std::uint32_t lanes) {
  return kReachable * kPcie3LaneBytesPerSecond * std::exp2(std::min(generation, 8U) - 3.0) * lanes;
}

}  // namespace

std::optional<double> peak_fp32_flops(const Device& device) {
  if (device.sm_count == 0 || device.max_sm_clock_mhz == 0 || device.compute_major == 0)
    return std::nullopt;
  const bool narrow =
      device.compute_major == 7 || (device.compute_major == 8 && device.compute_minor == 0);
  const double cores_per_sm = narrow ? 64 : 128;
  return 2 * cores_per_sm * device.sm_count * device.max_sm_clock_mhz * 1e6;
}

std::optional<Bandwidth> copy_bandwidth(const Timeline& timeline) {
  const double measured =
      2 * fastest(timeline, [](const OpShape& op) {
        return op.direction == CopyDirection::OnDevice && op.bytes >= kLargeDeviceCopy;
      });
  if (measured > 0) return Bandwidth{measured, "of a plain copy in this trace"};
  const auto nominal = static_cast<double>(timeline.device.memory_bytes_per_second);
  if (nominal > 0) return Bandwidth{kReachable * nominal, "that this card's memory bus allows"};
  return std::nullopt;
}

std::optional<Bandwidth> pinned_bandwidth(const Timeline& timeline) {
  const double measured = fastest(timeline, [](const OpShape& op) {
    return crosses_bus(op) && op.host_memory == HostMemory::Pinned && op.bytes >= kLargeTransfer;
  });
  if (measured > 0) return Bandwidth{measured, "of a pinned copy in this trace"};
  const Device& device = timeline.device;
  if (device.pcie_generation > 0 && device.pcie_lanes > 0) {
    return Bandwidth{link_bandwidth(device.pcie_generation, device.pcie_lanes),
                     "that this card's PCIe link allows"};
  }
  if (device.compute_major == 0) return std::nullopt;
  const std::uint32_t generation = std::clamp(device.compute_major, 7U, 9U) - 4;
  return Bandwidth{link_bandwidth(generation, 16), "that is usual for a card of this generation"};
}

}  // namespace gpudiag
