#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "trace/trace.hpp"

namespace gpudiag {

/// Gives a source file's text by the path that the debug information names.
using SourceLoader = std::function<std::optional<std::string>(const std::string& path)>;

/// The user's source files, each read once.
class SourceFiles {
 public:
  explicit SourceFiles(SourceLoader loader) : loader_(std::move(loader)) {}

  /// Null if the file cannot be read.
  const std::string* text(std::string_view path);

 private:
  SourceLoader loader_;
  std::map<std::string, std::optional<std::string>, std::less<>> files_;
};

/// Keeps the text of each line that one of the user's frames names.
void add_source_lines(Trace& trace, SourceFiles& files);

}  // namespace gpudiag
