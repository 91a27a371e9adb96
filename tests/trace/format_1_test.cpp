// Files of the first release, which every later one must read whole.

#include <doctest/doctest.h>

#include <algorithm>
#include <vector>

#include "system/files.hpp"
#include "trace/trace_file.hpp"

namespace gpudiag::test {
namespace {

using Counts = std::vector<std::size_t>;

Recording open_whole(const std::string& name) {
  const std::string path = GPUDIAG_SOURCE_DIR "/tests/fixtures/format-1/" + name + ".gpudiag";
  Recording recording = read_trace_file(std::string_view(read_file(path).value_or("")));
  CHECK(recording.complete);
  CHECK(recording.target.has_value());
  for (const Trace& trace : recording.traces) CHECK(trace.complete);
  return recording;
}

/// In the order of the tables' numbers. The empty string and the empty stack are not stored.
Counts rows_of(const Trace& trace) {
  return {trace.strings.size() - 1U,   trace.devices.size(),
          trace.calls.size(),          trace.ops.size(),
          trace.ranges.size(),         trace.overheads.size(),
          trace.frames.size() - 1,     trace.source_lines.size(),
          trace.clock_reads.size(),    trace.timer_pairs.size(),
          trace.thread_samples.size(), trace.device_samples.size(),
          trace.kernel_counters.size()};
}

// The expected counts are those in the files' chunk headers.

TEST_CASE("format 1: ranges and hardware counters") {
  const Recording recording = open_whole("counters");
  REQUIRE(recording.traces.size() == 1);
  CHECK(rows_of(recording.traces[0]) ==
        Counts{379, 1, 734, 286, 472, 35, 436, 69, 0, 0, 15, 7, 10});
}

TEST_CASE("format 1: a graph's replay as one piece of work") {
  const Recording recording = open_whole("whole_graphs");
  REQUIRE(recording.traces.size() == 1);
  CHECK(rows_of(recording.traces[0]) ==
        Counts{286, 1, 657, 341, 0, 63, 78, 11, 215, 1, 309, 25, 0});
  CHECK(std::ranges::count(recording.traces[0].ops, OpKind::Graph, &GpuOp::kind) > 0);
}

TEST_CASE("format 1: two ranks in one file") {
  const Recording recording = open_whole("ranks");
  REQUIRE(recording.traces.size() == 2);
  CHECK(recording.traces[0].rank == 0);
  CHECK(recording.traces[1].rank == 1);
  CHECK(rows_of(recording.traces[0]) ==
        Counts{272, 1, 3030, 2402, 0, 66, 32, 6, 14, 0, 295, 14, 0});
  CHECK(rows_of(recording.traces[1]) ==
        Counts{269, 1, 3030, 2402, 0, 67, 29, 6, 14, 0, 292, 26, 0});
}

TEST_CASE("format 1: a native program's timer") {
  const Recording recording = open_whole("timer");
  REQUIRE(recording.traces.size() == 1);
  CHECK(rows_of(recording.traces[0]) == Counts{204, 1, 43, 21, 0, 17, 26, 8, 40, 1, 21, 2, 0});
  CHECK(recording.traces[0].watched_clocks);
}

}  // namespace
}  // namespace gpudiag::test
