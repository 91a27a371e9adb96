#pragma once

// What-if: runs a stretch of the timeline again on a model of one host and one GPU queue.

#include <functional>

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// How one step is replayed. An edit changes it to take a cause away.
struct StepPlan {
  Nanos think = 0;     ///< Host time before the call.
  Nanos own = 0;       ///< The call's cost, without any waiting.
  Nanos gpu_time = 0;  ///< Of the work that it queues.
  bool blocks = false;

  /// As if the call, and its work, were not there.
  void remove() { *this = {.think = think}; }
};

using Edit = std::function<void(const Step&, StepPlan&)>;

struct ReplayEnd {
  Nanos host = 0;
  Nanos gpu = 0;

  Nanos both() const { return std::max(host, gpu); }
};

/// How long a timed span would take, as traced, if it began on an idle GPU.
ReplayEnd replay_span(const Timeline& timeline, const TimedSpan& span);

/// The share of a phase's untraced steady time that an edit removes. Nothing if the model cannot
/// reproduce the phase as it was traced, as when threads launch independently of each other.
std::optional<double> predict_saving(const Timeline& timeline, const Phase& phase,
                                     const Edit& edit);

}  // namespace gpudiag
