#pragma once

#include <map>
#include <set>
#include <string>

#include "trace/records.hpp"

namespace gpudiag::capture {

/// Hands the launcher the user's Python source that is in no file. It goes beside the trace and
/// not into it, because a trace keeps only the lines that its stacks name.
class PythonSources {
 public:
  explicit PythonSources(std::string path) : path_(std::move(path)) {}

  /// Looks for the source of the frames that are new. Call it often: at exit, Python is gone.
  void collect();

 private:
  void write(std::string_view file, std::string_view text);

  std::string path_;
  StackId frames_seen_ = 0;
  std::set<StringId> files_seen_;
  std::map<std::string, int> tries_left_;
  std::size_t size_ = 0;
};

}  // namespace gpudiag::capture
