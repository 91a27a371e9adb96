#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

#include "probes/catalog.hpp"

namespace gpudiag::probes {

/// Ends the probe with this exit status, and with the message as its last line.
class Failure : public std::runtime_error {
 public:
  Failure(ProbeExit status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  ProbeExit status() const { return status_; }

 private:
  ProbeExit status_;
};

/// Throws a Failure that names the caller's line unless a CUDA call succeeded.
inline void check(cudaError_t error, const char* file = __builtin_FILE(),
                  int line = __builtin_LINE()) {
  if (error == cudaSuccess) return;
  if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorUnsupportedPtxVersion) {
    throw Failure(ProbeExit::NoGpu,
                  "this build has no scenarios for this card and driver; use the release wheel, or "
                  "build with a CUDA Toolkit no newer than the driver (CUDA 12 before Turing)");
  }
  throw Failure(error == cudaErrorMemoryAllocation ? ProbeExit::Refused : ProbeExit::Failed,
                std::string("CUDA reports \"") + cudaGetErrorString(error) + "\" at " + file + ":" +
                    std::to_string(line));
}

/// The same for a library's calls, which return 0 or a status of that library's own.
struct StatusCheck {
  int out_of_memory;

  void operator()(int status, const std::string& call) const {
    if (status == 0) return;
    if (status == out_of_memory) throw Failure(ProbeExit::Refused, call + " ran out of memory");
    throw Failure(ProbeExit::Failed, call + " failed with status " + std::to_string(status));
  }
};

}  // namespace gpudiag::probes
