#include "rules/timing/timer_findings.hpp"

#include "report/timers.hpp"

namespace gpudiag {

std::string subject_for(const Trace& trace, StringId label) {
  return label == 0 ? "This timer" : fmt::format("The timer \"{}\"", trace.strings[label]);
}

std::optional<std::string> has_unjudged_timers(const Context& context) {
  std::vector<TimerReport> table;
  add_timers(table, context);
  const std::optional<std::string> unknown = describe_unknown_timers(table);
  if (!unknown) return std::nullopt;
  return *unknown +
         "; subtract the two clock reads in one function, keep the source in place, and compile "
         "native code with -g";
}

}  // namespace gpudiag
