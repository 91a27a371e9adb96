#pragma once

#include "reports/markdown/page.hpp"
#include "report/report.hpp"

namespace gpudiag::reports {

void write_finding(MarkdownPage& page, const Finding& finding, const Report& report);

}  // namespace gpudiag::reports
