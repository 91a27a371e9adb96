// Traces the programs in programs/ and checks the timed spans that the rules would be given.
//
// A case prints its name and the spans it expects, then synchronizes, which marks its beginning in
// the trace. A span is the number of launches inside it, with "?" if the pairing is uncertain and
// "+" for a running total. GPUDIAG_TEST_PYTHON names another interpreter.

#include <doctest/doctest.h>

#include <fmt/format.h>

#include <random>
#include <sstream>

#include "analysis/timeline/timeline.hpp"
#include "launch/helper_command.hpp"
#include "source/timers/pair_timers.hpp"
#include "system/files.hpp"
#include "tests/capture/fake_machine.hpp"
#include "trace/stacks.hpp"

namespace gpudiag::test {
namespace {

constexpr const char* kSources = GPUDIAG_SOURCE_DIR "/tests/launch/programs/";

std::string python() {
  const char* chosen = std::getenv("GPUDIAG_TEST_PYTHON");
  return chosen != nullptr ? chosen : "python3";
}

std::vector<Words> spans_by_case(const Trace& trace) {
  std::vector<Nanos> beginnings;
  for (const Call& call : trace.calls) {
    if (trace.strings[call.name] == "cudaStreamSynchronize") beginnings.push_back(call.start);
  }
  std::vector<Words> spans(beginnings.size());
  const std::vector<Timeline> timelines = build_timelines(trace);
  for (const TimedSpan& span : timelines.at(0).timed_spans) {
    if (span.launches == 0) continue;
    const auto number = std::ranges::upper_bound(beginnings, span.end) - beginnings.begin() - 1;
    spans.at(number).push_back(fmt::format("{}{}{}", span.launches, span.pair->certain ? "" : "?",
                                           span.running_total ? "+" : ""));
  }
  return spans;
}

std::string sorted(Words words) {
  std::ranges::sort(words);
  std::string text;
  for (const std::string& word : words) text += word + " ";
  return text;
}

struct Samples : FakeMachine {
  void check_cases(const Words& command) {
    const TracedRun run = trace_command(command);
    INFO(command.back());
    REQUIRE_MESSAGE(run.result.exit_status == 0, output);
    const std::vector<Words> found = spans_by_case(only_trace(run));
    std::size_t cases = 0;
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::string marker;
      std::string name;
      if (!(words >> marker >> name) || marker != "case") continue;
      CAPTURE(name);
      CHECK(sorted(found.at(cases++)) == sorted({std::istream_iterator<std::string>(words), {}}));
    }
    CHECK(cases == found.size());
  }

  /// The text of the lines that a finding would show for the only pair.
  Words lines_of_pair(const std::string& program) {
    const TracedRun run = trace_command({python(), "-B", folder.write("main.py", program)});
    const Trace& trace = only_trace(run);
    REQUIRE(trace.timer_pairs.size() == 1);
    const TimerPair& pair = trace.timer_pairs[0];
    return {source_of(trace, *user_frames(trace, pair.open).at(pair.open_depth)),
            source_of(trace, *user_frames(trace, pair.close).at(pair.close_depth))};
  }
};

TEST_CASE_FIXTURE(Samples, "Python's timers are paired, and its other clock reads are not") {
  for (const char* name : {"inline_timers.py", "helper_timers.py", "no_timers.py"}) {
    check_cases({python(), "-B", std::string(kSources) + name});
  }
}

TEST_CASE_FIXTURE(Samples, "native timers are paired with and without optimisation or source") {
  for (const char* name : {"/timers_plain", "/timers_optimised", "/no_source"}) {
    check_cases({GPUDIAG_PROGRAMS + std::string(name)});
  }
}

TEST_CASE_FIXTURE(Samples, "the code of python -c is its source") {
  environment.push_back(std::string("PYTHONPATH=") + kSources);
  check_cases({python(), "-Bc",
               "import time, harness\nharness.begin('inline', '2')\nstart = time.time()\n"
               "harness.work(2)\nprint(time.time() - start)"});
}

TEST_CASE_FIXTURE(Samples, "without its source, a Python timer is uncertain") {
  environment.push_back(std::string("PYTHONPATH=") + kSources);
  folder.write("main.py",
               "import os, time, harness\nharness.begin('moved', '2?')\nstart = time.time()\n"
               "harness.work(2)\nprint(time.time() - start)\nos.rename(__file__, __file__ + '~')");
  check_cases({python(), "-B", folder.path() / "main.py"});
}

TEST_CASE_FIXTURE(Samples, "a pair names the lines that use the time, not a helper's") {
  environment.push_back(std::string("PYTHONPATH=") + kSources);
  CHECK(lines_of_pair("import harness\nfrom timer_tools import milliseconds\n"
                      "größe = 'é'; start = milliseconds()\nharness.work(1)\n"
                      "print('é', milliseconds() - start)") ==
        Words{"größe = 'é'; start = milliseconds()", "print('é', milliseconds() - start)"});
}

TEST_CASE_FIXTURE(Samples, "source that was edited at random gives only valid pairs") {
  const TracedRun run = trace_command({GPUDIAG_PROGRAMS "/timers_plain"});
  std::mt19937 random(7);
  constexpr std::string_view kSigns = "(){}[];,-=<>#\"'\\&*:.~\n ";
  std::size_t pairs = 0;
  for (int round = 0; round < 8; ++round) {
    SourceFiles edited([&](const std::string& path) {
      std::string text = read_file(path).value_or(" ");
      for (int edit = 0; edit < 8 * round * round; ++edit) {
        text[random() % text.size()] = kSigns[random() % kSigns.size()];
      }
      return text;
    });
    Trace trace = only_trace(run);
    trace.timer_pairs.clear();
    pair_timers(trace, edited, run_helper_command);
    pairs += trace.timer_pairs.size();
    CHECK(std::ranges::all_of(trace.timer_pairs, [&](const TimerPair& pair) {
      return pair.open_depth < user_frames(trace, pair.open).size() &&
             pair.close_depth < user_frames(trace, pair.close).size();
    }));
  }
  CHECK(pairs > 0);
}

}  // namespace
}  // namespace gpudiag::test
