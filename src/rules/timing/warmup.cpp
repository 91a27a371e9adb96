#include <numeric>

#include "report/summary.hpp"
#include "rules/rule.hpp"

namespace gpudiag::checks {
namespace {

// Less than this is lost in the noise of starting a process.
constexpr Nanos kSmallestWarmup = kMillisecond;

constexpr double kAllButUnexplained = 0.9;

// A timer that reads mostly one-time costs says next to nothing about the work inside it.
constexpr double kMostlyCold = 0.5;

// A timer around the first call alone covers less, even if each layer looks like an iteration.
constexpr double kMuchOfTheLoop = 0.25;

/// The part of a span that a warm program would not have spent.
Nanos cold_time_in(const Context& context, const TimedSpan& span) {
  const Phase& phase = context.phase;
  const bool loops = !phase.iterations.empty();
  const Interval cold{span.start, loops ? std::min(span.end, phase.time.start) : span.end};
  const OneTimeTotals totals = one_time_totals(context.timeline, cold);
  // The tracer's share is not there when the program runs alone.
  const Nanos known = std::reduce(totals.begin() + 1, totals.end());
  if (!loops) return known;
  const Nanos excess = cold.overlap({phase.iterations[0].start, phase.time.start}) -
                       static_cast<Nanos>(phase.warmup_count) * median_iteration(phase) - totals[0];
  return std::max(known, excess);
}

/// A timer that was read once, and had one-time costs inside it.
struct ColdTimer {
  const TimedSpan* span = nullptr;
  Nanos cold = 0;
  bool misleads = false;  ///< Otherwise the program may be timing its first call on purpose.
};

ColdTimer find_cold_timer(const Context& context) {
  const std::span<const Iteration> steady = context.phase.steady_iterations();
  const auto launches = [](const TimedSpan& span) { return span.launches > 0; };
  const bool only_measurement = std::ranges::count_if(context.timeline.timed_spans, launches) == 1;
  ColdTimer found;
  for (const AuditedTimer& timer : context.timers) {
    const TimedSpan& span = *timer[0].span;
    if (timer.size() > 1 || !span.pair->certain || span.running_total || !launches(span)) continue;
    const Nanos cold = cold_time_in(context, span);
    const double share = ratio(cold, span.length());
    if (cold < kSmallestWarmup || share < kWorthAWarning) continue;
    const auto steady_inside = std::ranges::count_if(steady, [&](const Iteration& iteration) {
      return iteration.steps.last <= span.steps.last;
    });
    if (ratio(steady_inside, steady.size()) >= kMuchOfTheLoop) return {&span, cold, true};
    if (share >= kMostlyCold && cold > found.cold) {
      found = {&span, cold, only_measurement && span.steps.last >= context.phase.steps.last};
    }
  }
  return found;
}

std::string observe(const Context& context, Nanos total) {
  const Phase& phase = context.phase;
  if (phase.warmup_count == 0) {
    return fmt::format("One-time costs took {}{}.", format_time(total),
                       phase.iterations.empty() ? "" : " before the loop began");
  }
  const Nanos steady = median_iteration(phase);
  const Nanos first = phase.iterations[0].length();
  if (phase.warmup_count == 1) {
    return fmt::format("The first iteration took {}, {} the {} of a later one.", format_time(first),
                       format_ratio(ratio(first, steady)), format_time(steady));
  }
  return fmt::format("The first {} iterations took {} together; a later one takes {}.",
                     phase.warmup_count, format_time(phase.time.start - phase.iterations[0].start),
                     format_time(steady));
}

Findings check(const Context& context) {
  const Phase& phase = context.phase;
  if (context.timeline.began_mid_job) return {};
  const WarmupAccount account = account_for_warmup(context.timeline, phase);
  const Warmup before = itemise(account.before_loop);
  const Warmup inside = itemise(account.in_loop, account);
  const Nanos total = before.total_ns + inside.total_ns;
  if (total - account.before_loop[0] - account.in_loop[0] < kSmallestWarmup) return {};

  const std::size_t discard = std::max<std::size_t>(phase.warmup_count, 1);
  Finding finding{
      .title = phase.warmup_count > 0 ? "The first iterations pay one-time costs"
                                      : "Start-up pays one-time costs",
      .observation = observe(context, total),
      .explanation = "CUDA sets things up on first use, so whatever runs first pays for it.",
      .fix = fmt::format(
          "When timing, first run {} untimed, and do so for each version that you compare.",
          count_of(static_cast<std::int64_t>(discard), "iteration")),
      .evidence = {{"total_ns", total}, {"discard_iterations", static_cast<std::int64_t>(discard)}},
      .cost_ns = total,
      .focus = {0, phase.iterations.empty() ? phase.time.start : phase.iterations[0].start,
                phase.iterations.empty() ? phase.time.end : phase.steady_iterations()[0].end}};
  if (phase.warmup_count == 1) finding.title = "The first iteration pays one-time costs";
  if (ratio(account.unexplained, total) >= kAllButUnexplained) {
    finding.title = "The loop starts slowly";
    finding.explanation =
        "The trace does not show why. Work done on first use is the usual reason.";
  }
  if (inside.total_ns > 0)
    finding.explanation +=
        fmt::format(" The extra {}: {}.", format_time(inside.total_ns), list_parts(inside));
  if (before.total_ns > 0) {
    finding.explanation +=
        fmt::format(" {} {}: {}.", inside.total_ns > 0 ? "Before the loop, another" : "The",
                    format_time(before.total_ns), list_parts(before));
  }
  double misreads = 0;
  if (const auto [span, cold, misleads] = find_cold_timer(context); span != nullptr) {
    finding.severity = misleads ? Severity::Warning : Severity::Info;
    finding.title =
        misleads ? "This timer includes the warm-up" : "This timer measures mostly the warm-up";
    finding.explanation = finding.observation + " " + finding.explanation;
    finding.observation =
        fmt::format("It read {}, of which {} ({}) happens only once.", format_time(span->length()),
                    format_time(cold), format_share(ratio(cold, span->length())));
    finding.location = locate(context.trace, span->pair->close, span->pair->close_depth);
    finding.opening_location = locate(context.trace, span->pair->open, span->pair->open_depth);
    finding.evidence.push_back({"claimed_ns", span->length()});
    finding.evidence.push_back({"warmup_in_timer_ns", cold});
    misreads = ratio(cold, span->length());
  }
  return {{.finding = std::move(finding), .misreads = misreads}};
}

}  // namespace

Rule warmup() {
  return {
      .text = {"warmup",
               "The first iterations pay costs that later ones do not",
               "Almost everything in CUDA is set up on first use: the context, each module and "
               "kernel, each library's handles and plans, the allocator's pool. Frameworks add "
               "compilation and autotuning. The first iteration can therefore take hundreds of "
               "times as long as the rest, and of two equal versions the one timed first loses.\n\n"
               "The finding itemises these costs, says what it cannot explain, and says how many "
               "iterations to discard. It is a warning only when one timer covers both the warm-up "
               "and steady work and the warm-up is at least a tenth of what it reads, or when the "
               "program's only measurement is mostly warm-up.\n\n"
               "Run the work untimed until it is warm, synchronize, and then start the timer.",
               {.hint = "The set-up row shows what the CPU does before the GPU can start.",
                .framing = Framing::FromSetUp,
                .chart = Chart::OneTimeCosts}},
      .check = check,
      .steady_only = true};
}

}  // namespace gpudiag::checks
