#include "report/report.hpp"
#include "tests/job/ranks.hpp"

namespace gpudiag::test {
namespace {

Report described(const Ranks& ranks) {
  Report report;
  report.devices.resize(ranks.size());
  describe_ranks(ranks.job(), report);
  return report;
}

double total_ns(const RankView& view, std::size_t lane, float RankSlice::* share) {
  double sum = 0;
  for (const RankSlice& slice : view.lanes.at(lane).slices) sum += slice.*share;
  return sum * static_cast<double>(view.length) /
         static_cast<double>(view.lanes[lane].slices.size());
}

}  // namespace

TEST_CASE("the whole run's lanes add up to the figures by rank") {
  Ranks ranks(2);
  train(ranks[0], 0, 20, 3000);
  train(ranks[1], 2, 20, 0);
  const Report report = described(ranks);
  CHECK(report.devices[0].compute_ns == 20 * 3900 * kUs);
  CHECK(report.devices[0].exposed_communication_ns == 20 * 3100 * kUs);
  CHECK(report.devices[0].collective_wait_ns == 18 * 3000 * kUs);
  const RankView& view = report.rank_views.back();
  REQUIRE(view.whole_run);
  CHECK(total_ns(view, 0, &RankSlice::compute) == doctest::Approx(20 * 3900e3));
  CHECK(total_ns(view, 0, &RankSlice::waiting) == doctest::Approx(18 * 3000e3));
  CHECK(total_ns(view, 1, &RankSlice::communication) == doctest::Approx(18 * 100e3));
  CHECK(view.lanes[1].aligned);
  CHECK(view.lanes[1].slices.front().compute == 0);
}

TEST_CASE("ranks without a common collective are drawn as not aligned") {
  Ranks ranks(2);
  for (Rank& rank : ranks) rank.kernel("gemm", 0, 1000);
  const RankView view = described(ranks).rank_views.at(0);
  CHECK(view.length == 1000 * kUs);
  CHECK(std::ranges::none_of(view.lanes, &RankLane::aligned));
}

TEST_CASE("of many ranks, the one that the others wait for is drawn") {
  Ranks ranks(100);
  for (int rank = 0; rank < 100; ++rank) train(ranks[rank], 0, 6, rank == 77 ? 0 : 2000);
  const RankView view = described(ranks).rank_views.at(0);
  CHECK(view.lanes.size() == 32);
  CHECK(std::ranges::count(view.lanes, 77, &RankLane::device) == 1);
}

}  // namespace gpudiag::test
