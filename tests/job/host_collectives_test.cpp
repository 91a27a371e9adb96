#include <fstream>
#include <sstream>

#include "tests/job/ranks.hpp"
#include "trace/trace_file.hpp"

namespace gpudiag::test {
namespace {

constexpr ThreadId kWorker = 2;
constexpr std::string_view kDistributed = "/lib/torch/distributed/distributed_c10d.py";

/// gloo's all-reduce of a GPU tensor, which takes 1 ms once every rank has joined.
void reduce_through_host(Rank& rank, Nanos wait, std::uint64_t bytes, ThreadId thread) {
  for (int step = 0; step < 10; ++step) {
    const Nanos end = step_end(step);
    const Nanos start = end - 1000 - wait;
    rank.kernel("gemm", start - 900, start - 100)
        .copy(CopyDirection::Download, bytes, start - 20, kMainThread);
    rank.call("cudaStreamSynchronize", start - 15, start, thread)
        .copy(CopyDirection::Upload, bytes, end + 1, thread);
  }
}

}  // namespace

TEST_CASE("gloo's ranges on a thread without CUDA calls are matched") {
  Ranks ranks(2);
  for (int step = 0; step < 10; ++step) {
    const Nanos end = step_end(step);
    ranks[0].range("gloo:all_reduce", end - 5000, end, kWorker).kernel("gemm", end + 50, end + 900);
    ranks[1].range("gloo:all_reduce", end - 1000, end, kWorker).kernel("gemm", end + 50, end + 900);
  }
  const Job job = ranks.job();
  REQUIRE(job.collectives.size() == 10);
  CHECK(job.collective_wait(0) == 10 * 4000 * kUs);
  CHECK(job.exposed_communication(0) == 0);
  const Member& member = job.collectives[3].members[0];
  CHECK(member.on_host());
  CHECK(member.thread == kWorker);
  CHECK(member.step == 3);
}

TEST_CASE("a rank that waits for its own GPU inside gloo's range is the late one") {
  Ranks ranks(2);
  reduce_through_host(ranks[0], 4000, 4096, kWorker);
  reduce_through_host(ranks[1], 0, 4096, kWorker);
  for (Rank& rank : ranks) {
    for (int step = 0; step < 10; ++step) {
      rank.range("gloo:all_reduce", step_end(step) - 6000, step_end(step) + 20, kWorker);
    }
  }
  CHECK(ranks.job().collective_wait(0) == 10 * 4000 * kUs);
}

TEST_CASE("without ranges, gloo shows in the round trips of its threads") {
  Ranks ranks(2, Format::Gpudiag);
  SUBCASE("of equal size") {
    reduce_through_host(ranks[0], 4000, 4096, kWorker);
    reduce_through_host(ranks[1], 0, 4096, kWorker);
    const Job job = ranks.job();
    REQUIRE(job.collective_wait(0) == 10 * 4000 * kUs);
    const Member& member = job.collectives[0].members[0];
    CHECK(job.timelines[0]->steps[member.step].start == member.end);
    CHECK(member.thread == kWorker);
  }
  SUBCASE("but not of different sizes") {
    reduce_through_host(ranks[0], 4000, 4096, kWorker);
    reduce_through_host(ranks[1], 0, 8192, kWorker);
    CHECK(ranks.job().collectives.empty());
  }
  SUBCASE("and not those of the program's own thread") {
    for (Rank& rank : ranks) reduce_through_host(rank, 0, 4096, kMainThread);
    CHECK(ranks.job().collectives.empty());
  }
}

TEST_CASE("the root of gloo's broadcast waits for a receiver, which only uploads") {
  Ranks ranks(2, Format::Gpudiag);
  for (int step = 0; step < 10; ++step) {
    const Nanos sent = step_end(step) - 3000;
    ranks[0].copy(CopyDirection::Download, 512, sent - 4020, kMainThread);
    ranks[0].call("cudaStreamSynchronize", sent - 4015, sent - 4000, kWorker);
    ranks[1].call("cudaEventRecord", sent - 101, sent - 100, kMainThread);
    for (Rank& rank : ranks) rank.copy(CopyDirection::Upload, 512, sent + 1, kWorker);
  }
  for (Rank& rank : ranks) reduce_through_host(rank, 0, 4096, kWorker);
  const Job job = ranks.job();
  CHECK(job.collective_wait(0) == 10 * 3900 * kUs);
  CHECK(job.collective_wait(1) == 0);
}

TEST_CASE("a rank sampled inside a barrier waits for the one that is not") {
  Ranks ranks(2, Format::Gpudiag);
  for (Rank& rank : ranks) rank.kernel("gemm", 0, 100).kernel("gemm", 43'000, 43'100);
  ranks[0].python(kDistributed, "barrier", 1000, 42'000);
  SUBCASE("if that one is running") {
    ranks[1].python("train.py", "load", 1000, 42'000);
    const Job job = ranks.job();
    REQUIRE(job.collectives.size() == 1);
    CHECK(job.collective_wait(0) == 40'000 * kUs);
    CHECK(job.collective_wait(1) == 0);
    CHECK(job.collectives[0].shortest().step == 1);
  }
  SUBCASE("but not for a process that is no rank") {
    ranks[1].python("train.py", "load", 1000, 42'000).trace.rank.reset();
    CHECK(ranks.job().collectives.empty());
  }
  SUBCASE("and not when two ranks are unaccounted for") {
    ranks[1].python("train.py", "load", 1000, 42'000);
    ranks.push_back(ranks[1]);
    ranks[2].trace.rank = 2;
    CHECK(ranks.job().collectives.empty());
  }
}

TEST_CASE("the recorded ranks that take turns each wait at a barrier") {
  std::ostringstream bytes;
  bytes << std::ifstream(GPUDIAG_SOURCE_DIR "/tests/fixtures/programs/two_ranks.gpudiag").rdbuf();
  Recording recording = read_trace_file(bytes.str());
  Ranks ranks(2);
  for (Trace& trace : recording.traces) ranks.at(trace.rank.value()).trace = std::move(trace);
  const Job job = ranks.job();
  REQUIRE(job.collectives.size() == 2);
  CHECK(job.collectives[0].shortest().timeline == 0);
  CHECK(job.collectives[1].shortest().timeline == 1);
  CHECK(job.clock_offsets == std::vector<std::optional<Nanos>>{0, 0});
}

}  // namespace gpudiag::test
