#include "system/temporary_folder.hpp"

#include <cstdlib>
#include <string>

namespace gpudiag {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder(const std::optional<fs::path>& parent) {
  std::error_code error;
  for (const fs::path& place : {parent.value_or(""), fs::temp_directory_path(error),
                                fs::path("/tmp"), fs::path("/dev/shm")}) {
    std::string pattern = fs::absolute(place / ".gpudiag-XXXXXX", error);
    if (place.empty() || mkdtemp(pattern.data()) == nullptr) continue;
    path_ = pattern;
    return;
  }
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace gpudiag
