#pragma once

#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "system/temporary_folder.hpp"

namespace gpudiag::test {

/// A temporary folder that a test can count on, and fill.
class ScratchFolder : public TemporaryFolder {
 public:
  ScratchFolder() {
    if (path().empty()) throw std::runtime_error("cannot create a temporary folder");
  }

  std::filesystem::path write(const std::string& name, std::string_view content) const {
    std::ofstream(path() / name, std::ios::binary) << content;
    return path() / name;
  }
};

}  // namespace gpudiag::test
