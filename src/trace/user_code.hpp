#pragma once

#include <string_view>

namespace gpudiag {

/// False for the standard library, installed packages and generated code.
bool is_user_python_file(std::string_view path);

/// False for the code of `python -c` with which a library starts its workers.
bool is_user_python_command(std::string_view code);

/// Whether a library's function reads the clock around the user's code, and waits for no GPU.
bool is_timing_harness(std::string_view file, std::string_view function);

/// False for a binary, or a source file, that belongs to the system, a toolkit or a package.
bool is_user_native_file(std::string_view path);

}  // namespace gpudiag
