#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "reports/scenario_run.hpp"
#include "rules/diagnose.hpp"

namespace gpudiag::reports {

/// An output format. `run`, `trace` and `analyze` offer each one as `--NAME FILE`.
struct Renderer {
  std::string_view name;
  std::string_view help;
  std::function<std::string(const Diagnosis&)> render_diagnosis;
  std::function<std::string(std::span<const ScenarioRun>)> render_scenarios;
  /// For a format that says what passed: the renderer that agrees with --fail-on.
  Renderer (*with_gate)(std::optional<Severity> level) = nullptr;
  /// Keep, for a format that reads the recording's calls and ops rather than the timelines.
  RawRows rows = RawRows::Drop;
};

std::span<const Renderer> renderers();

std::string_view tool_version();

}  // namespace gpudiag::reports
