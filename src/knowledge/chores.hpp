#pragma once

// What programs do every so many steps, as their stacks and ranges give it away.

#include "trace/trace.hpp"

namespace gpudiag {

enum class Chore : std::uint8_t { Unknown, Checkpoint, Evaluation, Logging, WorkerRestart };

/// By the innermost frame that tells.
Chore chore_of_stack(const Trace& trace, StackId stack);

/// By the name of a range, or of a function in the user's code.
Chore chore_of_name(std::string_view name);

}  // namespace gpudiag
