#include "analysis/long_run/long_run.hpp"
#include "report/summary.hpp"
#include "rules/rule.hpp"

namespace gpudiag::checks {
namespace {

// Clocks move by a step or two all the time.
constexpr double kSmallestDrop = 0.04;
constexpr double kOftenThrottled = 0.25;

// A sample counts as under load if the GPU was working this shortly before it.
constexpr Nanos kRecentWork = 2 * kMillisecond;

constexpr std::size_t kEarlyKernels = 10;

// A card heats up slowly, so the last tenth of a long run counts by itself.
constexpr std::size_t kLateParts = 10;
constexpr Nanos kIterationsCompared = 30;

// A loop of little but one kernel is a benchmark; a training loop that logs its laps is not.
constexpr double kOneKernelBenchmark = 0.8;

std::vector<DeviceSample> samples_under_load(const Timeline& timeline) {
  std::vector<DeviceSample> samples;
  for (const DeviceSample& sample : timeline.trace->device_samples) {
    const auto next = std::ranges::upper_bound(timeline.work, sample.time, {}, &Work::start);
    if (sample.device != timeline.device.id || next == timeline.work.begin()) continue;
    const Nanos idle_since = next != timeline.work.end() ? next->gap().start : timeline.span.end;
    if (sample.time - idle_since < kRecentWork) samples.push_back(sample);
  }
  return samples;
}

std::string_view reason_for(std::uint64_t reasons) {
  if ((reasons & kThermal) != 0) return "thermal";
  if ((reasons & kPowerBrake) != 0) return "power-brake";
  return (reasons & kHardwareSlowdown) != 0 ? "hardware" : "power";
}

std::string explain_reason(const Device& device, const std::vector<DeviceSample>& samples,
                           std::string_view reason) {
  if (reason == "thermal") {
    return fmt::format("The card got too hot ({} C).",
                       std::ranges::max(samples, {}, &DeviceSample::temperature_c).temperature_c);
  }
  if (reason != "power")
    return "The card's hardware protection stepped in, which points to its cooling or power "
           "supply.";
  const std::string limit =
      device.power_limit_mw > 0 ? fmt::format(" of {} W", device.power_limit_mw / 1000) : "";
  return fmt::format("The card reached its power limit{} and lowered its clock to stay under it.",
                     limit);
}

/// The heaviest kernel's duration before the clock fell, and once it had.
std::pair<Nanos, Nanos> kernel_before_and_after(const Timeline& timeline, const Work& heaviest,
                                                Nanos throttled_from) {
  std::vector<Nanos> before;
  std::vector<Nanos> after;
  for (const Work& work : timeline.work) {
    if (work.op->name != heaviest.op->name || work.op->blocks != heaviest.op->blocks) continue;
    if (work.start >= throttled_from) {
      after.push_back(work.length());
    } else if (before.size() < kEarlyKernels) {
      before.push_back(work.length());
    }
  }
  return {median(before), median(after)};
}

bool laps_slow_down(const AuditedTimer& timer) {
  if (std::ssize(timer) < kRecurring || !timer[0].span->pair->certain) return false;
  Nanos best = kMaxTime;
  std::vector<Nanos> late;
  for (const AuditedSpan& lap : std::span(timer).first(timer.size() / 2))
    best = std::min(best, lap.actual);
  for (const AuditedSpan& lap : std::span(timer).subspan(timer.size() / 2))
    late.push_back(lap.actual);
  return 1 - ratio(best, median(late)) >= kWorthAWarning;
}

bool is_throttled(const DeviceSample& sample) {
  return (sample.throttle_reasons & kThrottled) != 0;
}

bool is_often_throttled(std::span<const DeviceSample> loaded) {
  const auto count = std::ranges::count_if(loaded, is_throttled);
  return count >= kRecurring && ratio(count, loaded.size()) >= kOftenThrottled;
}

struct ClockDrop {
  explicit ClockDrop(const std::vector<DeviceSample>& loaded) {
    std::vector<std::int64_t> clocks;
    for (const DeviceSample& sample : loaded) {
      before = std::max<std::int64_t>(before, sample.sm_clock_mhz);
      if (!is_throttled(sample)) continue;
      throttled.push_back(sample);
      clocks.push_back(sample.sm_clock_mhz);
      reasons |= sample.throttle_reasons;
    }
    after = quantile(clocks, 0.5);
  }

  bool is_notable() const { return ratio(before - after, before) >= kSmallestDrop; }

