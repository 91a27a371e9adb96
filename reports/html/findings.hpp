#pragma once

#include "report/report.hpp"
#include "reports/html/markup.hpp"

namespace gpudiag::reports::html {

/// `timeline_id` names the timeline that holds its evidence, and is empty if the page has none.
Html finding_card(const Report& report, std::size_t index, std::string_view timeline_id);

}  // namespace gpudiag::reports::html
