#pragma once

// The program of `python -c`, or one on standard input. Python keeps no text of either.

#include <span>
#include <string_view>

namespace gpudiag::capture {

struct PythonProgram {
  std::string_view file;  ///< As its frames name it; empty if there is no such program.
  std::string_view text;
};

/// Copies the program, if the process is an interpreter that was given one. `starting` says that
/// the interpreter has not read its standard input yet, of which this takes nothing away.
void keep_python_program(std::span<char* const> arguments, bool starting);

PythonProgram python_program();

}  // namespace gpudiag::capture
