#pragma once

#include "analysis/job/clocks.hpp"
#include "analysis/job/lanes.hpp"

namespace gpudiag {

/// Finds the lanes that belong to one group of ranks, and joins their entries into collectives.
/// Links the clocks of the timelines that it matches.
std::vector<Collective> match_lanes(const Timelines& timelines, std::vector<Lane> lanes,
                                    Clocks& clocks);

}  // namespace gpudiag