  std::vector<DeviceSample> throttled;
  std::uint64_t reasons = 0;
  std::int64_t before = 0;
  std::int64_t after = 0;
};

/// `fast` and `slow` are the heaviest kernel's times before the clock fell, and after.
Candidate describe(const Context& context, const ClockDrop& drop, Nanos fast, Nanos slow) {
  const auto& [throttled, reasons, before, after] = drop;
  const std::string_view reason = reason_for(reasons);
  Finding finding{.title = "The card lowers its clock under load",
                  .observation = fmt::format("The GPU's clock fell from {} MHz to about {} MHz.",
                                             format_count(before), format_count(after)),
                  .explanation = explain_reason(context.timeline.device, throttled, reason),
                  .fix = reason == "power"
                             ? "Nothing in the code is wrong. Benchmark for as long as the real "
                               "job runs, and compare only runs of the same length."
                             : "Check the card's cooling and power supply; `nvidia-smi -q -d "
                               "PERFORMANCE` shows the reasons.",
                  .evidence = {{"reason", std::string(reason)},
                               {"clock_before_mhz", before},
                               {"clock_after_mhz", after}},
                  .focus = context.focus_at(throttled[throttled.size() / 2].time)};
  const WorkTotal& heaviest = context.totals[0];
  // A small loss at the power limit is how any busy card works, and no answer to "why so slow?".
  bool leads = reason != "power";
  if (fast > 0 && slow > fast && heaviest.longest->is_kernel()) {
    const double lost = ratio(slow - fast, slow);
    finding.observation.pop_back();
    finding.observation +=
        fmt::format(", and the same kernel went from {} to {}: {} less throughput.",
                    format_time(fast), format_time(slow), format_share(lost));
    finding.evidence.insert(finding.evidence.end(),
                            {{"kernel_before_ns", fast}, {"kernel_after_ns", slow}});
    finding.cost_ns = scaled(heaviest.time, lost);
    leads = leads || lost >= kWorthAWarning;
    // Sustained work at the power limit has no cure, but it does skew a benchmark's laps.
    const bool skews_laps = context.share(heaviest.busy) >= kOneKernelBenchmark &&
                            std::ranges::any_of(context.timers, laps_slow_down);
    if (lost >= kWorthAWarning && (skews_laps || reason != "power"))
      finding.severity = Severity::Warning;
  }
  finding.explanation +=
      " A short benchmark ends before this happens, and so promises more than a long run delivers.";
  const std::string headline =
      fmt::format("{}, which is no fault of the code. {}", finding.title, finding.observation);
  return {.finding = std::move(finding), .headline = leads ? headline : ""};
}

Findings check(const Context& context) {
  const std::vector<DeviceSample> loaded = samples_under_load(context.timeline);
  const ClockDrop drop(loaded);
  if (!is_often_throttled(loaded) || !drop.is_notable() || context.totals.empty()) return {};
  const auto [fast, slow] =
      kernel_before_and_after(context.timeline, *context.totals[0].longest, drop.throttled[0].time);
  return {describe(context, drop, fast, slow)};
}

std::optional<RunFinding> check_run(const LongRun& run) {
  const Pace& pace = run.pace;
  std::vector<DeviceSample> loaded;
  for (const DeviceSample& sample : run.trace.device_samples) {
    const bool stalled = !overlapping(pace.stalls, {sample.time, sample.time + 1}).empty();
    if (sample.device == run.device && pace.time.holds(sample.time) && !stalled)
      loaded.push_back(sample);
  }
  const ClockDrop drop(loaded);
  const auto late = std::span(loaded).last(loaded.size() / kLateParts);
  if ((!is_often_throttled(loaded) && !is_often_throttled(late)) || !drop.is_notable())
    return std::nullopt;
  const Nanos midway = drop.throttled[drop.throttled.size() / 2].time;
  const Interval step = std::ranges::min(pace.samples, {}, [&](const Pace::Sample& sample) {
                          return std::abs(sample.first.start - midway);
                        }).first;
  const Nanos length = kIterationsCompared * pace.median_in(Job::kAllTime);
  const std::optional<Look> cool = run.look({pace.time.start, pace.time.start + length});
  const std::optional<Look> hot = run.look({step.start, step.start + length});
  if (!cool || !hot) return std::nullopt;
  const Context context(hot->job, 0, hot->timeline().steady);
  if (context.totals.empty()) return std::nullopt;
  const Work& heaviest = *context.totals[0].longest;
  Candidate found =
      describe(context, drop,
               kernel_before_and_after(cool->timeline(), heaviest, drop.throttled[0].time).first,
               kernel_before_and_after(context.timeline, heaviest, 0).second);
  Finding& finding = found.finding;
  found.stake = context.share(finding.cost_ns) * ratio(drop.throttled.size(), loaded.size());
  finding.cost_ns = scaled(pace.total, found.stake);
  finding.focus = context.focus_midway();
  finding.explanation += fmt::format(" Here it began after {}.",
                                     format_time(drop.throttled[0].time - pace.time.start));
  return RunFinding{std::move(found)};
}

constexpr RuleText kText{
    .id = "clock-throttling",
    .summary = "The card lowers its clock under sustained load",
    .what =
        "A card runs at its highest clock only while it stays under its limits for power and "
        "temperature. Heavy work can reach the power limit within a second, and the card then "
        "slows itself down.",
    .why =
        "The same work takes longer than it did at first. A short benchmark ends before that "
        "happens, and so promises more than a long run delivers.",
    .before = R"(
seconds = time_steps(10)  # Over before the clock falls)",
    .after = R"(
time_steps(2000)  # Until the clock has settled
seconds = time_steps(2000))",
    .ignore =
        "When the reason is the power limit and you are not benchmarking: the card is simply "
        "working as hard as it may. Do not ignore heat, which points to the cooling.",
    .presentation = {.hint = "The GPU stays busy: the same kernels only take a little longer.",
                     .chart = Chart::Clocks}};

}  // namespace

Rule clock_throttling() {
  return {.text = kText,
          .check = check,
          .check_run = check_run,
          .needs = Needs::ClockSamples,
          .steady_only = true};
}

}  // namespace gpudiag::checks
