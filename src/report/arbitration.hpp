#pragma once

#include "analysis/job/job.hpp"
#include "report/candidate.hpp"

namespace gpudiag {

/// Gives each claimed nanosecond to one finding, drops those that are left with little, joins those
/// that several devices share, and ranks the rest: by severity, then by what is at stake.
std::vector<Candidate> arbitrate(const Job& job, std::vector<Candidate> candidates);

}  // namespace gpudiag
