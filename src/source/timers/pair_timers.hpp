#pragma once

#include "source/command_runner.hpp"
#include "source/source_files.hpp"

namespace gpudiag {

/// Fills the trace's timer pairs and unpaired reads from the source at each clock read, or from the
/// order of the reads where there is no source. Python source is read by an interpreter, which
/// `run` starts.
void pair_timers(Trace& trace, SourceFiles& sources, const CommandRunner& run);

}  // namespace gpudiag
