#include "analysis/attribution/idle_parts.hpp"
#include "analysis/job/idle_in_collectives.hpp"
#include "analysis/timeline/transfers.hpp"
#include "rules/rule.hpp"

namespace gpudiag {
namespace {

// Enough to see that it repeats, and little enough to see each launch.
constexpr std::ptrdiff_t kIterationsAround = 1;

template <class Test>
void add_gap(const Context& context, Claim& claim, const Work& work, Test wanted) {
  for (const Spell& part : IdleParts(context.timeline, work)) {
    if (wanted(part.cause))
      append(claim.time, {std::max(part.start, context.phase.time.start), part.end});
  }
}

}  // namespace

Context::Context(const Job& job_in, Index device_in, const Phase& phase_in)
    : PhaseFacts(*job_in.timelines[device_in], phase_in),
      job(job_in),
      device(device_in),
      host_collectives(host_collective_time(job_in, device_in)) {}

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

bool Context::in_host_collective(Interval time) const {
  // The exchange itself lies between a download and an upload.
  constexpr Nanos kHandOver = 500 * kMicrosecond;
  return !overlapping(host_collectives, {time.start - kHandOver, time.end + kHandOver}).empty();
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
  std::vector<Interval> gaps = claim_gaps(cause).time;
  if (gaps.empty()) return focus_at(phase.time.start);
  const auto long_but_not_odd = gaps.begin() + std::ssize(gaps) * 3 / 4;
  std::ranges::nth_element(gaps, long_but_not_odd, {},
                           [](Interval gap) { return std::pair(gap.length(), gap.start); });
  return focus_at(long_but_not_odd->start);
}

Claim Context::claim(const WorkTest& gap_before, const WorkTest& itself) const {
  Claim result{device};
  for (const Work& each : work()) {
    if (gap_before && gap_before(each)) {
      add_gap(*this, result, each, [](IdleCause cause) { return cause != IdleCause::Requests; });
    }
    if (itself && itself(each)) append(result.time, each.busy_time());
  }
  return result;
}

Claim Context::claim_gaps(IdleCause cause) const {
  Claim result{device};
  for (const Work& each : work())
    add_gap(*this, result, each, [&](IdleCause of_part) { return of_part == cause; });
  return result;
}

bool Context::weigh(Finding& finding, double observed, const Edit& cure) const {
  if (observed < kWorthAMention) return false;
  finding.predicted_saving = predict_saving(timeline, phase, cure);
  // A loader sets its own pace, so letting the host run ahead of the GPU gains nothing then.
  const double starved = idle_share(IdleCause::Input);
  if (finding.predicted_saving && starved > observed && starved >= kWorthAWarning) {
    finding.predicted_saving = std::min(*finding.predicted_saving, observed);
  }
  return set_severity(finding, observed);
}

bool set_severity(Finding& finding, double observed) {
  const double saving = finding.predicted_saving.value_or(observed);
  const bool visible = observed >= kClearlyVisible;
  finding.severity = saving >= kWorthAWarning && visible ? Severity::Warning : Severity::Info;
  return saving >= kWorthAMention;
}

void explain_larger_saving(Finding& finding, double share, std::string_view reason) {
  if (finding.predicted_saving.value_or(share) >= share + kClearlyVisible)
    finding.explanation += fmt::format("\nThe saving is more than that share, because {}.", reason);
}

void reconcile_saving(Finding& finding, double idle) {
  explain_larger_saving(finding, idle, "the cure also lets the host get further ahead of the GPU");
  if (finding.predicted_saving.value_or(idle) <= idle - kClearlyVisible) {
    finding.explanation +=
        "\nThe saving is less than that share, because a part of it is the cost of tracing, or "
        "other work would then hold the GPU up.";
  }
}

std::optional<std::string> lacks_kind_of_memory(const Context& context) {
  const bool unknown = std::ranges::any_of(context.work(), [](const Work& work) {
    return crosses_bus(*work.op) && work.op->host_memory == HostMemory::Unknown &&
           !is_small_transfer(*work.op);
  });
  if (!unknown) return std::nullopt;
  return "this trace does not say which copies use pinned memory; record with `gpudiag trace`";
}

Findings one_finding(Finding finding, Claim claim, Depth depth) {
  Findings findings(1);
  findings[0] = {std::move(finding), depth};
  findings[0].claims.push_back(std::move(claim));
  return findings;
}

}  // namespace gpudiag
