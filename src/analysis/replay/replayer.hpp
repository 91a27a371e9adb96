#pragma once

// Replays one timeline's steps in order, with a lane for each thread and each stream.

#include <array>
#include <map>

#include "analysis/replay/replay.hpp"

namespace gpudiag {

class Replayer {
 public:
  /// The replay's clock starts at the traced time `start`.
  Replayer(const Timeline& timeline, IndexRange steps, Nanos start, Edit edit);

  /// How much later than in the trace a step's call begins, and its work ends.
  struct Lateness {
    std::optional<Nanos> host;
    std::optional<Nanos> gpu;
  };

  Index next() const { return next_; }
  bool done() const { return next_ == steps_.last; }

  /// Of the next step, were it to wait for no other rank. For the host, that is as its thread goes
  /// quiet before the call.
  Lateness lateness();

  /// Replays the next step. Other ranks can impose its lateness.
  void advance(const Lateness& imposed = {});

  /// Replays the rest. `end` is where the host's traced time stops.
  ReplayEnd finish(Nanos end);

 private:
  /// When a lane's latest entry ended.
  struct Moment {
    Nanos traced = 0;
    Nanos replayed = 0;
  };
  struct Outcome {
    StepPlan plan;
    Nanos traced_gpu_time = 0;
    Nanos call_end = 0;
    Nanos work_end = 0;  ///< For removed work, when it could have begun.
  };
  enum Resource : std::uint8_t { kSms, kUploads, kDownloads, kResources };

  Moment own_turn(const Step& step) const;
  Moment cue_of(const Step& step) const;
  Nanos traced_turn(const Step& launch) const;
  Nanos replayed_turn(const Step& launch, const StepPlan& plan) const;
  Nanos end_of_wait(const Step& step) const;
  Nanos end_of(Index launch) const;
  Outcome play(const Step& step, const Lateness& imposed) const;
  void use_resources(const Step& launch, const Outcome& outcome);

  const Timeline& timeline_;
  IndexRange steps_;
  Nanos start_;
  Edit edit_;
  Index next_;
  std::map<ThreadId, Moment> threads_;
  std::map<std::uint32_t, Moment> streams_;
  std::vector<Nanos> work_ends_;  ///< For each step.
  Nanos gpu_end_;
  std::array<Nanos, kResources> demand_{};  ///< However well lanes overlap, each takes this long.
};

/// Takes out what the recording tool added, before `cure` if there is one.
Edit without_tracer(const Timeline& timeline, Edit cure = {});

/// Where the replay of a phase begins.
Nanos replay_start(const Timeline& timeline, const Phase& phase);

/// The saving, from a replay as traced, one without the tracer, and one without the cause too.
std::optional<double> saving_of(const Phase& phase, Nanos traced, Nanos before, Nanos after);

}  // namespace gpudiag
