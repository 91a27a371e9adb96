#pragma once

// The two kinds of page.

#include <span>

#include "reports/html/markup.hpp"
#include "scenarios/scenario_run.hpp"

namespace gpudiag::reports::html {

/// All the timelines of a page share this, which leaves room for the rest within 5 MB.
constexpr std::size_t kTimelineBytes = 3'000'000;

struct WebPage {
  std::string title;
  Html links;  ///< For the bar at the top.
  Html body;
};

/// The report on a user's trace.
WebPage report_page(const Diagnosis& diagnosis);

/// One lesson, or a course of several.
WebPage lessons_page(std::span<const ScenarioRun> runs);

}  // namespace gpudiag::reports::html
