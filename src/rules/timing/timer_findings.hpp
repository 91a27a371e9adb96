#pragma once

// What the rules about the program's timers share.

#include "rules/rule.hpp"

namespace gpudiag {

/// "This timer", or `The timer "forward"`.
std::string subject_for(const Trace& trace, StringId label);

/// The blind spot of a rule that judges timers.
std::optional<std::string> has_unjudged_timers(const Context& context);

}  // namespace gpudiag
