// The launcher, with real child processes.

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "source/symbolize.hpp"
#include "system/files.hpp"
#include "system/temporary_folder.hpp"
#include "tests/capture/fake_machine.hpp"
#include "trace/stacks.hpp"

namespace gpudiag::test {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;

struct Shell {
  ProcessResult run(const std::string& script, ProcessOptions options = {}) {
    options.command = {"sh", "-c", script};
    options.log_file = folder.path() / "output";
    const ProcessResult result = run_process(options);
    output = read_file(*options.log_file).value_or("");
    return result;
  }

  /// Runs it from a launcher in a process group of its own, with the launcher's own streams.
  void run_apart(const std::string& script, const std::function<void()>& prepare = {}) {
    const fs::path input = folder.write("input", "typed\n");
    std::array<int, 2> ends{};
    REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0);
    const pid_t launcher = fork();
    REQUIRE(launcher >= 0);
    if (launcher == 0) {
      if (setpgid(0, 0) != 0) _exit(1);
      dup2(open(input.c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO);
      dup2(ends[1], STDOUT_FILENO);
      if (prepare) prepare();
      _exit(run_process({{"sh", "-c", script}}).exit_status);
    }
    close(ends[1]);
    output.clear();
    for (char letter = 0; read(ends[0], &letter, 1) == 1;) output += letter;
    close(ends[0]);
    waitpid(launcher, &launcher_status, 0);
  }

  ScratchFolder folder;
  std::string output;
  int launcher_status = 0;
};

TEST_CASE_FIXTURE(Shell, "the exit status is the one a shell would give") {
  CHECK(run("exit 0").exit_status == 0);
  CHECK(run("exit 255").exit_status == 255);
  CHECK(run("kill -TERM $$").exit_status == 128 + SIGTERM);
  CHECK(run_process({}).exit_status == 127);
  const ProcessResult missing = run_process({{folder.path() / "missing"}});
  CHECK(missing.exit_status == 127);
  CHECK(missing.start_error.c_str() == Contains("missing: No such file"));
  CHECK(run_process({{folder.write("data", "")}}).exit_status == 126);
}

TEST_CASE_FIXTURE(Shell, "variables are set on top of the launcher's own") {
  run(R"(echo "$FIRST|$HOME|${PATH:+kept}" >&2; cat)",
      {.environment = {"FIRST=old", "FIRST=a b=c", "HOME=/new"}});
  CHECK(output == "a b=c|/new|kept\n");
}

TEST_CASE_FIXTURE(Shell, "a command that overruns its time is killed") {
  const ProcessResult result = run("exec sleep 600", {.timeout = 20 * kMillisecond});
  CHECK(result.timed_out);
  CHECK(result.exit_status == 128 + SIGKILL);
}

TEST_CASE_FIXTURE(Shell, "the command reads and writes the launcher's own streams") {
  run_apart("read word; echo \"got $word\"; exit 3");
  CHECK(output == "got typed\n");
  CHECK(WEXITSTATUS(launcher_status) == 3);
}

TEST_CASE_FIXTURE(Shell,
                  "a signal arrives once, whether it was sent to the launcher or to the group") {
  for (const std::string receiver : {"$PPID", "0"}) {
    CAPTURE(receiver);
    run_apart("trap 'echo caught; seen=1' INT; kill -INT " + receiver +
                  "; until [ \"$seen\" ]; do sleep 0.01; done; sleep 0.2; exit 4",
              [] { std::signal(SIGINT, SIG_DFL); });
    CHECK(output == "caught\n");
    CHECK(WEXITSTATUS(launcher_status) == 4);
  }
}

TEST_CASE_FIXTURE(Shell, "signals that the launcher ignores stay ignored, as under nohup") {
  run_apart("kill -HUP $PPID $$; echo alive; exit 5", [] {
    std::signal(SIGHUP, SIG_IGN);
    std::signal(SIGCHLD, SIG_IGN);
  });
  CHECK(output == "alive\n");
  CHECK(WEXITSTATUS(launcher_status) == 5);
}

TEST_CASE_FIXTURE(Shell, "the command does not outlive a launcher that is killed") {
  run_apart("kill -KILL $PPID; for i in $(seq 300); do sleep 0.1; done; echo survived");
  CHECK(WTERMSIG(launcher_status) == SIGKILL);
  CHECK(output == "");
}

TEST_CASE_FIXTURE(FakeMachine, "a temporary folder falls back to TMPDIR, and leaves nothing") {
  {
    const TemporaryFolder temporary(folder.path() / "missing");
    CHECK(temporary.path().parent_path() == folder.path());
    std::ofstream(temporary.path() / "file") << "content";
  }
  CHECK(fs::is_empty(folder.path()));
}

/// Each clock read's user frames, as "function: source line" from the innermost.
std::string describe_reads(const Trace& trace) {
  std::string text;
  for (const ClockRead& read : trace.clock_reads) {
    for (const Frame* frame : user_frames(trace, read.stack)) {
      text += std::string(trace.strings[frame->function]) + ": " + source_of(trace, *frame) + " < ";
    }
    text += "\n";
  }
  return text;
}

TEST_CASE_FIXTURE(FakeMachine, "native stacks get their lines, also through inlined functions") {
  for (const char* name : {"/timers_plain", "/timers_optimised"}) {
    CAPTURE(name);
    const std::string reads =
        describe_reads(only_trace(trace_command({GPUDIAG_PROGRAMS + std::string(name)})));
    CHECK(reads.find("cpu_second: gettimeofday(&time, nullptr); < "
                     "wrappers: double elapsed = cpu_second() - start;") != std::string::npos);
  }
}

TEST_CASE_FIXTURE(FakeMachine, "without debug information, a frame has its function's name") {
  const TracedRun run = trace_command({GPUDIAG_PROGRAMS "/no_source"});
  const Trace& trace = only_trace(run);
  const Frame& frame = *user_frames(trace, trace.clock_reads.at(0).stack).at(0);
  CHECK(trace.strings[frame.function] == "plain_timer");
  CHECK(trace.strings[frame.file].ends_with("/no_source"));
  CHECK(frame.line == 0);
}

TEST_CASE_FIXTURE(Shell, "a binary that is gone or replaced leaves its frames without a name") {
  Trace trace;
  for (const fs::path& binary : {folder.path() / "gone", folder.write("text", "no binary")}) {
    trace.frames.push_back({.address = 0x1234,
                            .file = trace.strings.intern(binary.native()),
                            .caller = static_cast<StackId>(trace.frames.size() - 1),
                            .kind = FrameKind::Address});
  }
  trace.clock_reads.push_back({.stack = 2});
  symbolize(trace);
  CHECK(describe_reads(trace) == ":  < :  < \n");
}

}  // namespace
}  // namespace gpudiag::test
