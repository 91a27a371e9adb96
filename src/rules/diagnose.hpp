#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/diagnosis.hpp"

namespace gpudiag {

/// Every rule, in the catalog's order.
std::vector<RuleText> rule_texts();

/// Runs every rule but the `ignored` ones, which are listed as not checked.
Diagnosis diagnose(Recording recording, SourceKind kind, std::span<const std::string> ignored = {},
                   RawRows rows = RawRows::Keep);

}  // namespace gpudiag
