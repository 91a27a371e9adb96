#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// A timeline's real calls, thread by thread.
class ThreadSteps {
 public:
  explicit ThreadSteps(const Timeline& timeline) : timeline_(timeline) {
    for (const Step& step : timeline.steps) {
      if (!step.inferred) by_thread_[step.call->thread].push_back(timeline.index_of(step));
    }
  }

  const auto& by_thread() const { return by_thread_; }

  /// A thread's steps that start at or after `time`.
  std::span<const Index> from(ThreadId thread, Nanos time) const {
    const auto found = by_thread_.find(thread);
    if (found == by_thread_.end()) return {};
    const auto start_of = [&](Index step) { return timeline_.steps[step].start; };
    return {std::ranges::lower_bound(found->second, time, {}, start_of), found->second.end()};
  }

  /// As Member::step, for a collective that ends at `time`.
  Index resumed_at(ThreadId thread, Nanos time) const {
    if (by_thread_.contains(thread)) {
      const std::span<const Index> later = from(thread, time);
      return later.empty() ? kNoIndex : later.front();
    }
    const Index step = timeline_.step_at(time);
    return step < timeline_.steps.size() ? step : kNoIndex;
  }

 private:
  const Timeline& timeline_;
  std::map<ThreadId, std::vector<Index>> by_thread_;
};

}  // namespace gpudiag
