#pragma once

#include "analysis/attribution/phase_facts.hpp"
#include "report/candidate.hpp"

namespace gpudiag {

/// What a reader should take away from a run's ranked findings. `main` is its busiest device, and
/// `complete` is false if the recording lost anything or a rule was turned off.
std::string verdict_of(const std::vector<Candidate>& ranked, const PhaseFacts& main,
                       const std::vector<TimerReport>& timers, bool complete);

}  // namespace gpudiag
