#pragma once

// Native stacks as offsets into modules. The launcher turns them into lines after the run.

#include <cstdint>

#include "trace/records.hpp"

namespace gpudiag::capture {

enum class ModuleRole : std::uint8_t { Library, Tracer, ClockWrapper, Python, User };

/// Whose code is at this address. Takes a few nanoseconds once the module is known.
ModuleRole role_of(const void* address);

/// The innermost frames in the user's own binaries.
StackId native_stack();

/// The same, but 0 unless the user's code reached the tracer directly or through a clock wrapper.
StackId native_stack_of_direct_call();

}  // namespace gpudiag::capture
