#include "analysis/attribution/sample_shares.hpp"

#include "analysis/statistics.hpp"
#include "analysis/timeline/intervals.hpp"

namespace gpudiag {
namespace {

// A sighting much longer than the sampling period stands for several looks that saw the same.
constexpr Nanos kLongestLook = 6 * kMillisecond;

}  // namespace

Nanos SampleShares::time_in(const Sighting& seen, const std::vector<Interval>& stretches) const {
  if (exact_ || seen.length() > kLongestLook) return covered(stretches, seen);
  // Only the moment of the look is known. The thread may have moved on right after it.
  return covered(stretches, {seen.start, seen.start + 1}) * seen.length();
}

void SampleShares::add(StackId stack, Nanos time) {
  if (time > 0) times_[stack] = std::min(times_[stack] + time, kMaxTime);
}

void SampleShares::share_out(const Costs& total, std::vector<Costs>& paths) const {
  if (empty()) paths[0] += total;
  double whole = 0;
  for (const auto& [stack, time] : times_) whole += static_cast<double>(time);
  double so_far = 0;
  Costs given;
  for (const auto& [stack, time] : times_) {
    so_far += static_cast<double>(time);
    Costs part;
    // Rounding the running total, and not each part, makes the parts add up.
    for (const CostField field : kCostFields) {
      const std::int64_t due = std::min(total.*field, scaled(total.*field, so_far / whole));
      part.*field = due - given.*field;
    }
    paths[stack] += part;
    given += part;
  }
}

}  // namespace gpudiag
