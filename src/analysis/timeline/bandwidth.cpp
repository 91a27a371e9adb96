#include "analysis/timeline/bandwidth.hpp"

#include "analysis/statistics.hpp"
#include "analysis/timeline/transfers.hpp"
#include "knowledge/cards.hpp"

namespace gpudiag {
namespace {

// Real copies reach about this share of a memory bus's or a PCIe link's nominal rate.
constexpr double kReachable = 0.85;

// Smaller copies measure latency, or the cache.
constexpr std::uint64_t kLargeTransfer = 4 << 20;
constexpr std::uint64_t kLargeDeviceCopy = 128 << 20;

template <class Predicate>
double fastest(const Timeline& timeline, Predicate counts) {
  double best = 0;
  for (const Work& work : timeline.work) {
    if (counts(*work.op)) best = std::max(best, ratio(work.op->bytes, work.length()) * kSecond);
  }
  return best;
}

/// An idle card narrows its link, and some report one lane at all times. A copy that was faster
/// than the link shows that the report was wrong.
std::optional<double> credible_link_rate(const Timeline& timeline) {
  const std::optional<double> reported = reported_link_rate(timeline.device);
  const double seen = fastest(
      timeline, [](const OpShape& op) { return crosses_bus(op) && !is_small_transfer(op); });
  return reported && seen <= *reported ? reported : std::nullopt;
}

}  // namespace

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
  if (const auto link = credible_link_rate(timeline)) {
    return Bandwidth{kReachable * *link, "that this card's PCIe link allows"};
  }
  if (const auto link = usual_link_rate(timeline.device)) {
    return Bandwidth{kReachable * *link, "that is usual for a card of this generation"};
  }
  return std::nullopt;
}

}  // namespace gpudiag
