#pragma once

// What stacks and ranges say about where a step begins and ends.

#include "analysis/steps/loops.hpp"

namespace gpudiag {

enum class OptimizerUse : std::uint8_t { Never, Sometimes, Always };

/// By a kernel's name, whether it is launched inside an optimizer's update.
std::vector<OptimizerUse> optimizer_use_of_kernels(const Timeline& timeline);

/// Whether a loop is the layers of a model that is called once, and pays for its first use.
bool is_one_cold_pass(const Timeline& timeline, const Boundaries& loop);

/// Whether the recording began when the program had already made many steps.
bool begins_mid_job(const Trace& trace);

}  // namespace gpudiag
