#pragma once

#include <filesystem>
#include <optional>

namespace gpudiag {

/// A private folder that is removed with everything in it.
class TemporaryFolder {
 public:
  /// Falls back from `parent` to the usual places, since one of them may be full.
  explicit TemporaryFolder(const std::optional<std::filesystem::path>& parent = std::nullopt);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  /// Absolute; empty if no folder could be made.
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace gpudiag
