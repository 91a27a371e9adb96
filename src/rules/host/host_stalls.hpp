#pragma once

// What input-starvation and host-bound have in common: long stretches without a CUDA call.

#include "rules/rule.hpp"

namespace gpudiag::checks {

struct HostStalls {
  std::vector<const Work*> gaps;  ///< The work that ends each.
  Nanos typical = 0;              ///< The stretch on the host, by the median of their time.
  std::int64_t long_ones = 0;     ///< Those that are not far shorter than that.
  std::optional<double> cpu_share;
  std::optional<Location> line;
  bool line_was_sampled = false;  ///< Otherwise it is that of the first call after the stretch.
  bool seen_in_loader = false;
  std::string range;  ///< The operator or annotation around most of the stretches, if there is one.

  /// A sentence on whether the thread was computing or blocked, or nothing if that is unknown.
  std::string activity() const;
  bool blocked() const;
};

HostStalls find_stalls(const Context& context, IdleCause cause);

/// Takes out the host time that led to the stalls' gaps.
Edit without_stalls(const Context& context, const HostStalls& stalls);

}  // namespace gpudiag::checks
