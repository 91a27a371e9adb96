#pragma once

#include <algorithm>
#include <cstdlib>

#include "launch/launch.hpp"
#include "system/files.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gpudiag::test {

using Words = std::vector<std::string>;

constexpr const char* kFakeTarget = GPUDIAG_FAKES "/fake_target";

/// The interpreter for tests that hold for every version.
inline std::string python() {
  const char* chosen = std::getenv("GPUDIAG_TEST_PYTHON");
  return chosen != nullptr ? chosen : "python3";
}

/// Traces real child processes with the real capture library, over the driver and CUPTI in fakes/.
class FakeMachine {
 public:
  FakeMachine() { setenv("TMPDIR", folder.path().c_str(), 1); }
  FakeMachine(const FakeMachine&) = delete;
  FakeMachine& operator=(const FakeMachine&) = delete;
  ~FakeMachine() { setenv("TMPDIR", folder.path().parent_path().c_str(), 1); }

  TracedRun trace_command(const Words& command) {
    TracedRun run =
        run_traced({command, environment, folder.path() / "output", 120 * kSecond}, options);
    output = read_file(folder.path() / "output").value_or("");
    return run;
  }

  /// Runs fakes/target.cpp with these steps.
  TracedRun trace(Words steps) {
    steps.insert(steps.begin(), kFakeTarget);
    return trace_command(steps);
  }

  ScratchFolder folder;
  CaptureOptions options{.capture_library = GPUDIAG_CAPTURE};
  Words environment{"GPUDIAG_CUPTI=" GPUDIAG_FAKE_CUPTI, "LD_LIBRARY_PATH=" GPUDIAG_FAKES};
  std::string output;  ///< Of the last run.
};

/// Every warning of the run and its processes, a line each.
inline std::string warnings_of(const TracedRun& run) {
  std::string text;
  for (const std::string& warning : run.recording.warnings) text += warning + "\n";
  for (const Trace& trace : run.recording.traces) {
    for (const std::string& warning : trace.warnings) text += warning + "\n";
  }
  return text;
}

inline const Trace& only_trace(const TracedRun& run) {
  const std::size_t count = run.recording.traces.size();
  if (count != 1) throw std::runtime_error(std::to_string(count) + " traces; " + warnings_of(run));
  return run.recording.traces[0];
}

/// The stored text of a frame's line, or nothing.
inline std::string source_of(const Trace& trace, const Frame& frame) {
  const auto found = std::ranges::find_if(trace.source_lines, [&](const SourceLine& line) {
    return line.file == frame.file && line.line == frame.line;
  });
  return std::string(found != trace.source_lines.end() ? trace.strings[found->text] : "");
}

}  // namespace gpudiag::test
