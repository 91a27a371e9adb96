#pragma once

// Samples of the host's threads, each with the time that it stands for.

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// From a sample until the thread's next.
struct Sighting : Interval {
  StackId stack = 0;
  RunState state = RunState::Unknown;
  bool collecting = false;

  bool is_runnable() const {
    return state == RunState::Running || state == RunState::WaitingForCore;
  }
};

struct SampledThread {
  std::uint32_t process = 0;  ///< As in ThreadSample.
  ThreadId id = 0;
  bool launches = false;            ///< On the timeline's device. Any other is a worker.
  std::vector<Sighting> sightings;  ///< By start.
};

/// The threads of the timeline's process and of its workers, as far as they were seen in `window`.
std::vector<SampledThread> sampled_threads(const Timeline& timeline, Interval window);

}  // namespace gpudiag
