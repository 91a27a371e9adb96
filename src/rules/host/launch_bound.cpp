#include <fmt/ranges.h>

#include "analysis/timeline/work_name.hpp"
#include "rules/rule.hpp"

namespace gpudiag::checks {
namespace {

// With fewer launches there is no stream of kernels to speed up.
constexpr std::int64_t kFewestLaunches = 20;

// Host work of this length between two launches is not part of launching.
constexpr Nanos kLongestDispatch = 500 * kMicrosecond;

// Idle time that wants an explanation even if the tracer caused it.
constexpr double kHardToMiss = 0.15;

constexpr std::size_t kNamesShown = 4;

constexpr Advice kFix{
    .cuda = "Capture the loop in a CUDA graph, fuse its kernels, or give each launch more work.",
    .pytorch =
        "Replay the loop with torch.cuda.graph or torch.compile(mode=\"reduce-overhead\"), or give "
        "each operator more work, as with a larger batch.",
    .jax =
        "Put the whole step under jax.jit, with jax.lax.scan for its loop, or use a larger batch.",
    .cupy =
        "Work on whole arrays, fuse with cupy.fuse, or capture the loop in a graph with "
        "Stream.begin_capture."};

std::string repeated_sequence(const Context& context) {
  const auto iterations = context.phase.steady_iterations();
  const IndexRange steps = iterations.empty() ? context.phase.steps : iterations[0].steps;
  std::vector<std::string> names;
  for (const Step& step : steps.of(context.timeline.steps)) {
    if (!step.launches()) continue;
    std::string name = readable_name(context.trace, *context.timeline.work[step.work].op);
    if (std::ranges::count(names, name) > 0) continue;
    if (names.size() == kNamesShown) return fmt::format("{} and more", fmt::join(names, ", "));
    names.push_back(std::move(name));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

Findings check(const Context& context) {
  const Timeline& timeline = context.timeline;
  std::vector<Nanos> kernel_times;
  kernel_times.reserve(context.steps().size());
  std::int64_t graphs = 0;
  LineVotes lines(timeline);
  for (const Step& step : context.steps()) {
    graphs += step.kind == CallKind::GraphLaunch ? 1 : 0;
    if (step.kind != CallKind::KernelLaunch || !step.launches()) continue;
    const Work& work = timeline.work[step.work];
    kernel_times.push_back(work.length());
    if (work.idle_cause != IdleCause::Scheduling) lines.add(step);
  }
  const std::int64_t launches = std::ssize(kernel_times);
  const Nanos kernel_time = median(std::move(kernel_times));
  if (launches < kFewestLaunches || graphs >= launches) return {};

  // Launching faster also shortens the gap after a synchronization, while the queue fills again.
  const Nanos launching = context.account.idle_for(IdleCause::Launching).recurring();
  const Nanos after_syncs = context.account.idle_for(IdleCause::Synchronizing).recurring();
  const bool with_syncs =
      launching > 0 && context.share(std::max(launching, after_syncs)) >= kWorthAWarning;
  const Nanos idle = launching + (with_syncs ? after_syncs : 0);
  if (context.share(idle) < kWorthAWarning) return {};

  const Nanos host_time = (context.account.kernels + idle) / launches;
  const std::string sequence = repeated_sequence(context);
  Finding finding{
      .title = "The GPU waits for the host to launch short kernels",
      .observation = fmt::format("{}, typically {} long, left the GPU idle for {} of the time.",
                                 context.rate(launches, "kernel"), format_time(kernel_time),
                                 format_share(context.share(idle))),
      .explanation =
          fmt::format("The host gets out one launch every {}, of which {} is the CUDA call, so the "
                      "GPU finishes each kernel before the next arrives. The sequence: {}.",
                      format_time(host_time), format_time(timeline.launch_cost), sequence),
      .fix = std::string(context.in_framework(kFix)),
      .location = lines.winner(),
      .evidence = {{"launches_per_iteration", launches_per_iteration(timeline, context.phase)},
                   {"kernel_ns", kernel_time},
                   {"launch_cost_ns", timeline.launch_cost},
                   {"host_per_launch_ns", host_time},
                   {"sequence", sequence}},
      .cost_ns = idle,
      .focus = context.focus_on(IdleCause::Launching)};
  const bool worth_it =
      context.weigh(finding, context.share(idle), [&](const Step& step, StepPlan& plan) {
        if (plan.blocks || manages_memory(step.kind) || context.in_setup(step)) return;
        // A graph takes the place of launches and events, not of loading or planning between them.
        if (step.launches() || uses_event(step.kind)) plan.own = 0;
        if (plan.think < kLongestDispatch) plan.think = 0;
        if (!step.launches()) return;
        const Work& work = timeline.work[step.work];
        if (work.idle_cause == IdleCause::Launching) plan.think = 0;
        // Tracing lengthens a kernel by about what a graph leaves between two.
        if (step.kind == CallKind::KernelLaunch)
          plan.gpu_time = std::min(plan.gpu_time, work.length());
      });
  if (!worth_it) {
    if (context.share(idle) < kHardToMiss) return {};
    finding.explanation += " Without the cost of tracing, the host would probably keep up.";
    finding.predicted_saving.reset();
  }
  const auto waits_for_launch = [&](const Work& work) {
    return work.idle_cause == IdleCause::Launching ||
           (with_syncs && work.idle_cause == IdleCause::Synchronizing);
  };
  return one_finding(std::move(finding), context.claim(waits_for_launch, {}), Depth::Symptom);
}

}  // namespace

Rule launch_bound() {
  return {
      .text =
          {"launch-bound",
           "Kernels are so short that launching them is the bottleneck",
           "A launch costs the host a few microseconds, and a Python framework adds several "
           "more. When kernels take less than that, the GPU finishes each one and waits for "
           "the next. A loop over samples or over small tensors can be far slower than on a "
           "CPU.\n\n"
           "The finding gives the launches per iteration, the kernels' typical length, the cost "
           "of a launch and the repeated sequence. Its saving is that of replaying the same "
           "kernels as a graph.\n\n"
           "Launch less: use larger batches, fuse kernels, replay a CUDA graph, or replace a "
           "sequential loop with a parallel algorithm.",
           {.hint =
                "The GPU keeps running out of work: kernels end faster than the CPU launches them.",
            .framing = Framing::CloseUp,
            .chart = Chart::Breakdown}},
      .check = check,
      .inflated_by_profilers = true};
}

}  // namespace gpudiag::checks
