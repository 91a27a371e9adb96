#pragma once

// The words in which --fail-on, JUnit and a comparison all say why a report fails.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <string>

#include "report/report.hpp"

namespace gpudiag::compare {

inline bool has_gpu_work(const Report& report) {
  return std::ranges::any_of(report.devices, [](const DeviceReport& device) {
    return device.kernels > 0 || device.busy_ns > 0;
  });
}

/// Set for a trace that is incomplete or has no GPU work, whose silence proves nothing.
inline std::optional<std::string> why_untrustworthy(const Report& report) {
  if (report.complete && has_gpu_work(report)) return std::nullopt;
  const std::string reasons = fmt::format("{}", fmt::join(report.warnings, " "));
  if (has_gpu_work(report)) return "the trace is incomplete. " + reasons;
  if (reasons.starts_with("The trace has no GPU work")) return "t" + reasons.substr(1);
  return "the trace has no GPU work. " + reasons;
}

/// "warning[sync-in-loop] A sync drains the queue (train.py:12)"
inline std::string headline_of(const Finding& finding) {
  std::string text =
      fmt::format("{}[{}] {}", name_of(finding.severity), finding.rule, finding.title);
  if (finding.location && finding.location->line != 0) {
    text += fmt::format(" ({}:{})", finding.location->file, finding.location->line);
  }
  return text;
}

}  // namespace gpudiag::compare
