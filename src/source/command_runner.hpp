#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "trace/records.hpp"

namespace gpudiag {

/// Runs a command with its output going to a file, and says whether it succeeded in time. The
/// launcher supplies it, since it decides what becomes of signals while a child runs.
using CommandRunner = std::function<bool(const std::vector<std::string>& command,
                                         const std::filesystem::path& output, Nanos timeout)>;

}  // namespace gpudiag
