#pragma once

// Looks at where the launching Python threads are, from the tracer's own thread. That names the
// line which keeps the host busy while it makes no CUDA call.

#include <map>
#include <string>
#include <vector>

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

  StackId stack_of(std::uintptr_t thread_state);
  const Code* code_at(std::uintptr_t address);
  StringId text_at(std::uintptr_t address) const;
  /// Fewer bytes, or none, where the memory is not mapped.
  std::string read(std::uintptr_t address, std::size_t size) const;

  std::map<std::uintptr_t, Code> codes_;
  int memory_ = -1;
};

}  // namespace gpudiag::capture
