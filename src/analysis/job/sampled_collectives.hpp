#pragma once

#include "analysis/job/lanes.hpp"

namespace gpudiag {

/// The collectives that show only in sampled Python stacks: barriers, and those of CPU tensors.
/// `processes` has a timeline for each process. What `lanes` already holds is left out.
std::vector<Collective> sampled_collectives(const Timelines& timelines,
                                            const std::vector<Index>& processes,
                                            const std::vector<Lane>& lanes);

}  // namespace gpudiag
