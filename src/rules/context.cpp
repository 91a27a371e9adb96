#include "analysis/attribution/launching_framework.hpp"
#include "analysis/timeline/intervals.hpp"
#include "rules/rule.hpp"

namespace gpudiag {
namespace {

// Enough to see that it repeats, and little enough to see each launch.
constexpr std::ptrdiff_t kIterationsAround = 1;

// A cure also saves host time that left no gap, so the gaps alone may be a little under a tenth.
constexpr double kClearlyVisible = 0.07;

}  // namespace

Context::Context(const Timeline& timeline_in, const Phase& phase_in)
    : timeline(timeline_in),
      phase(phase_in),
      trace(*timeline.trace),
      framework(launching_framework(timeline)),
      account(account_for(timeline, phase)),
      totals(work_totals(timeline, phase)),
      timers(audit_timers(timeline)) {}

std::string Context::rate(std::int64_t count, std::string_view noun) const {
  const auto iterations = static_cast<std::int64_t>(phase.steady_iterations().size());
  if (iterations == 0) return count_of(count, noun);
  if (count * 10 < iterations * 9) {
    return fmt::format("{} in {}", count_of(count, noun), count_of(iterations, "iteration"));
  }
  return count_of((count + iterations / 2) / iterations, noun) + " per iteration";
}

bool Context::in_setup(const Step& step) const {
  return std::ranges::any_of(overlapping(timeline.one_time_costs, {step.start - 1, step.end + 1}),
                             [](const OneTimeCost& cost) {
                               return cost.cause == OneTimeCause::Autotuning ||
                                      cost.cause == OneTimeCause::LibrarySetup;
                             });
}

Focus Context::focus_at(Nanos time) const {
  const auto& iterations = phase.iterations;
  if (iterations.empty()) return {0, phase.time.start, phase.time.end};
  const std::ptrdiff_t last = std::ssize(iterations) - 1;
  const std::ptrdiff_t at =
      std::ranges::upper_bound(iterations, time, {}, &Iteration::end) - iterations.begin();
  return {
      0,
      std::min(time, iterations[std::clamp<std::ptrdiff_t>(at - kIterationsAround, 0, last)].start),
      std::max(time, iterations[std::min(at + kIterationsAround, last)].end)};
}

Focus Context::focus_on(IdleCause cause) const {
  std::vector<Nanos> gaps;
  gaps.reserve(std::ranges::count(work(), cause, &Work::idle_cause));
  for (const Work& each : work()) {
    if (each.idle_cause == cause) gaps.push_back(each.idle_before());
  }
  constexpr double kLongButNotOdd = 0.75;
  const Nanos typical = quantile(std::move(gaps), kLongButNotOdd);
  for (const Work& each : work()) {
    if (each.idle_cause == cause && each.idle_before() == typical)
      return focus_at(each.gap().start);
  }
  return focus_at(phase.time.start);
}

bool Context::weigh(Finding& finding, double observed, const Edit& cure) const {
  if (observed < kWorthAMention) return false;
  finding.predicted_saving = predict_saving(timeline, phase, cure);
  // A loader sets its own pace, so letting the host run ahead of the GPU gains nothing then.
  const double starved = idle_share(IdleCause::Input);
  if (finding.predicted_saving && starved > observed && starved >= kWorthAWarning) {
    finding.predicted_saving = std::min(*finding.predicted_saving, observed);
  }
  const double saving = finding.predicted_saving.value_or(observed);
  const bool visible = observed >= kClearlyVisible;
  finding.severity = saving >= kWorthAWarning && visible ? Severity::Warning : Severity::Info;
  return saving >= kWorthAMention;
}

}  // namespace gpudiag
