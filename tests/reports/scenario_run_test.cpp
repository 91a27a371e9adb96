#include "scenarios/scenario_run.hpp"

#include <doctest/doctest.h>

#include "tests/reports/examples.hpp"

namespace gpudiag::test {
namespace {

/// The example with only what was measured, ready to be changed and concluded.
ScenarioRun unconcluded_run() {
  ScenarioRun run = example_run();
  for (VariantRun& each : run.variants) each.improvement.reset();
  return run;
}

TEST_CASE("a variant's time is the median, and an outlier does not widen its spread") {
  const Timing timing = *example_run().variants[0].timing;
  CHECK(timing.median_ns == 8 * kMillisecond);
  CHECK(timing.min_ns == 4 * kMillisecond);
  CHECK(timing.max_ns == 40 * kMillisecond);
  CHECK(timing.spread == doctest::Approx(0.1));
}

TEST_CASE("the median of an even count lies between the middle samples") {
  ScenarioRun run = unconcluded_run();
  run.variants[0].result->samples_ns = {40, 10, 30, 20};
  conclude(run);
  CHECK(run.variants[0].timing->median_ns == 25);
}

TEST_CASE("a cure's measured saving stands beside the problem's first prediction") {
  const ScenarioRun run = example_run();
  CHECK_FALSE(run.variants[0].improvement);
  const Improvement improvement = *run.variants[1].improvement;
  CHECK(improvement.speedup == doctest::Approx(4));
  CHECK(improvement.measured_saving == doctest::Approx(0.75));
  CHECK(*improvement.predicted_saving == doctest::Approx(0.7));
  CHECK(run.verdict ==
        "A timer reads 30x too little. `fast` is 4.0x as fast as `slow`: 2.00 ms against 8.00 ms.");
}

TEST_CASE("a cure earns no speed-up") {
  ScenarioRun run = unconcluded_run();
  SUBCASE("with a wrong result") {
    run.variants[1].outcome = Outcome::Wrong;
    conclude(run);
    CHECK(run.verdict.starts_with("`fast` computed a wrong result."));
  }
  SUBCASE("without samples") {
    run.variants[1].result->samples_ns.clear();
    conclude(run);
  }
  SUBCASE("when the problem crashed") {
    run.variants[0] = {run.variants[0].variant, Outcome::Crashed};
    conclude(run);
    CHECK(run.verdict == "`slow` crashed.");
  }
  CHECK_FALSE(run.variants[1].improvement);
  CHECK_FALSE(contains(run.verdict, "as fast"));
}

TEST_CASE("the verdict does not call noise a speed-up") {
  ScenarioRun run = unconcluded_run();
  run.variants[1].result->samples_ns = {7'900'000};
  conclude(run);
  CHECK(run.variants[1].improvement);
  CHECK_FALSE(contains(run.verdict, "as fast"));
}

TEST_CASE("a problem that does not occur on this card is reported as such") {
  ScenarioRun run = unconcluded_run();
  Report& report = run.variants[0].diagnosis->report;
  report.findings.clear();
  conclude(run);
  CHECK(run.verdict.starts_with("On this card, `slow` shows no unsynced-timer."));

  SUBCASE("unless the rule was not checked") {
    report.not_checked = {{"unsynced-timer", "it is ignored"}};
    conclude(run);
    CHECK(run.variants[0].not_shown.empty());
  }
}

}  // namespace
}  // namespace gpudiag::test
