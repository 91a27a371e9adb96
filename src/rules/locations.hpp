#pragma once

#include <map>

#include "analysis/timeline/timeline.hpp"
#include "report/locate.hpp"

namespace gpudiag {

/// Finds the user's line that accounts for the most of something. Only some calls carry a stack,
/// so this is a poll and not a count.
class LineVotes {
 public:
  explicit LineVotes(const Timeline& timeline) : timeline_(timeline) {}

  void add(const Step& step, Nanos weight = 1);
  void add(const Work& work, Nanos weight = 1);
  /// The lines at which the host was seen during a stretch share the weight.
  void add_sampled(Interval stretch, Nanos weight);

  std::optional<Location> winner() const;

 private:
  const Timeline& timeline_;
  std::map<StackId, Nanos> votes_;
};

/// The line that launches a kernel, from any of its launches that carries a stack.
std::optional<Location> launch_line(const Timeline& timeline, const Work& work);

}  // namespace gpudiag
