#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.hpp"

namespace gpudiag {

struct Timeline;

/// A rule as `list` and `explain` show it.
struct RuleText {
  std::string_view id;
  std::string_view summary;      ///< One line.
  std::string_view explanation;  ///< Paragraphs that are not wrapped, separated by a blank line.
};

/// Every rule, in the catalog's order.
std::vector<RuleText> rule_texts();

struct Diagnosis {
  Report report;
  std::shared_ptr<const Recording> recording;
  /// One for each of report.devices; they point into `recording`.
  std::vector<std::shared_ptr<const Timeline>> timelines;
};

/// What becomes of the recording's calls and ops, which take as much memory as the timelines.
enum class RawRows : std::uint8_t { Keep, Drop };

/// Runs every rule but the `ignored` ones, which are listed as not checked.
Diagnosis diagnose(Recording recording, SourceKind kind, std::span<const std::string> ignored = {},
                   RawRows rows = RawRows::Keep);

}  // namespace gpudiag
