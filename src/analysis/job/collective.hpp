#pragma once

#include <memory>
#include <vector>

#include "analysis/timeline/timeline.hpp"
#include "knowledge/collectives.hpp"

namespace gpudiag {

using Timelines = std::vector<std::shared_ptr<const Timeline>>;

/// One rank's part in a collective, on that rank's clock.
struct Member : Interval {
  Index timeline = 0;
  Index work = kNoIndex;  ///< Its communication kernel; none for a collective on the host.
  /// On the host: the thread that is held up, and that thread's first step afterwards. For a thread
  /// that makes no CUDA calls it is the first step of any thread. There may be none.
  ThreadId thread = 0;
  Index step = kNoIndex;

  bool on_host() const { return work == kNoIndex; }
};

/// One operation that several ranks took part in. Ranks that were not recorded then are missing.
struct Collective {
  CollectiveOp op = CollectiveOp::Unknown;
  std::vector<Member> members;  ///< At least two, by timeline.

  /// The member that took the least time. The others are taken to have waited for it.
  const Member& shortest() const { return *std::ranges::min_element(members, {}, &Member::length); }
};

}  // namespace gpudiag
