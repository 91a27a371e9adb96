#pragma once

#include "report/report.hpp"
#include "reports/html/markup.hpp"

namespace gpudiag::reports::html {

/// A lane for each rank on one time axis, once for each of the report's views.
Html rank_charts(const Report& report);

}  // namespace gpudiag::reports::html
