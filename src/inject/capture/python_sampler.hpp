#pragma once

// Looks at where the launching Python threads are, from the tracer's own thread. That names the
// line which keeps the host busy while it makes no CUDA call.

#include <map>
#include <string>
#include <vector>

#include "capture/own_memory.hpp"
#include "capture/thread_log.hpp"

namespace gpudiag::capture {

/// Has the calling thread sampled from now on, if it runs Python code.
void watch_this_thread(ThreadId thread);

/// The frames change while they are read, so all reads go through the kernel, which turns a stale
/// pointer into an error. A sample can then be wrong now and then, but never harmful.
class PythonSampler {
 public:
  /// Adds a sample of each watched thread. False if there is none to sample.
  bool sample(std::vector<HostEvent>& out);

 private:
  struct Code {
    std::string header;  ///< The part that tells apart code objects which had one address in turn.
    Frame frame;
    int first_line = 0;
    std::string line_table;
  };

  StackId stack_of(const OwnMemory& memory, std::uintptr_t thread_state);
  const Code* code_at(const OwnMemory& memory, std::uintptr_t address);
  static StringId text_at(const OwnMemory& memory, std::uintptr_t address);

  std::map<std::uintptr_t, Code> codes_;
};

}  // namespace gpudiag::capture
