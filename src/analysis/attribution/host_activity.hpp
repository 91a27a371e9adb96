#pragma once

#include <functional>

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// The share of a stretch in which a thread was running rather than asleep or blocked, if the
/// trace has samples of its CPU time close enough on both sides.
std::optional<double> cpu_share(const Timeline& timeline, ThreadId thread, Interval stretch);

/// The stacks at which the launching threads were seen during a stretch.
std::vector<StackId> stacks_during(const Timeline& timeline, Interval stretch);

/// How many of the stacks pass a test. A long stretch has many equal ones, which are tested once.
std::int64_t count_stacks(std::vector<StackId> stacks, const std::function<bool(StackId)>& test);

/// The longest stretch without a call in the gap that `work` ends, whole, and the step after it.
std::pair<Interval, Index> longest_silence(const Timeline& timeline, const Work& work);

}  // namespace gpudiag
