#pragma once

#include "report/report.hpp"
#include "reports/markdown/page.hpp"

namespace gpudiag::reports {

void write_finding(MarkdownPage& page, const Finding& finding, const Report& report);

}  // namespace gpudiag::reports
