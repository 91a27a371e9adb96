#pragma once

// Reads the calling thread's CPython frames. They cannot change while the thread is in here, so
// this needs no GIL, which must not be taken inside a CUPTI callback.

#include <array>
#include <cstdint>

#include "trace/records.hpp"

namespace gpudiag::capture {

/// Frames already decoded, since finding a line means scanning the code's line table.
struct PythonFrameCache {
  struct Entry {
    const void* code = nullptr;
    const void* file = nullptr;  ///< With `name` and `beginning`, tells apart code objects that
    const void* name = nullptr;  ///< had the same address in turn.
    std::uint64_t beginning = 0;
    int offset = 0;
    Frame frame;
  };
  /// Whole stacks, by a hash of where each of their frames stands.
  struct Stack {
    std::uint64_t fingerprint = 0;
    StackId id = 0;
  };
  std::array<Entry, 256> entries;
  std::array<Stack, 256> stacks;
};

/// Looks for an interpreter in the process, unless one has been found.
void find_python();

/// An address in the interpreter's binary, or null if the process has none.
const void* python_address();

/// False for an interpreter whose frames cannot be read: another version, or a free-threaded one.
bool python_is_supported();

bool holds_python_lock();

/// Remembers where `sys.modules` is, if this thread holds the GIL, for readers that never do.
void note_python_modules();

/// The innermost frame alone; its `file` is 0 if the thread runs no Python code.
Frame innermost_python_frame(PythonFrameCache& cache);

/// The innermost few frames of libraries and the innermost few of the user's code.
StackId python_stack(PythonFrameCache& cache);

}  // namespace gpudiag::capture
