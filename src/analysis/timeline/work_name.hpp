#pragma once

#include <string>

#include "analysis/timeline/descriptions.hpp"
#include "trace/trace.hpp"

namespace gpudiag {

/// A kernel's short name, and otherwise what the work is: "upload (pageable)".
std::string readable_name(const Trace& trace, const OpShape& op);

}  // namespace gpudiag
