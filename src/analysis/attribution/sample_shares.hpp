#pragma once

// Shares out an exactly known cost among the stacks that samples saw while it arose.

#include <map>

#include "analysis/attribution/costs.hpp"
#include "analysis/attribution/sightings.hpp"

namespace gpudiag {

/// Whether a profiler recorded each change of the stack, rather than looking now and then.
inline bool has_exact_samples(const Trace& trace) {
  return trace.format == Format::Pytorch || trace.format == Format::Jax;
}

class SampleShares {
 public:
  explicit SampleShares(const Trace& trace) : exact_(has_exact_samples(trace)) {}

  /// How much of a sighting's time speaks for `stretches`, which are sorted and do not overlap.
  Nanos time_in(const Sighting& seen, const std::vector<Interval>& stretches) const;

  void add(StackId stack, Nanos time);
  bool empty() const { return times_.empty(); }

  /// Adds all of `total` to `paths`, which has an entry for each stack. Without samples it goes to
  /// stack 0.
  void share_out(const Costs& total, std::vector<Costs>& paths) const;

 private:
  bool exact_;
  std::map<StackId, Nanos> times_;
};

}  // namespace gpudiag
