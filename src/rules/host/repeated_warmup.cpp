#include "analysis/timeline/intervals.hpp"
#include "report/summary.hpp"
#include "rules/rule.hpp"

namespace gpudiag::checks {
namespace {

// Costs that have died down by the last part of the loop were warm-up after all.
constexpr double kLastPart = 0.6;

constexpr Advice kStopTuning{
    .cuda = "Pad or bucket the inputs to a few sizes, and keep the algorithm chosen for each.",
    .pytorch =
        "Pad or bucket the inputs to a few sizes, or set torch.backends.cudnn.benchmark = False."};
constexpr Advice kStopCompiling{
    .cuda = "Compile each kernel once and keep the module; pass sizes as arguments.",
    .pytorch =
        "Pad or bucket the inputs to a few sizes, or compile with dynamic=True. "
        "TORCH_LOGS=recompiles says what changes.",
    .jax =
        "Pad or bucket the inputs to a few shapes, and call jax.jit once, outside the loop. "
        "jax_log_compiles says what changes."};
constexpr Advice kKeepPlans{
    .cuda = "Create handles and plans once and keep them, or pad the inputs to a few sizes.",
    .pytorch =
        "Pad or bucket the inputs to a few sizes, so that cuDNN's and cuFFT's plans are reused.",
    .cupy = "Pad the inputs to a few sizes, so that cached plans are reused."};

bool is_setup(const OneTimeCost& cost) {
  return cost.cause != OneTimeCause::Tracer && cost.cause != OneTimeCause::Allocation;
}

Nanos setup_time(const Timeline& timeline, Interval window) {
  Nanos total = 0;
  for (const OneTimeCost& cost : overlapping(timeline.one_time_costs, window)) {
    total += is_setup(cost) ? cost.overlap(window) : 0;
  }
  return total;
}

/// On the host: launches can be far ahead of the iteration's time on the GPU.
Interval host_time(const Timeline& timeline, IndexRange steps) {
  if (steps.size() == 0) return {};
  return {timeline.silence_before(steps.first).start, timeline.steps[steps.last - 1].end};
}

Findings check(const Context& context) {
  const Timeline& timeline = context.timeline;
  const auto iterations = context.phase.steady_iterations();
  RecurringSum cost;
  const Iteration* last = nullptr;
  for (const Iteration& iteration : iterations) {
    const Nanos time = setup_time(timeline, host_time(timeline, iteration.steps));
    if (ratio(time, iteration.length()) < kWorthAMention) continue;
    cost.add(time);
    last = &iteration;
  }
  if (cost.count() < kRecurring ||
      ratio(last - iterations.data() + 1, iterations.size()) < kLastPart)
    return {};

  OneTimeTotals totals = one_time_totals(timeline, host_time(timeline, context.phase.steps));
  const auto total_of = [&](OneTimeCause cause) -> Nanos& {
    return totals[static_cast<std::size_t>(cause)];
  };
  total_of(OneTimeCause::Tracer) = total_of(OneTimeCause::Allocation) = 0;
  const auto main = static_cast<OneTimeCause>(std::ranges::max_element(totals) - totals.begin());
  const Advice& advice = main == OneTimeCause::Autotuning ? kStopTuning
                         : main == OneTimeCause::Jit      ? kStopCompiling
                                                          : kKeepPlans;
  LineVotes lines(timeline);
  for (const Step& step : context.steps()) {
    const Interval stretch{timeline.silence_before(timeline.index_of(step)).start, step.end};
    const Nanos time = setup_time(timeline, stretch);
    if (time == 0) continue;
    lines.add(step, time);
    lines.add_sampled(stretch, time);
  }
  Finding finding{
      .title = "One-time costs keep coming back",
      .observation = fmt::format("{} of {} paid about {} for {}, {} of the time in all.",
                                 cost.count(), count_of(std::ssize(iterations), "iteration"),
                                 format_time(cost.total() / cost.count()), name_of(main).label,
                                 format_share(std::min(1.0, context.share(cost.total())))),
      .explanation = fmt::format(
          "Libraries tune, compile and plan for each input shape that they have not seen, so a "
          "loop whose shapes keep changing never gets warm. In total: {}.",
          list_parts(itemise(totals))),
      .fix = std::string(context.in_framework(advice)),
      .location = lines.winner(),
      .evidence = {{"cause", std::string(name_of(main).id)}, {"iterations", cost.count()}},
      .cost_ns = cost.total(),
      .focus = context.focus_at(last->start)};
  const Nanos one_off = cost.total() - cost.recurring();
  const bool worth_it = context.weigh(
      finding, ratio(cost.recurring(), context.phase.time.length() - one_off),
      [&](const Step& step, StepPlan& plan) {
        plan.think -= std::min(
            plan.think, setup_time(timeline, timeline.silence_before(timeline.index_of(step))));
        plan.own -= std::min(plan.own, setup_time(timeline, step));
        const auto tuning = overlapping(timeline.one_time_costs, step);
        const bool trial = !tuning.empty() && tuning.back().cause == OneTimeCause::Autotuning;
        // A plan that is kept needs no new workspace either.
        if (trial || manages_memory(step.kind)) plan.remove();
      });
  if (!worth_it) return {};
  // The allocations and trial kernels of a new plan are part of making it.
  const auto is_trial = [&](const Work& work) {
    return work.step != kNoIndex && context.in_setup(timeline.steps[work.step]);
  };
  const auto waits_for_setup = [&](const Work& work) {
    return work.idle_cause == IdleCause::OneTimeCost || work.idle_cause == IdleCause::Allocation ||
           is_trial(work);
  };
  return one_finding(std::move(finding), context.claim(waits_for_setup, is_trial), Depth::Root);
}

}  // namespace

Rule repeated_warmup() {
  return {
      .text = {"repeated-warmup",
               "Autotuning, compilation or planning happens again and again",
               "cuDNN's benchmark mode, JIT compilers and FFT planners do their expensive work "
               "once per input shape. If the shape changes every step, as with unpadded sequences "
               "or images, they do it every step.\n\n"
               "The rule counts such costs in the steady iterations only, and stays quiet if they "
               "have died down by the end of the loop.\n\n"
               "Pad or bucket inputs to a few shapes, and keep plans and compiled functions.",
               {.hint = "The set-up row fills again and again, and the GPU idles meanwhile.",
                .chart = Chart::Breakdown}},
      .check = check,
      .steady_only = true};
}

}  // namespace gpudiag::checks
