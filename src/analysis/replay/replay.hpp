#pragma once

// What-if: runs a stretch of a job again on its dependency graph, with a cause taken away.

#include <functional>

#include "analysis/job/job.hpp"

namespace gpudiag {

/// How one step is replayed. An edit changes it to take a cause away.
struct StepPlan {
  Nanos think = 0;     ///< Host time before the call.
  Nanos own = 0;       ///< The call's cost, without any waiting.
  Nanos gpu_time = 0;  ///< Of the work that it queues.
  bool blocks = false;
  bool follows_default_stream = true;  ///< False as if every stream were non-blocking.

  /// As if the call, and its work, were not there.
  void remove() { *this = {.think = think}; }
};

using Edit = std::function<void(const Step&, StepPlan&)>;

/// The edit under which each piece of work takes `share_left` of its time, inside graphs too.
Edit shorten_work(const Timeline& timeline, std::function<double(const Work&)> share_left);

struct ReplayEnd {
  Nanos host = 0;
  Nanos gpu = 0;

  Nanos both() const { return std::max(host, gpu); }
};

/// How long a timed span would take, as traced, if it began on an idle GPU.
ReplayEnd replay_span(const Timeline& timeline, const TimedSpan& span);

/// The share of a phase's untraced steady time that an edit removes, if every rank gets the same
/// cure. Nothing if the replay cannot reproduce the phase as it was traced.
std::optional<double> predict_saving(const Timeline& timeline, const Phase& phase,
                                     const Edit& edit);

/// How a job's collectives are replayed.
struct JobEdit {
  std::vector<Index> never_last;  ///< Timelines that no other has to wait for.
  double transfer_left = 1;       ///< Of the time that a collective takes once all have joined it.
};

/// The same for one timeline's steady state, with all the ranks replayed together.
std::optional<double> predict_saving(const Job& job, Index timeline, const JobEdit& edit);

}  // namespace gpudiag
