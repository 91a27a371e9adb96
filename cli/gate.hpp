#pragma once

// --fail-on.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.hpp"

namespace gpudiag::cli {

/// Why the report fails a gate at `level`; empty if it passes. A trace that is incomplete or has
/// no GPU work fails, because its silence proves nothing.
std::vector<std::string> gate_failures(const Report& report, Severity level);

/// Prints each failure on standard error, after `subject`. True if there is no gate or it passes.
bool passes_gate(const Report& report, std::optional<Severity> level,
                 std::string_view subject = {});

}  // namespace gpudiag::cli
