#include "cli/run_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/names.hpp"

namespace gpudiag::cli {
namespace {

void refuse_live_flags(const RunOptions& options) {
  const auto refuse_if = [](bool given, std::string_view flag) {
    if (!given) return;
    throw InputError(fmt::format("{} needs a live run, and --recorded runs nothing", flag));
  };
  refuse_if(!options.parameters.empty(), "--param");
  refuse_if(options.probe.iterations.has_value(), "--iterations");
  refuse_if(options.small, "--small");
  refuse_if(options.probe.counters, "--counters");
  refuse_if(options.probe.device.has_value(), "--device");
  refuse_if(options.save_recordings.has_value(), "--save-recordings");
}

void add_scenario(std::vector<ScenarioRun>& runs, const probes::Scenario& scenario,
                  const RunOptions& options) {
  if (std::ranges::find(runs, &scenario, &ScenarioRun::scenario) != runs.end()) return;
  runs.push_back({&scenario, options.recorded});
  if (!options.small) return;
  for (const probes::Parameter& parameter : scenario.parameters) {
    runs.back().parameters[std::string(parameter.name)] = parameter.small_value;
  }
}

/// Sets it in each scenario that has it.
void set_parameter(std::vector<ScenarioRun>& runs, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    throw InputError(fmt::format("--param needs KEY=VALUE, not '{}'", assignment));
  }
  const std::string key(assignment.substr(0, equals));
  Names known;
  for (ScenarioRun& run : runs) {
    for (const probes::Parameter& parameter : run.scenario->parameters) {
      if (std::ranges::find(known, parameter.name) == known.end()) {
        known.emplace_back(parameter.name);
      }
      if (parameter.name != key) continue;
      run.parameters[key] =
          parse_integer(fmt::format("the parameter '{}' of {}", key, run.scenario->name),
                        assignment.substr(equals + 1), parameter.minimum, parameter.maximum);
    }
  }
  if (std::ranges::find(known, key) == known.end()) throw unknown_name("parameter", key, known);
}

}  // namespace

std::vector<ScenarioRun> plan_runs(const RunOptions& options) {
  if (options.scenarios.empty()) {
    throw InputError("name a scenario, or all; `gpudiag list` shows them");
  }
  if (options.recorded) refuse_live_flags(options);
  std::vector<ScenarioRun> runs;
  for (const std::string& name : options.scenarios) {
    if (name == "all") {
      for (const probes::Scenario& each : probes::scenarios()) add_scenario(runs, each, options);
    } else if (const probes::Scenario* scenario = probes::find_scenario(name)) {
      add_scenario(runs, *scenario, options);
    } else {
      Names names = scenario_names();
      names.emplace_back("all");
      throw unknown_name("scenario", name, names);
    }
  }
  for (const std::string& assignment : options.parameters) set_parameter(runs, assignment);
  return runs;
}

}  // namespace gpudiag::cli
