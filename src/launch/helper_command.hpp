#pragma once

#include "launch/launch.hpp"

namespace gpudiag {

/// The CommandRunner for reading a program's source.
inline bool run_helper_command(const std::vector<std::string>& command,
                               const std::filesystem::path& output, Nanos timeout) {
  return run_process({.command = command, .log_file = output, .timeout = timeout}).exit_status == 0;
}

}  // namespace gpudiag
