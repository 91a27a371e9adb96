#include "rules/work/strided_access_counters.hpp"

#include "analysis/statistics.hpp"

namespace gpudiag::checks {
namespace {

// A warp asks for 32 floats with a plain load, and for four times that with a vectorised one.
constexpr double kPlainRequestBytes = 128;
constexpr double kWidestRequestBytes = 512;

// Copying every other float wastes a quarter of the sectors.
constexpr double kStridedWaste = 0.2;
constexpr double kNegligibleWaste = 0.05;

// One kernel and shape can run on different layouts, which then shows in its length. Counting adds
// a little time, and the replays leave the caches cold.
constexpr double kMostLengthRatio = 2;
constexpr Nanos kCountingCost = 5 * kMicrosecond;

/// A coalesced request needs at most one sector more than its bytes fill, when it is misaligned or
/// a broadcast. `request_bytes` stands in where the bytes were not counted.
double sectors_beyond(const Traffic& traffic, double request_bytes) {
  const double bytes = traffic.bytes > 0 ? traffic.bytes : traffic.requests * request_bytes;
  return std::max(0.0, traffic.sectors - bytes / kSectorBytes - traffic.requests);
}

double share_beyond(const KernelCounters& counters, double request_bytes) {
  const Traffic loads = loads_of(counters);
  const Traffic stores = stores_of(counters);
  return ratio(sectors_beyond(loads, request_bytes) + sectors_beyond(stores, request_bytes),
               loads.sectors + stores.sectors);
}

Traffic traffic_of(std::string_view noun, std::uint64_t requests, std::uint64_t sectors,
                   std::uint64_t bytes) {
  Traffic traffic{noun, static_cast<double>(requests), static_cast<double>(sectors),
                  static_cast<double>(bytes)};
  // The bytes come from another replay, so more than the sectors hold is no evidence.
  if (traffic.bytes > traffic.sectors * kSectorBytes) traffic.bytes = 0;
  return traffic;
}

}  // namespace

double Traffic::wasted_sectors() const { return sectors_beyond(*this, kWidestRequestBytes); }

double Traffic::most_bytes() const {
  return bytes > 0 ? bytes : std::min(requests * kWidestRequestBytes, sectors * kSectorBytes);
}

Traffic loads_of(const KernelCounters& counters) {
  return traffic_of("load", counters.load_requests, counters.load_sectors, counters.load_bytes);
}

Traffic stores_of(const KernelCounters& counters) {
  return traffic_of("store", counters.store_requests, counters.store_sectors, counters.store_bytes);
}

Traffic worse_traffic(const KernelCounters& counters) {
  const Traffic loads = loads_of(counters);
  const Traffic stores = stores_of(counters);
  return stores.wasted_sectors() > loads.wasted_sectors() ? stores : loads;
}

double wasted_share(const KernelCounters& counters) {
  return share_beyond(counters, kWidestRequestBytes);
}

Access access_of(const KernelCounters& counters) {
  // Textures and bulk copies take another path, which these counters do not see.
  if (counters.load_requests == 0 && counters.store_requests == 0) return Access::Unclear;
  if (wasted_share(counters) >= kStridedWaste) return Access::Strided;
  return share_beyond(counters, kPlainRequestBytes) <= kNegligibleWaste ? Access::Coalesced
                                                                        : Access::Unclear;
}

CountedLaunches::CountedLaunches(const Trace& trace) {
  for (const KernelCounters& row : trace.kernel_counters) by_name_.emplace(row.name, &row);
}

const KernelCounters* CountedLaunches::find(const Work& work) const {
  if (!work.is_kernel()) return nullptr;
  const KernelCounters* nearest = nullptr;
  double least = kMostLengthRatio;
  for (auto [entry, end] = by_name_.equal_range(work.op->name); entry != end; ++entry) {
    const KernelCounters& row = *entry->second;
    const double apart = ratio(std::max(row.counted_time, work.length()) + kCountingCost,
                               std::min(row.counted_time, work.length()) + kCountingCost);
    if (row.blocks == work.op->blocks && row.threads_per_block == work.op->threads_per_block &&
        apart <= least) {
      nearest = &row;
      least = apart;
    }
  }
  return nearest;
}

bool CountedLaunches::settles(const Work& work) const {
  const KernelCounters* counters = find(work);
  return counters != nullptr && access_of(*counters) != Access::Unclear;
}

}  // namespace gpudiag::checks
