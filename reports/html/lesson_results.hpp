#pragma once

// The parts of a lesson that depend on how the run went. A lesson's own sentences hold on any card.

#include "reports/html/markup.hpp"
#include "scenarios/scenario_run.hpp"

namespace gpudiag::reports::html {

/// What the problems did, after a notice of wherever the run departs from the lesson.
Html observations_of(const ScenarioRun& run);

/// Each problem against its cures.
Html gains_of(const ScenarioRun& run);

bool is_problem(const VariantRun& each);
bool is_meant_to_show(const VariantRun& each, std::string_view rule);
std::vector<const VariantRun*> problems_of(const ScenarioRun& run);
std::vector<const VariantRun*> cures_of(const ScenarioRun& run, const VariantRun& problem);

/// Its role and name; and the same with its summary.
Html tag_of(const VariantRun& each);
Html heading_of(const VariantRun& each);

/// Figures in `content` come from this variant's report.
Html from_report(const ScenarioRun& run, const VariantRun& each, const Html& content);

}  // namespace gpudiag::reports::html
