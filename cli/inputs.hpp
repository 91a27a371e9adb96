#pragma once

// The files that `analyze` and `compare` read.

#include <string>
#include <vector>

#include "compare/run.hpp"
#include "rules/diagnose.hpp"

namespace gpudiag::cli {

/// The paths, with the files in each folder.
std::vector<std::string> input_files(const std::vector<std::string>& paths);

/// Reads the traces of one run, showing progress for large files. Throws InputError.
Diagnosis diagnose_files(const std::vector<std::string>& paths,
                         std::span<const std::string> ignored, RawRows rows);

/// The runs in a report, a trace, or a folder of either. Throws InputError.
compare::Runs load_runs(const std::string& path);

}  // namespace gpudiag::cli
