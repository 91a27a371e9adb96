#pragma once

// What the words around a timer, and the frames of an event's record, say about its purpose.

#include <string_view>

#include "trace/trace.hpp"

namespace gpudiag {

/// These two take a timer's label, or a line of its source, whose comment is ignored.
bool speaks_of_start_up(std::string_view text);
bool speaks_of_whole_run(std::string_view text);

/// The frame in which the user's code itself records an event. 0 if there is none, or if a Python
/// package records the event for its own ends.
StackId frame_recording_event(const Trace& trace, StackId stack);

}  // namespace gpudiag
