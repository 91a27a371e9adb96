#pragma once

#include <set>

#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// Autograd and dispatch threads never run the user's code, and launch for the thread that does.
class Ownership {
 public:
  explicit Ownership(const Timeline& timeline);

  /// Whether `thread` made this call, or a library's thread did on its behalf.
  bool is_for(const Step& step, ThreadId thread) const {
    const ThreadId caller = step.call->thread;
    return caller == thread || (thread == main_thread_ && !user_threads_.contains(caller));
  }

 private:
  std::set<ThreadId> user_threads_;
  ThreadId main_thread_;
};

/// Two sites of clock reads that could not be paired, with launches between them.
struct UnpairedSites {
  UnpairedRead open;
  UnpairedRead close;
  Nanos first_read = 0;
  std::vector<Nanos> lengths;  ///< From each read to the next.
};

std::vector<UnpairedSites> find_unpaired_sites(const Timeline& timeline);

}  // namespace gpudiag
