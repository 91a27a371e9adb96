#pragma once

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// Sorted, with those that overlap joined.
inline std::vector<Interval> merged(std::vector<Interval> intervals) {
  std::ranges::sort(intervals, {}, &Interval::start);
  std::vector<Interval> result;
  for (const Interval& interval : intervals) {
    if (result.empty() || interval.start > result.back().end) {
      result.push_back(interval);
    } else {
      result.back().end = std::max(result.back().end, interval.end);
    }
  }
  return result;
}

/// Of sorted intervals that do not overlap each other, those that reach into `window`.
template <class Row>
std::span<const Row> overlapping(const std::vector<Row>& rows, Interval window) {
  const auto first =
      std::ranges::partition_point(rows, [&](const Row& row) { return row.end <= window.start; });
  const auto last = std::partition_point(first, rows.end(),
                                         [&](const Row& row) { return row.start < window.end; });
  return {first, last};
}

template <class Row>
Nanos covered(const std::vector<Row>& rows, Interval window) {
  Nanos total = 0;
  for (const Row& row : overlapping(rows, window)) total += row.overlap(window);
  return total;
}

}  // namespace gpudiag
