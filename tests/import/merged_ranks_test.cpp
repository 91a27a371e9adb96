#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/import/importing.hpp"

namespace gpudiag::test {
namespace {

/// One rank's events as a merge left them. Every rank numbers its calls alike.
struct Rank {
  std::string host_pid;
  std::string gpu_pid;
  std::string arguments;  ///< Added to those of each event.
  std::string name_prefix;
  int first_call = 1;
};

enum class Order : std::uint8_t { RankAfterRank, Mixed };

/// Rank N launches the kernel "kN" twice.
Recording merge(const std::vector<Rank>& ranks, Order order, std::vector<std::string> events = {}) {
  const auto add = [&](std::size_t index, int launch) {
    const Rank& rank = ranks[index];
    const auto one = [&](std::string_view category, std::string_view name, std::string_view pid) {
      events.push_back(fmt::format(
          R"({{"ph": "X", "cat": "{}", "name": "{}{}", "pid": {}, "tid": 7, "ts": {}, "dur": 1,
              "args": {{"device": 0, "correlation": {}{}}}}})",
          category, rank.name_prefix, name, pid, 10 + launch, rank.first_call + launch,
          rank.arguments));
    };
    one("cuda_runtime", "cudaLaunchKernel", rank.host_pid);
    one("kernel", fmt::format("k{}", index), rank.gpu_pid);
  };
  for (std::size_t i = 0; i < 2 * ranks.size(); ++i) {
    if (order == Order::Mixed) {
      add(i % ranks.size(), static_cast<int>(i / ranks.size()));
    } else {
      add(i / 2, static_cast<int>(i % 2));
    }
  }
  return import_bytes(fmt::format(
      R"({{"distributedInfo": {{"rank": 9}}, "deviceProperties": [{{"id": 0, "name": "Card"}}],
          "traceEvents": [{}]}})",
      fmt::join(events, ",")));
}

/// For each trace: its rank, its pid, its number of calls and its kernels.
Names outline(const Recording& recording) {
  Names lines;
  for (const Trace& trace : recording.traces) {
    lines.push_back(fmt::format("{} {} {} {}", trace.rank.value_or(-1), trace.pid,
                                trace.calls.size(), fmt::join(names_of(trace, trace.ops), " ")));
  }
  return lines;
}

std::string process_name(int pid, std::string_view name) {
  return fmt::format(
      R"({{"ph": "M", "name": "process_name", "pid": {}, "args": {{"name": "{}"}}}})", pid, name);
}

}  // namespace

TEST_CASE("a merged file gives a trace for each rank, however the tool marked them") {
  const Names expected{"0 50 2 k0 k0", "3 51 2 k1 k1"};
  for (const Order order : {Order::RankAfterRank, Order::Mixed}) {
    const Recording by_argument = merge(
        {{"50", "0", R"(, "rank": 0)"}, {"3051", "3000", R"(, "rank": 3, "pid_raw": 51)"}}, order);
    CHECK(outline(by_argument) == expected);
    for (const Trace& trace : by_argument.traces) {
      CHECK(trace.complete);
      CHECK(names_of(trace, trace.devices) == Names{"Card"});
    }
    CHECK(outline(merge({{R"("[TP00] 50")", R"("[TP00] 0")"}, {R"("[TP03] 51")", R"("[TP03] 0")"}},
                        order)) == expected);
    CHECK(outline(merge({{R"("rank0_50")", R"("rank0_0")"}, {R"("rank3_51")", R"("rank3_0")"}},
                        order)) == expected);
    CHECK(outline(merge({{"50", "0", "", "[R0] "}, {"51", "1", "", "[R3] "}}, order)) == expected);
    CHECK(outline(merge({{"50", "0"}, {"51", "1"}}, order,
                        {process_name(50, "python_rank0"), process_name(0, "python_rank0"),
                         process_name(51, "RANK 3 - CPU"), process_name(1, "RANK 3 - GPU")})) ==
          expected);
  }
}

TEST_CASE("a grid of ranks is numbered in order") {
  CHECK(outline(merge({{R"("[TP00-PP01] 50")", R"("[TP00-PP01] 0")"},
                       {R"("[TP00-PP00] 51")", R"("[TP00-PP00] 0")"}},
                      Order::Mixed)) == Names{"1 50 2 k0 k0", "0 51 2 k1 k1"});
}

TEST_CASE("unmarked processes are told apart by their order in the file, or by their calls' ids") {
  const Names expected{"-1 50 2 k0 k0", "-1 51 2 k1 k1"};
  CHECK(outline(merge({{"50", "0"}, {"51", "0"}}, Order::RankAfterRank)) == expected);
  CHECK(outline(merge({{"50", "0"}, {"51", "1", "", "", 100}}, Order::Mixed)) == expected);
}

TEST_CASE("work that either process may have launched is given to neither") {
  const Recording recording = merge({{"50", "0"}, {"51", "1"}}, Order::Mixed);
  REQUIRE(outline(recording) == Names{"-1 50 2 ", "-1 51 2 ", "-1 0 0 k0 k0", "-1 0 0 k1 k1"});
  CHECK_FALSE(recording.traces[2].complete);
  CHECK(mentions(recording.traces[2].warnings, "does not say which one launched"));
}

TEST_CASE("operators under a pid of their own stay with the only process") {
  const Recording recording =
      merge({{"50", "0"}}, Order::Mixed,
            {event("cpu_op", "aten::mm", "5", "9", R"("args": {"Input Dims": [[2, 3]]})")});
  REQUIRE(outline(recording) == Names{"9 50 2 k0 k0"});
  const Trace& trace = recording.traces[0];
  REQUIRE(names_of(trace, trace.ranges) == Names{"aten::mm"});
  CHECK(trace.operand_lists[trace.ranges[0].operands].at(0).sizes ==
        std::vector<std::int64_t>{2, 3});
}

TEST_CASE("a communication kernel keeps its group, size and number") {
  const Trace trace = import_trace(pytorch_file(
      {event("kernel", "ncclDevKernel_Generic", "5", "2",
             R"("args": {"device": 1, "stream": 20, "Collective name": "allreduce", "Seq": 66,
                "In msg nelems": 1024, "Process Group Name": "3", "Process Group Ranks": "[0, 2]"})")}));
  REQUIRE(trace.collective_notes.size() == 1);
  const CollectiveNote& note = trace.collective_notes[0];
  CHECK(note == CollectiveNote{5000, 7000, 1024, 66, 20, note.operation, note.group, 1});
  CHECK(trace.strings[note.operation] == "allreduce");
  CHECK(trace.strings[note.group] == "3 [0, 2]");
}

TEST_CASE("processes that each communicate from a GPU of their own are ranked by it") {
  const auto ranks_with = [](int second_device, std::string_view kernel) {
    const Recording recording = import_bytes(database(fmt::format(R"(
      CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
      INSERT INTO StringIds VALUES (1, '{}');
      CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, deviceId, shortName);
      INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1, 2, 8 << 24, 1, 1), (1, 2, 9 << 24, {}, 1);)",
                                                                  kernel, second_device)));
    return std::pair(recording.traces.at(0).rank.value_or(-1),
                     recording.traces.at(1).rank.value_or(-1));
  };
  CHECK(ranks_with(0, "ncclDevKernel_SendRecv") == std::pair(1, 0));
  CHECK(ranks_with(1, "ncclDevKernel_SendRecv") == std::pair(-1, -1));
  CHECK(ranks_with(0, "gemm") == std::pair(-1, -1));
}

}  // namespace gpudiag::test
