// Python source that is in no file, and libraries that time the user's code. GPUDIAG_TEST_PYTHON
// names another interpreter.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/capture/fake_machine.hpp"
#include "trace/stacks.hpp"

namespace gpudiag::test {
namespace {

constexpr std::string_view kProgram = R"(import ctypes, sys, time
start = time.time()  # Before CUDA starts
secret = "on no stack"
ctypes.CDLL("libcuda.so.1").fake_launch()
print("é€😀", time.time() - start)
)";

struct Unfiled : FakeMachine {
  /// Each certain pair, as "label|opening line|closing line".
  static Words timers_of(const Trace& trace) {
    Words timers;
    for (const TimerPair& pair : trace.timer_pairs) {
      if (!pair.certain) continue;
      timers.push_back(
          fmt::format("{}|{}|{}", trace.strings[pair.label],
                      source_of(trace, *user_frames(trace, pair.open).at(pair.open_depth)),
                      source_of(trace, *user_frames(trace, pair.close).at(pair.close_depth))));
    }
    std::ranges::sort(timers);
    return timers;
  }

  TracedRun shell(const std::string& script) {
    TracedRun run =
        trace_command({"sh", "-c", script, python(), folder.write("main.txt", kProgram)});
    REQUIRE_MESSAGE(run.result.exit_status == 0, output);
    return run;
  }

