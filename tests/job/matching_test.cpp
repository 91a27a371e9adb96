#include "tests/job/ranks.hpp"

namespace gpudiag::test {
namespace {

std::vector<Index> timelines_in(const Collective& collective) {
  std::vector<Index> indexes;
  indexes.reserve(collective.members.size());
  for (const Member& member : collective.members) indexes.push_back(member.timeline);
  return indexes;
}

std::ptrdiff_t count_among(const Job& job, const std::vector<Index>& timelines) {
  return std::ranges::count(job.collectives, timelines, timelines_in);
}

}  // namespace

TEST_CASE("communication is exposed only where no other work runs") {
  Ranks ranks(1);
  ranks[0].kernel(kAllReduce, 0, 100, 8).kernel("gemm", 20, 50).kernel(kAllReduce, 90, 130, 9);
  ranks[0].kernel("gemm", 200, 300).kernel(kAllReduce, 210, 220, 8);
  const Job job = ranks.job();
  CHECK(job.exposed_communication(0) == 100 * kUs);
  CHECK(job.exposed_communication(0, {kSecond + 10 * kUs, kSecond + 60 * kUs}) == 20 * kUs);
  CHECK_FALSE(job.collective_wait(0));
}

TEST_CASE("ranks with clocks of their own are matched and aligned") {
  Ranks ranks(3);
  train(ranks[0], 0, 20, 3000);
  train(ranks[1], 0, 20, 0);
  train(ranks[2], 0, 20, 1000);
  const Job job = ranks.job();
  REQUIRE(count_among(job, {0, 1, 2}) == 20);
  CHECK(job.collective_wait(0) == 20 * 3000 * kUs);
  CHECK(job.collective_wait(1) == 0);
  CHECK(job.collective_wait(2) == 20 * 1000 * kUs);
  CHECK(job.collective_wait(0, {0, kSecond + (step_end(1) - 600) * kUs}) == 5500 * kUs);
  CHECK(job.clock_offsets == std::vector<std::optional<Nanos>>{0, -60 * kSecond, -120 * kSecond});
  const Member& late = job.collectives[0].shortest();
  CHECK(late.timeline == 1);
  CHECK(job.timelines[1]->work[late.work].start == late.start);
}

TEST_CASE("profiles that start and end some collectives apart are matched where they overlap") {
  Ranks ranks(3);
  train(ranks[0], 8, 20, 3000);
  train(ranks[1], 0, 30, 0);
  train(ranks[2], 3, 33, 0);
  const Job job = ranks.job();
  CHECK(count_among(job, {0, 1, 2}) == 12);
  CHECK(count_among(job, {1, 2}) == 15);
  CHECK(job.clock_offsets[2] == -120 * kSecond);
}

TEST_CASE("a lost record spoils only its own collective") {
  Ranks ranks(2);
  train(ranks[0], 0, 30, 3000);
  train(ranks[1], 0, 7, 0);
  train(ranks[1], 8, 30, 0);
  const Job job = ranks.job();
  CHECK(job.collectives.size() == 29);
  CHECK(job.clock_offsets[1] == -60 * kSecond);
}

TEST_CASE("clocks may drift apart") {
  Ranks ranks(2);
  ranks[1].drift = 80e-6;
  for (Rank& rank : ranks) train(rank, 0, 1000, 0);
  CHECK(ranks.job().collectives.size() == 1000);
}

TEST_CASE("ranks that run the same code in different groups are kept apart") {
  Ranks ranks(4);
  for (int rank = 0; rank < 4; ++rank) train(ranks[rank], 0, 20, 500, 1 + rank % 2);
  const Job apart = ranks.job();
  CHECK(count_among(apart, {0, 2}) == 20);
  CHECK(count_among(apart, {1, 3}) == 20);
  CHECK(apart.collectives.size() == 40);
  CHECK_FALSE(apart.clock_offsets[1]);

  // Groups across the first ones, on another stream, link all the clocks.
  for (int rank = 0; rank < 4; ++rank) {
    for (int step = 0; step < 10; ++step) {
      const Nanos end = step_end(2 * step, 3 + rank / 2) + 2500;
      ranks[rank].kernel(kAllReduce, end - 200, end, 9);
    }
  }
  const Job linked = ranks.job();
  CHECK(count_among(linked, {0, 1}) == 10);
  CHECK(count_among(linked, {2, 3}) == 10);
  CHECK(linked.collectives.size() == 60);
  CHECK(linked.clock_offsets[3] == -180 * kSecond);
}

TEST_CASE("named groups and sequence numbers decide where the times cannot") {
  Ranks ranks(4);
  for (int rank = 0; rank < 4; ++rank) {
    for (int step = rank; step < rank + 3; ++step) {
      ranks[rank]
          .kernel(kAllReduce, step * 1000, step * 1000 + 100)
          .note("allreduce", rank < 2 ? "a" : "b", step + 1);
    }
  }
  const Job job = ranks.job();
  CHECK(count_among(job, {0, 1}) == 2);
  CHECK(count_among(job, {2, 3}) == 2);
  CHECK(job.collectives.size() == 4);
  CHECK(job.clock_offsets[1] == -60 * kSecond);
}

TEST_CASE("a broadcast is matched by its place, although its root ends early") {
  Ranks ranks(2);
  for (Rank& rank : ranks) train(rank, 0, 5, 0);
  for (int step = 0; step < 5; ++step) {
    const Nanos start = step_end(step) - 7900;
    ranks[0].kernel("ncclDevKernel_Broadcast_RING_LL", start, start + 10);
    ranks[1].kernel("ncclDevKernel_Broadcast_RING_LL", start + 500, start + 530);
  }
  const Job job = ranks.job();
  CHECK(std::ranges::count(job.collectives, CollectiveOp::Broadcast, &Collective::op) == 5);
  CHECK(job.collective_wait(1) == 5 * 20 * kUs);
}

TEST_CASE("the send-and-receive kernel is matched only as an all-to-all") {
  for (const bool all_to_all : {false, true}) {
    Ranks ranks(2);
    for (Rank& rank : ranks) {
      for (int step = 0; step < 5; ++step) {
        const Nanos end = step_end(step);
        rank.kernel("ncclDevKernel_SendRecv", end - 100, end);
        rank.range(all_to_all ? "nccl:all_to_all" : "nccl:coalesced", end - 110, end - 90);
      }
    }
    CHECK(ranks.job().collectives.size() == (all_to_all ? 5 : 0));
  }
}

TEST_CASE("one process's GPUs are matched on their common clock") {
  Ranks ranks(1);
  train(ranks[0], 0, 10, 2000);
  ranks[0].device = 1;
  train(ranks[0], 0, 10, 0);
  const Job job = ranks.job();
  CHECK(job.collective_wait(0) == 10 * 2000 * kUs);
  CHECK(job.clock_offsets == std::vector<std::optional<Nanos>>{0, 0});
}

TEST_CASE("the processes of one session are aligned without a collective") {
  Ranks ranks(3, Format::Nsys);
  for (Rank& rank : ranks) rank.kernel("gemm", 0, 100).trace.session = "one.sqlite";
  ranks[0].trace.session = "other.sqlite";
  CHECK(ranks.job().clock_offsets == std::vector<std::optional<Nanos>>{std::nullopt, 0, 0});
}

TEST_CASE("what cannot be the same collective is not matched") {
  SUBCASE("two stretches of one rank") {
    Ranks ranks(2);
    ranks[1].trace.rank = 0;
    for (Rank& rank : ranks) train(rank, 0, 10, 0);
    CHECK(ranks.job().collectives.empty());
  }
  SUBCASE("runs at different times on one host") {
    Ranks ranks(2, Format::Gpudiag);
    ranks[1].clock_ahead = 5 * kSecond;
    for (Rank& rank : ranks) train(rank, 0, 10, 0);
    CHECK(ranks.job().collectives.empty());
  }
  SUBCASE("a single one on each of two clocks") {
    Ranks ranks(2);
    for (Rank& rank : ranks) train(rank, 0, 1, 0);
    CHECK(ranks.job().collectives.empty());
  }
}

}  // namespace gpudiag::test
