#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "reports/text/text.hpp"
#include "rules/diagnose.hpp"

namespace gpudiag::cli {

int list_command() {
  print(STDOUT_FILENO,
        reports::catalog_text(probes::scenarios(), rule_texts(), style_of(STDOUT_FILENO)));
  return kExitDone;
}

}  // namespace gpudiag::cli
