#pragma once

#include "analysis/job/job.hpp"

namespace gpudiag {

/// When a timeline was in a collective on the host. Sorted; no two overlap.
std::vector<Interval> host_collective_time(const Job& job, Index timeline);

/// When any work but communication ran.
std::vector<Interval> compute_time(const Timeline& timeline);

/// One rank's trace cannot tell a collective on the host from other host work, but the job's can.
void attribute_gaps_to_collectives(const Job& job, Index index, Timeline& timeline);

}  // namespace gpudiag
