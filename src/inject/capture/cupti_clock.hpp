#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>

#include "trace/records.hpp"

namespace gpudiag::capture {

/// Converts CUPTI's own timestamps, where it refuses to use the trace's clock, as on WSL 2. The two
/// clocks drift apart, so the offset is that of the readings around each timestamp.
class CuptiClock {
 public:
  void add_reading(Nanos cupti_time, Nanos trace_time) {
    // A clock that was set back makes the earlier readings ambiguous.
    if (!readings_.empty() && cupti_time <= readings_.back().time) readings_.clear();
    if (readings_.size() == kMostReadings) readings_.pop_front();
    readings_.push_back({cupti_time, trace_time - cupti_time});
  }

  /// Unchanged if there is no reading.
  Nanos to_trace_time(Nanos time) const {
    if (readings_.empty()) return time;
    const auto after = std::ranges::upper_bound(readings_, time, {}, &Reading::time);
    if (after == readings_.begin()) return time + after->offset;
    const Reading& before = after[-1];
    if (after == readings_.end()) return time + before.offset;
    const double along =
        static_cast<double>(time - before.time) / static_cast<double>(after->time - before.time);
    return time + before.offset +
           static_cast<Nanos>(along * static_cast<double>(after->offset - before.offset));
  }

 private:
  // Minutes of them; CUPTI hands a record over within seconds of its end.
  static constexpr std::size_t kMostReadings = 4096;

  struct Reading {
    Nanos time = 0;
    Nanos offset = 0;
  };
  std::deque<Reading> readings_;
};

}  // namespace gpudiag::capture
