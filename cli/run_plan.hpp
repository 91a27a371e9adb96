#pragma once

#include <vector>

#include "cli/commands.hpp"
#include "scenarios/scenario_run.hpp"

namespace gpudiag::cli {

/// The scenarios that the options name, each with its parameters and no variant run yet.
/// Throws InputError for an unknown name, a bad value, or a flag that a recording cannot honour.
std::vector<ScenarioRun> plan_runs(const RunOptions& options);

}  // namespace gpudiag::cli
