#include "capture/bursts.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gpudiag::capture {
namespace {

constexpr std::uint64_t kBurstsPerFile = 128;
constexpr Nanos kShortestBurst = kSecond;
// The last fifth of a run, whenever that ends, then holds a burst.
constexpr Nanos kRunOverLongestPause = 4;

// A node's record costs the GPU about a quarter of a microsecond, so this rate costs 5%.
constexpr double kAffordableNodesPerSecond = 200'000;
// Beyond that rate. Enough for any benchmark of a second or two to be recorded whole.
constexpr double kMostExcessNodes = 1'000'000;
// Between the starts of two bursts. One that costs half of its time then adds under 2% to the run.
constexpr std::uint64_t kLeastSecondsForGraphs = 32;
constexpr std::uint64_t kLeastSecondsForSize = 2;
// Other work for this long, and no graph, means that the program has moved on.
constexpr Nanos kGraphsAreOver = 250 * kMillisecond;

}  // namespace

void Bursts::count_graph_nodes(std::uint64_t nodes, Nanos time) {
  if (time < start_) return;
  const double seconds = static_cast<double>(time - std::exchange(counted_at_, time)) / kSecond;
  if (cause_) return;
  excess_nodes_ = std::max(
      0.0, excess_nodes_ + static_cast<double>(nodes) - kAffordableNodesPerSecond * seconds);
}

void Bursts::pause_if_due(std::uint64_t size, Moment moment) {
  if (cause_ || moment.time < start_) return;
  if (has_paused() && moment.time - gaps_.back().to.time < kShortestBurst) return;
  const bool costly = excess_nodes_ > kMostExcessNodes;
  if (!costly && size < pause_at_size_) return;
  cause_ = costly ? PauseCause::GraphCost : PauseCause::Size;
  excess_nodes_ = std::min(excess_nodes_, kMostExcessNodes);
  // Bursts begin at round times, so that the ranks of a job record the same steps.
  const auto seconds =
      static_cast<std::uint64_t>((moment.time - start_) / kRunOverLongestPause / kSecond);
  const std::uint64_t least = costly ? kLeastSecondsForGraphs : kLeastSecondsForSize;
  const Nanos grid = static_cast<Nanos>(std::max(least, std::bit_floor(seconds))) * kSecond;
  resume_at_ = moment.time + grid - moment.wall_time % grid;
  gaps_.push_back({moment});
}

bool Bursts::is_due_to_resume(Nanos time, LatestLaunches launches) const {
  const bool moved_on = launches.other - launches.graph > kGraphsAreOver;
  return cause_ && (time >= resume_at_ || (cause_ == PauseCause::GraphCost && moved_on));
}

Pause Bursts::resume(std::uint64_t size, Moment moment) {
  cause_.reset();
  gaps_.back().to = moment;
  if (size >= pause_at_size_) pause_at_size_ = size + max_bytes_ / kBurstsPerFile;
  return {gaps_.back().from.time, moment.time};
}

bool Bursts::keeps_time(Nanos time) const {
  return std::ranges::none_of(
      gaps_, [&](const Gap& gap) { return time >= gap.from.time && time < gap.to.time; });
}

bool Bursts::keeps_correlation(std::uint64_t correlation) const {
  return std::ranges::none_of(gaps_, [&](const Gap& gap) {
    return correlation > gap.from.correlation && correlation <= gap.to.correlation;
  });
}

}  // namespace gpudiag::capture
