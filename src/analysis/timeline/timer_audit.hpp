#pragma once

// Compares what the program's timers read with what they set out to measure.

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

struct AuditedSpan {
  const TimedSpan* span = nullptr;
  Nanos actual = 0;          ///< What it would read if synchronized at both ends.
  bool stops_early = false;  ///< Its work was unfinished, and it reads too little.
  const Step* charged =
      nullptr;  ///< A call that made it read too much, by waiting for earlier work.

  Nanos claimed() const { return span->length(); }
};

/// The spans of one timer, in order.
using AuditedTimer = std::vector<AuditedSpan>;

std::vector<AuditedTimer> audit_timers(const Timeline& timeline);

/// Whether a timer that read one of these in place of the other would mislead.
bool differs_notably(Nanos larger, Nanos smaller);

/// Whether enough of its laps have that fault to mislead.
bool commonly_stops_early(const AuditedTimer& timer);
bool commonly_charged(const AuditedTimer& timer);

}  // namespace gpudiag
