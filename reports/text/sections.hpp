#pragma once

// The parts of a text report. Each writes nothing when it has nothing to say.

#include "report/report.hpp"
#include "reports/text/page.hpp"
#include "reports/text/wording.hpp"

namespace gpudiag::reports {

void write_finding(Page& page, const Finding& finding, const Report& report);
void write_timers(Page& page, const Report& report);
void write_warmup(Page& page, const Report& report);
/// The clock chart of the first device that throttled.
void write_throttling(Page& page, const Report& report);
void write_summary(Page& page, const Report& report);
void write_device_table(Page& page, const Report& report);
void write_not_checked(Page& page, const Report& report);
void write_health(Page& page, const Report& report);

/// Everything that follows the verdict.
void write_report_body(Page& page, const Report& report);

}  // namespace gpudiag::reports
