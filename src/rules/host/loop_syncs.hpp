#pragma once

// sync-in-loop and launch-bound must agree on which of them explains an idle GPU.

#include "rules/rule.hpp"

namespace gpudiag::checks {

/// For each step of the phase, whether it is a synchronization, or the read-back that goes with
/// one, that no other rule accounts for and that no timer needs.
std::vector<bool> loop_syncs(const Context& context);

Edit without_syncs(const Context& context, const std::vector<bool>& syncs);
std::optional<double> saving_without_syncs(const Context& context, const std::vector<bool>& syncs);

}  // namespace gpudiag::checks