  /// Its failure makes CTest report the test as skipped.
  void require_modules(const std::string& names) {
    const TracedRun run = trace_command({python(), "-Bc", "import " + names});
    REQUIRE_MESSAGE(run.result.exit_status == 0, output);
  }
};

TEST_CASE_FIXTURE(Unfiled, "the program of python -c or of standard input is its source") {
  for (const std::string& script :
       Words{R"-(exec "$0" -c "$(cat "$1")")-", R"-("$0" -W ignore -Bc"$(cat "$1")" -)-",
             R"("$0" -B < "$1")", R"(cat "$1" | "$0" -u - argument)",
             R"((head -n 2 "$1"; sleep 0.1; tail -n +3 "$1") | "$0")",
             fmt::format("\"$0\" - <<'END'\n{}END", kProgram)}) {
    CAPTURE(script);
    const TracedRun run = shell(script);
    const Trace& trace = only_trace(run);
    CHECK(
        timers_of(trace) ==
        Words{
            "é€😀|start = time.time()  # Before CUDA starts|print(\"é€😀\", time.time() - start)"});
    for (StringId id = 0; id < trace.strings.size(); ++id) {
      REQUIRE(trace.strings[id].find("on no stack") == std::string_view::npos);
    }
  }
}

TEST_CASE_FIXTURE(Unfiled, "standard input reaches the program whole") {
  shell(R"(echo data | "$0" -c 'print(input())')");
  CHECK(output == "data\n");
  // More than a pipe holds, so that its source cannot be had.
  const TracedRun run = shell(R"((cat "$1"; yes 'x = 1' | head -n 20000; echo 'print(x)') | "$0")");
  CHECK(output.ends_with("\n1\n"));
  CHECK(timers_of(only_trace(run)).empty());
  CHECK(only_trace(run).timer_pairs.size() == 1);
}

TEST_CASE_FIXTURE(Unfiled, "the command that starts a spawned worker is not the user's code") {
  const auto program = folder.write("main.py", R"(import ctypes, multiprocessing
def work():
    ctypes.CDLL("libcuda.so.1").fake_launch()
if __name__ == "__main__":
    multiprocessing.get_context("spawn").Process(target=work).start()
)");
  const TracedRun run = trace_command({python(), "-B", program});
  const Trace& trace = only_trace(run);
  CHECK(user_frames(trace, trace.calls.at(0).stack).size() == 1);
}

TEST_CASE_FIXTURE(Unfiled, "cells in linecache are source, and share their variables") {
  const auto program = folder.write("main.py", R"-(import linecache, time
CELLS = [
    "import ctypes, time\nlaunch = ctypes.CDLL('libcuda.so.1').fake_launch\nlaunch()",
    "t = time.time()\nlaunch()\nprint('é€😀', time.time() - t)\nbegan = time.time()",
    "launch()\ntotal = time.time() - began",
]
for i in range(300):
    linecache.cache[f"other{i}"] = (0, None, [], "")
names = {}
for i, cell in enumerate(CELLS):
    name = f"/nowhere/ïpykernel/{i}.py"
    modified = 1.7e9 if i % 2 else None  # Older IPython gives a cell a time.
    linecache.cache[name] = (len(cell), modified, cell.splitlines(keepends=True), name)
    exec(compile(cell, name, "exec"), names)
time.sleep(0.5)
)-");
  CHECK(timers_of(only_trace(trace_command({python(), "-B", program}))) ==
        Words{"total|began = time.time()|total = time.time() - began",
              "é€😀|t = time.time()|print('é€😀', time.time() - t)"});
}

TEST_CASE_FIXTURE(Unfiled, "statements that are compiled one by one keep their own lines") {
  const auto program = folder.write("main.py", R"-(import ast, ctypes, time
launch = ctypes.CDLL("libcuda.so.1").fake_launch
for statement in ast.parse("time.time(), launch()\n" * 40).body:
    exec(compile(ast.Module([statement], []), "cell.py", "exec"))
)-");
  const TracedRun run = trace_command({python(), "-B", program});
  const Trace& trace = only_trace(run);
  // An interpreter's own start-up may read clocks too.
  std::size_t line = 0;
  for (const ClockRead& read : trace.clock_reads) {
    if (!user_frames(trace, read.stack).empty()) CHECK(trace.frames[read.stack].line == ++line);
  }
  CHECK(line == 40);
}

TEST_CASE_FIXTURE(Unfiled,
                  "a linecache that changes all the time, or holds anything, is harmless") {
  const auto program = folder.write("main.py", R"(import ctypes, linecache, time
launch = ctypes.CDLL("libcuda.so.1").fake_launch
odd = [None, (), (print,), (1, None, "text", 2), (1, None, [1, None], 2), (1, None, ["x"] * 999, 2)]
for i in range(3000):
    linecache.cache = {f"/nowhere/{i - n}.py": odd[n % 6] for n in range(i % 200)} if i % 9 else i
    exec(compile("time.time(); launch();", f"/nowhere/{i}.py", "exec"))
linecache.cache = {}
)");
  const TracedRun run = trace_command({python(), "-B", program});
  CHECK(run.result.exit_status == 0);
  CHECK(only_trace(run).complete);
  CHECK(only_trace(run).ops.size() == 3000);
}

// CMakeLists.txt runs the tests below one by one, since each needs packages of its own.

TEST_CASE_FIXTURE(Unfiled,
                  "a notebook's timers and magics are paired in a real kernel" * doctest::skip()) {
  require_modules("ipykernel, nbclient");
  const auto cell = [](std::string_view source) {
    return fmt::format(
        R"({{"cell_type": "code", "metadata": {{}}, "outputs": [], "execution_count": null, "source": "{}"}})",
        source);
  };
  const auto notebook = folder.write(
      "lesson.ipynb",
      fmt::format(
          R"({{"nbformat": 4, "nbformat_minor": 4, "metadata": {{}}, "cells": [{}, {}, {}, {}]}})",
          cell(R"(import ctypes, time\nlaunch = ctypes.CDLL('libcuda.so.1').fake_launch)"),
          cell(R"(t = time.time()\nlaunch()\ntime.time() - t, 's')"), cell("%time launch()"),
          cell("%timeit -n 3 -r 2 launch()")));
  for (const char* name : {"IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"}) {
    environment.push_back(fmt::format("{}={}", name, folder.path().native()));
  }
  const TracedRun run =
      trace_command({python(), "-Bc", "from nbclient.cli import main; main()", notebook});
  REQUIRE_MESSAGE(run.result.exit_status == 0, output);
  const Words timers = timers_of(only_trace(run));
  REQUIRE_MESSAGE(timers.size() == 3,
                  fmt::format("{}\n{}{}", fmt::join(timers, "\n"), warnings_of(run), output));
  CHECK(timers[0].starts_with("|get_ipython().run_line_magic('time', 'launch()')"));
  CHECK(timers[1].starts_with("|get_ipython().run_line_magic('timeit', "));
  CHECK(timers[2] == "|t = time.time()|time.time() - t, 's'");
  CHECK(only_trace(run).unpaired_reads.empty());
}

TEST_CASE_FIXTURE(Unfiled, "pytest-benchmark's measured rounds are a timer at the test's line" *
                               doctest::skip()) {
  require_modules("pytest_benchmark");
  const auto program = folder.write("test_it.py", R"(import ctypes
launch = ctypes.CDLL("libcuda.so.1").fake_launch
def test_calibrated(benchmark):
    benchmark(launch)
def test_pedantic(benchmark):
    benchmark.pedantic(launch, rounds=5, warmup_rounds=2)
)");
  const TracedRun run =
      trace_command({python(), "-Bm", "pytest", "-p", "no:cacheprovider",
                     "--benchmark-max-time=0.01", "--benchmark-storage", folder.path(), program});
  const Trace& trace = only_trace(run);
  const std::string pedantic = "benchmark.pedantic(launch, rounds=5, warmup_rounds=2)";
  REQUIRE(timers_of(trace) == Words{"test_calibrated|benchmark(launch)|benchmark(launch)",
                                    fmt::format("test_pedantic|{0}|{0}", pedantic)});
  const auto pair =
      std::ranges::find(trace.timer_pairs, "test_pedantic",
                        [&](const TimerPair& each) { return trace.strings[each.label]; });
  CHECK(std::ranges::count(trace.clock_reads, pair->close, &ClockRead::stack) == 5);
  CHECK(trace.unpaired_reads.empty());
}

}  // namespace
}  // namespace gpudiag::test
