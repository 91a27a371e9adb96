#pragma once

// Compares the time between two CUDA events with the work launched between their records.

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

struct EventLap {
  const EventSpan* span = nullptr;
  Nanos actual = 0;  ///< What it would read in the stream of its work.
  /// The longest launch that the events did not wait for, if they timed next to nothing else.
  const Step* missed = nullptr;
  bool judged = true;  ///< False where the events' stream is not known.

  Nanos claimed() const { return span->length(); }
};

/// The laps between two lines of the user's that record events, in order.
struct EventTimer {
  StackId open = 0;
  StackId close = 0;
  std::vector<EventLap> laps;
};

/// Leaves out the events that libraries use for their own tuning and benchmarks.
std::vector<EventTimer> audit_event_timers(const Timeline& timeline);

}  // namespace gpudiag
