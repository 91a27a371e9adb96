#pragma once

// What `gpudiag doctor` found.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.hpp"
#include "reports/text/page.hpp"

namespace gpudiag::reports {

/// Failed stops `trace` and `run`; Warning limits or disturbs them; Skipped could not be tried.
enum class CheckStatus : std::uint8_t { Ok, Warning, Failed, Skipped };

constexpr std::string_view name_of(CheckStatus status) {
  if (status == CheckStatus::Ok) return "ok";
  if (status == CheckStatus::Warning) return "warning";
  return status == CheckStatus::Failed ? "failed" : "skipped";
}

struct Check {
  std::string id;
  CheckStatus status = CheckStatus::Ok;
  std::string summary;
  std::string remedy;  ///< For Warning and Failed.
  std::vector<Evidence> details;
};

struct Checkup {
  bool ready = false;  ///< Whether `trace` can record here.
  std::string verdict;
  std::vector<Check> checks;
};

std::string checkup_text(const Checkup& checkup, TextStyle style);
std::string checkup_json(const Checkup& checkup);

}  // namespace gpudiag::reports
