#pragma once

#include <string>

#include "report/report.hpp"
#include "reports/text/page.hpp"

namespace gpudiag::reports {

/// Each iteration's time and, on the same scale, what the program's own timer claimed.
void write_iteration_chart(Page& page, const Iterations& iterations);

/// The SM clock over the device's span.
void write_clock_chart(Page& page, const std::vector<ClockPoint>& clocks);

/// A horizontal bar for `part` of `whole`.
Piece bar(double part, double whole, const TextStyle& style);

}  // namespace gpudiag::reports
