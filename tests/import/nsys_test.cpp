#include <fmt/format.h>

#include <filesystem>

#include "tests/import/importing.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gpudiag::test {
namespace {

namespace fs = std::filesystem;

Recording small_export(const std::string& changes = "") {
  return import_bytes(database(fixture("small_nsys.sql") + changes));
}

// Kernel i starts at i * 10, on pages of 512 bytes.
std::string many_kernels(int count) {
  return database(fmt::format(R"(
    PRAGMA page_size = 512;
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT i * 10, i * 10 + 5 FROM n;
    CREATE TABLE CUPTI_ACTIVITY_KIND_MEMSET (start, end);
    INSERT INTO CUPTI_ACTIVITY_KIND_MEMSET VALUES (1, 2);)",
                              count));
}

}  // namespace

TEST_CASE("an export gives a trace for each process that used CUDA") {
  const Recording recording = small_export();
  REQUIRE(recording.traces.size() == 2);
  const Trace& first = recording.traces[0];
  const Trace& second = recording.traces[1];
  CHECK(first.format == Format::Nsys);
  CHECK(first.complete);
  CHECK(first.warnings.empty());
  CHECK(first.pid == 10);
  CHECK(first.program == "python3");
  CHECK_FALSE(first.rank);
  CHECK_FALSE(first.session.empty());
  CHECK(second.session == first.session);
  CHECK(second.pid == 20);
  CHECK(second.rank == 1);
  CHECK(names_of(second, second.calls) == Names{"cudaGraphLaunch"});
  CHECK(second.ops ==
        std::vector<GpuOp>{
            {.start = 2600, .end = 7000, .correlation = 1, .stream = 13, .kind = OpKind::Graph}});
}

TEST_CASE("an export's calls lose their suffixes and keep their work") {
  const Trace trace = small_export().traces.at(0);
  REQUIRE(names_of(trace, trace.calls) ==
          Names{"cudaLaunchKernel", "cudaMemcpyAsync", "cudaStreamSynchronize"});
  CHECK(trace.calls[0].thread == 11);
  CHECK(trace.calls[2].stream == 7);
  REQUIRE(names_of(trace, trace.ops) == Names{"void scale<float>(float*)", "", ""});
  CHECK(trace.ops[0].correlation == trace.calls[0].correlation);
  CHECK(trace.ops[0].blocks == 20);
  CHECK(trace.ops[0].threads_per_block == 128);
  CHECK(trace.ops[1].direction == CopyDirection::Upload);
  CHECK(trace.ops[1].host_memory == HostMemory::Pageable);
  CHECK(trace.ops[1].bytes == 4096);
  CHECK(trace.ops[2].kind == OpKind::Memset);
  CHECK(trace.overheads == std::vector<Overhead>{{100, 200, 11, OverheadKind::Tracer},
                                                 {1300, 1700, 11, OverheadKind::QueueFull}});
}

TEST_CASE("a download's host memory is its destination") {
  const Recording recording =
      small_export("UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET copyKind = 2, srcKind = 2, dstKind = 1");
  CHECK(recording.traces.at(0).ops.at(1).direction == CopyDirection::Download);
  CHECK(recording.traces.at(0).ops.at(1).host_memory == HostMemory::Pinned);
}

TEST_CASE("each process sees its own card as device 0") {
  const Recording recording = small_export();
  const Trace& first = recording.traces.at(0);
  const Trace& second = recording.traces.at(1);
  REQUIRE(names_of(first, first.devices) == Names{"Card A"});
  const Device& card = first.devices[0];
  CHECK(first.strings[card.uuid] == "GPU-12345678-0000-0000-0000-0000000000ab");
  CHECK(card == Device{.name = card.name,
                       .uuid = card.uuid,
                       .compute_major = 9,
                       .sm_count = 132,
                       .max_threads_per_sm = 2048,
                       .max_sm_clock_mhz = 1980,
                       .memory_bytes = 150109880320,
                       .memory_bytes_per_second = 4814304000000,
                       .l2_bytes = 62914560});
  REQUIRE(names_of(second, second.devices) == Names{"Card B"});
  CHECK(second.devices[0].id == 0);
  CHECK(second.devices[0].uuid == 0);
}

TEST_CASE("an open NVTX range lasts to the end, and emit_nvtx's ranges are operators") {
  const Trace trace = small_export().traces.at(0);
  REQUIRE(names_of(trace, trace.ranges) == Names{"epoch", "aten::mul"});
  CHECK(trace.ranges[0].kind == RangeKind::Annotation);
  CHECK(trace.ranges[0].end == 9200);
  CHECK(trace.ranges[1].kind == RangeKind::Operator);
  CHECK(trace.operand_lists[trace.ranges[1].operands] == std::vector<Operand>{{{8, 4}, {}, 0}});
}

TEST_CASE("negative times shift all processes alike") {
  const Recording recording = small_export("UPDATE NVTX_EVENTS SET start = -300 WHERE textId = 8");
  CHECK(recording.traces.at(0).ranges.at(0).start == 0);
  CHECK(recording.traces.at(1).ops.at(0).start == 2900);
}

