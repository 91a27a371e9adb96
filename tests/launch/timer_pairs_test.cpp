// Traces the programs in programs/ and checks the timed spans that the rules would be given.
//
// A case prints its name and the spans it expects, then synchronizes, which marks its beginning in
// the trace. A span is the number of launches inside it, with "?" if the pairing is uncertain and
// "+" for a running total. A case that cares about labels adds ":LABEL" to each span. "unpaired"
// stands for any number of unpaired reads, and "shared" for the case's row in shared_cases.txt.
// GPUDIAG_TEST_PYTHON names another interpreter.

#include <doctest/doctest.h>

#include <fmt/format.h>

#include <map>
#include <random>
#include <set>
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

std::vector<Words> spans_by_case(const Trace& trace, bool with_labels) {
  std::vector<Nanos> beginnings;
  for (const Call& call : trace.calls) {
    if (trace.strings[call.name] == "cudaStreamSynchronize") beginnings.push_back(call.start);
  }
  std::vector<Words> spans(beginnings.size());
  const auto case_at = [&](Nanos time) -> Words& {
    return spans.at(std::ranges::upper_bound(beginnings, time) - beginnings.begin() - 1);
  };
  const std::vector<Timeline> timelines = build_timelines(trace);
  for (const TimedSpan& span : timelines.at(0).timed_spans) {
    if (span.launches == 0) continue;
    std::string text = fmt::format("{}{}{}", span.launches, span.pair->certain ? "" : "?",
                                   span.running_total ? "+" : "");
    if (with_labels) text += fmt::format(":{}", trace.strings[span.pair->label]);
    case_at(span.end).push_back(text);
  }
  for (const ClockRead& read : trace.clock_reads) {
    if (std::ranges::count(trace.unpaired_reads, read.stack, &UnpairedRead::stack) > 0 &&
        std::ranges::count(case_at(read.time), "unpaired") == 0) {
      case_at(read.time).emplace_back("unpaired");
    }
  }
  return spans;
}

Words words_of(const std::string& line) {
  std::istringstream words(line);
  return {std::istream_iterator<std::string>(words), {}};
}

std::map<std::string, Words> shared_cases() {
  std::map<std::string, Words> cases;
  std::istringstream lines(read_file(std::string(kSources) + "shared_cases.txt").value_or(""));
  for (std::string line; std::getline(lines, line);) {
    const Words words = words_of(line);
    if (!words.empty() && words[0] != "#") cases[words[0]] = {words.begin() + 1, words.end()};
  }
  return cases;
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
    const std::vector<Words> plain = spans_by_case(only_trace(run), false);
    const std::vector<Words> labelled = spans_by_case(only_trace(run), true);
    std::size_t cases = 0;
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);) {
      const Words words = words_of(line);
      if (words.size() < 2 || words[0] != "case") continue;
      const std::string& name = words[1];
      CAPTURE(name);
      Words expected(words.begin() + 2, words.end());
      if (expected == Words{"shared"}) {
        expected = shared.at(name);
        shared_cases_run.insert(name);
      }
      const bool has_labels = sorted(expected).find(':') != std::string::npos;
      CHECK(sorted((has_labels ? labelled : plain).at(cases++)) == sorted(expected));
    }
    CHECK(cases == plain.size());
  }

  void check_that_all_shared_cases_ran() const {
    REQUIRE(!shared.empty());
    for (const auto& row : shared) CHECK_MESSAGE(shared_cases_run.contains(row.first), row.first);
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

  std::map<std::string, Words> shared = shared_cases();
  std::set<std::string> shared_cases_run;
};

TEST_CASE_FIXTURE(Samples, "Python's timers are paired, and its other clock reads are not") {
  for (const char* name : {"inline_timers.py", "helper_timers.py", "no_timers.py"}) {
    check_cases({python(), "-B", std::string(kSources) + name});
  }
  check_that_all_shared_cases_ran();
}

TEST_CASE_FIXTURE(Samples, "native timers are paired with and without optimisation or source") {
  for (const char* name : {"/timers_plain", "/timers_optimised", "/no_source"}) {
    check_cases({GPUDIAG_PROGRAMS + std::string(name)});
  }
  check_that_all_shared_cases_ran();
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

TEST_CASE_FIXTURE(Samples, "a timer in a helper is located at the helper's caller") {
  environment.push_back(std::string("PYTHONPATH=") + kSources);
  const std::string imports = "from harness import work\nfrom timer_tools import *\n";
  CHECK(lines_of_pair(imports + "with section('x'): work(1)") ==
        Words(2, "with section('x'): work(1)"));
  CHECK(lines_of_pair(imports + "with Timer(): work(1)") == Words(2, "with Timer(): work(1)"));
  CHECK(lines_of_pair(imports + "run = timed(work)\nrun(1)") == Words(2, "run(1)"));
  CHECK(lines_of_pair(imports + "watch = Stopwatch()\nwork(1)\nprint(watch.read())") ==
        Words{"watch = Stopwatch()", "print(watch.read())"});
  CHECK(lines_of_pair(imports +
                      "def bench():\n  t = now()\n  work(1)\n  print(now() - t)\nbench()") ==
        Words{"t = now()", "print(now() - t)"});

  for (const char* name : {"/timers_plain", "/timers_optimised"}) {
    const TracedRun run = trace_command({GPUDIAG_PROGRAMS + std::string(name)});
    const Trace& trace = only_trace(run);
    const auto pair = std::ranges::find(trace.timer_pairs, "forward", [&](const TimerPair& each) {
      return trace.strings[each.label];
    });
    REQUIRE(pair != trace.timer_pairs.end());
    CHECK(source_of(trace, *user_frames(trace, pair->open).at(pair->open_depth)) ==
          "const ScopeTimer timer(\"forward\");");
  }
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
    trace.unpaired_reads.clear();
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
