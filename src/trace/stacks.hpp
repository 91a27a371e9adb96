#pragma once

#include <vector>

#include "trace/trace.hpp"
#include "trace/user_code.hpp"

namespace gpudiag {

/// A stack's frames in the user's own code, innermost first.
inline std::vector<const Frame*> user_frames(const Trace& trace, StackId stack) {
  std::vector<const Frame*> frames;
  for (; stack != 0; stack = trace.frames[stack].caller) {
    if (trace.frames[stack].user_code) frames.push_back(&trace.frames[stack]);
  }
  return frames;
}

/// The first of those, as a stack of its own; 0 if there is none.
inline StackId user_stack(const Trace& trace, StackId stack) {
  while (stack != 0 && !trace.frames[stack].user_code) stack = trace.frames[stack].caller;
  return stack;
}

/// Whether work with this stack belongs to the backward pass of the stack's line.
inline bool is_backward(const Trace& trace, StackId stack) {
  for (; stack != 0; stack = trace.frames[stack].caller) {
    if (trace.frames[stack].kind == FrameKind::Backward) return true;
  }
  return false;
}

/// Whether a library such as timeit read the clock here, around code that it was given.
inline bool is_harness_read(const Trace& trace, StackId stack) {
  const Frame& frame = trace.frames[stack];
  return !frame.user_code &&
         is_timing_harness(trace.strings[frame.file], trace.strings[frame.function]);
}

}  // namespace gpudiag
