#pragma once

// The timeline on the page: a still picture, and the data from which the script draws a live one.

#include "reports/html/markup.hpp"
#include "reports/html/views.hpp"

namespace gpudiag::reports::html {

struct TimelinePanel {
  std::string id;  ///< The element's id, unique on the page.
  Html tab;        ///< Tells it from the other panels of its group.
  const Diagnosis* diagnosis = nullptr;
  std::size_t device = 0;
  std::vector<View> views;
  bool still = false;  ///< Also shown in print and without the script.
  bool with_functions = true;
};

/// Panels that the reader switches between. Their data takes about `most_bytes` at most.
Html timeline_group(const std::vector<TimelinePanel>& panels, std::size_t most_bytes);

}  // namespace gpudiag::reports::html