TEST_CASE("tables and columns may be missing or in another order, and rows untimed") {
  const Trace trace = import_trace(database(R"(
    CREATE TABLE StringIds (value, id);
    INSERT INTO StringIds VALUES ('gemm', 3);
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (shortName, novelty, END, start);
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (3, 0, 20, 10), (3, 0, NULL, 30), (3, 0, 0, 0))"));
  REQUIRE(names_of(trace, trace.ops) == Names{"gemm"});
  CHECK(trace.ops[0].end == 20);
  CHECK_FALSE(trace.complete);
  CHECK(mentions(trace.warnings, "Skipped 2 events"));
}

TEST_CASE("an export without GPU work names the likely cause") {
  const Trace trace = import_trace(database("CREATE TABLE StringIds (id, value)"));
  CHECK(trace.format == Format::Nsys);
  CHECK(trace.complete);
  CHECK(mentions(trace.warnings, "nsys profile -t cuda"));
}

TEST_CASE("lost events make only their own process incomplete") {
  const Recording recording = small_export(R"(
    CREATE TABLE DIAGNOSTIC_EVENT (text, globalPid);
    INSERT INTO DIAGNOSTIC_EVENT VALUES ('Not all CUDA events might have been collected.', 10 << 24),
                                        ('Number of dropped CUPTI events: 12.', 20 << 24))");
  CHECK(recording.traces.at(0).complete);
  CHECK_FALSE(recording.traces.at(1).complete);
  CHECK(mentions(recording.traces.at(1).warnings, "dropped CUPTI events: 12"));
}

TEST_CASE("a gzipped export reads like a plain one") {
  const std::string bytes = database(fixture("small_nsys.sql"));
  CHECK(rows_of(import_bytes(gzipped(bytes)).traces.at(0)) == rows_of(small_export().traces.at(0)));
}

TEST_CASE("an export in WAL mode under an odd name is read without a change to its folder") {
  std::string bytes = database(fixture("small_nsys.sql"));
  bytes[18] = bytes[19] = 2;
  const ScratchFolder folder;
  const std::string path = folder.write("a b?mode=rw#%41.db", bytes);
  CHECK(import_paths({path}).traces.size() == 2);
  CHECK(contents_of(path) == bytes);
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a cut export gives the rows before the cut") {
  const std::string whole = many_kernels(2000);
  const Trace trace = import_trace(whole.substr(0, whole.size() / 2 + 100));
  CHECK_FALSE(trace.complete);
  CHECK(mentions(trace.warnings, "cut short"));
  REQUIRE(trace.ops.size() > 800);
  CHECK(trace.ops.size() < 1200);
  CHECK(trace.ops.back().start == std::ssize(trace.ops) * 10);

  CHECK(mentions(error_for(whole.substr(0, 50)), "cut short"));
  CHECK(mentions(error_for(whole.substr(0, 300)), "cut short"));
}

TEST_CASE("an export cut anywhere, even within its schema, never passes for complete") {
  const std::string whole = database(fixture("small_nsys.sql"));
  int readable = 0;
  for (std::size_t size = 512; size < whole.size(); size += 256) {
    const std::string error = error_for(whole.substr(0, size));
    if (error != "no error") {
      CHECK(mentions(error, "cut short"));
      continue;
    }
    ++readable;
    CHECK_FALSE(import_bytes(whole.substr(0, size)).traces.at(0).complete);
  }
  CHECK(readable > 20);
}

TEST_CASE("a damaged page costs the rest of its table only") {
  std::string bytes = many_kernels(2000);
  bytes.replace(bytes.size() / 1024 * 512, 512, 512, '\xEE');
  const Trace trace = import_trace(bytes);
  CHECK_FALSE(trace.complete);
  CHECK(mentions(trace.warnings, "rows of CUPTI_ACTIVITY_KIND_KERNEL are missing"));
  CHECK(trace.ops.at(0).kind == OpKind::Memset);
}

TEST_CASE("views and generated columns are never run") {
  const Recording recording = small_export(R"(
    DROP TABLE NVTX_EVENTS;
    CREATE VIEW NVTX_EVENTS AS
      WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i AS start, i AS end FROM n;
    ALTER TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE ADD bytes AS (length(hex(zeroblob(500)))))");
  CHECK(recording.traces.at(0).ranges.empty());
  CHECK(recording.traces.at(1).ops.at(0).bytes == 0);
}

TEST_CASE("pages that point at each other many times over do not hang the import") {
  constexpr std::size_t kPageBytes = 512;
  constexpr char kPointers = 60;
  std::string bytes = many_kernels(2000);
  // Pages 2 to 9 become interior pages whose every pointer leads to the next: 60^8 leaves.
  for (char page = 2; page <= 9; ++page) {
    const std::string child = {0, 0, 0, static_cast<char>(page + 1)};
    std::string content = std::string{5, 0, 0, 0, kPointers, 1, 0, 0} + child;
    for (char cell = 0; cell < kPointers; ++cell) content += {1, 0};
    content.resize(kPageBytes / 2);
    content += child + '\1';
    content.resize(kPageBytes);
    bytes.replace((page - 1) * kPageBytes, kPageBytes, content);
  }
  CHECK(mentions(error_for(bytes), "far more data than its size holds"));
}

TEST_CASE("one huge name on every row does not hang the import") {
  CHECK(mentions(error_for(database(fixture("small_nsys.sql") + R"(
    UPDATE StringIds SET value = hex(zeroblob(500000)) WHERE id = 6;
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
    INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT i, i, 0, 0, 6 FROM n)")),
                 "far more data than its size holds"));
}

TEST_CASE("other databases, and strings past the limit, are rejected") {
  CHECK(mentions(error_for(database("CREATE TABLE users (id)")), "no Nsight Systems tables"));
  CHECK(mentions(
      error_for(database(fixture("small_nsys.sql") +
                         "UPDATE StringIds SET value = hex(zeroblob(600000)) WHERE id = 7")),
      "limit of 1 MiB"));
}

}  // namespace gpudiag::test
