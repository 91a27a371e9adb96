#include <unistd.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/names.hpp"
#include "reports/text/text.hpp"
#include "rules/diagnose.hpp"

namespace gpudiag::cli {

int explain_command(const std::string& name) {
  if (name.empty()) throw InputError("name a rule or a scenario; `gpudiag list` shows them");
  const reports::TextStyle style = style_of(STDOUT_FILENO);
  std::string text;
  for (const RuleText& rule : rule_texts()) {
    if (rule.id == name) text = reports::rule_text(rule, probes::scenarios(), style);
  }
  // A name can be both: "warmup" is.
  if (const probes::Scenario* scenario = probes::find_scenario(name)) {
    text += (text.empty() ? "" : "\n") + reports::lesson_text(*scenario, style);
  }
  if (text.empty()) {
    Names names = rule_names();
    for (const std::string& scenario : scenario_names()) {
      if (std::ranges::find(names, scenario) == names.end()) names.push_back(scenario);
    }
    throw unknown_name("rule or scenario", name, names);
  }
  print(STDOUT_FILENO, text);
  return kExitDone;
}

}  // namespace gpudiag::cli
