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

/// Adds to sorted intervals one that starts at or after their last, joining the two if they touch.
inline void append(std::vector<Interval>& intervals, Interval more) {
  if (more.length() <= 0) return;
  if (intervals.empty() || more.start > intervals.back().end) {
    intervals.push_back(more);
  } else {
    intervals.back().end = std::max(intervals.back().end, more.end);
  }
}

// These take and give sorted intervals that do not overlap each other.

inline Nanos total_length(const std::vector<Interval>& intervals) {
  return covered(intervals, {0, kMaxTime});
}

inline std::vector<Interval> within(const std::vector<Interval>& intervals, Interval window) {
  std::vector<Interval> parts;
  for (const Interval& each : overlapping(intervals, window)) {
    append(parts, {std::max(each.start, window.start), std::min(each.end, window.end)});
  }
  return parts;
}

inline std::vector<Interval> without(const std::vector<Interval>& intervals,
                                     const std::vector<Interval>& taken) {
  std::vector<Interval> parts;
  for (Interval rest : intervals) {
    for (const Interval& hole : overlapping(taken, rest)) {
      append(parts, {rest.start, hole.start});
      rest.start = hole.end;
    }
    append(parts, rest);
  }
  return parts;
}

inline std::vector<Interval> united(std::vector<Interval> some, const std::vector<Interval>& more) {
  some.insert(some.end(), more.begin(), more.end());
  return merged(std::move(some));
}

}  // namespace gpudiag
