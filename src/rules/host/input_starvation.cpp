#include "analysis/timeline/intervals.hpp"
#include "knowledge/libraries.hpp"
#include "rules/host/host_stalls.hpp"

namespace gpudiag::checks {
namespace {

// N workers that cannot keep up deliver N batches in a row and then none. A longer period is
// more likely the start of an epoch.
constexpr std::int64_t kMostWorkers = 64;

constexpr Advice kAddWorkers{
    .cuda =
        "Prepare batches on worker threads, into pinned buffers, while "
        "the GPU works on the previous one.",
    .pytorch =
        "Load through a DataLoader with num_workers > 0 and pin_memory=True, and "
        "upload with non_blocking=True.",
    .jax =
        "Prepare batches in a background thread or worker processes, and "
        "prefetch them to the device."};

/// The usual number of batches from one stall to the next. An iteration can be a mere layer, and a
/// batch can be several uploads, so it is the smaller of the two counts.
std::int64_t stall_period(const Context& context, const HostStalls& stalls) {
  std::vector<std::int64_t> distances;
  const Work* previous = nullptr;
  for (const Work* work : stalls.gaps) {
    // Between two long stalls a worker's batch may be slightly late.
    if (work->idle_before() * 4 < stalls.typical) continue;
    if (previous != nullptr) {
      const std::int64_t uploads = std::count_if(previous, work, [](const Work& each) {
        return each.op->direction == CopyDirection::Upload;
      });
      const auto iterations = static_cast<std::int64_t>(context.phase.iteration_of(work->step) -
                                                        context.phase.iteration_of(previous->step));
      if (iterations > 0) distances.push_back(std::min(uploads, iterations));
    }
    previous = work;
  }
  return std::max<std::int64_t>(1, quantile(distances, 0.5));
}

Findings check(const Context& context) {
  const HostStalls stalls = find_stalls(context, IdleCause::Input);
  // A profile of a few steps cannot have many stalls, but its loader ranges leave no doubt.
  const bool labelled = covered(context.timeline.loader_ranges, context.phase.time) > 0;
  if (std::ssize(stalls.gaps) < (labelled ? 2 : kRecurring) || context.phase.iterations.empty())
    return {};

  const Nanos idle = context.account.idle_for(IdleCause::Input).total();
  const std::int64_t period = stall_period(context, stalls);
  Finding finding{
      .title = "The GPU waits for its next batch",
      .observation = fmt::format(
          "The host spent about {} getting {}, which left the GPU idle for {} of the time.",
          format_time(stalls.typical),
          period > 1 ? fmt::format("one batch in {}", period) : "each batch",
          format_share(context.share(idle))),
      .explanation = labelled ? "The gaps fall inside the loader's own ranges."
                     : stalls.seen_in_loader
                         ? "During the gaps, the program was inside its data loader."
                         : "Each gap has no CUDA call and ends in an upload, which is how "
                           "waiting for data looks.",
      .fix = std::string(context.in_framework(kAddWorkers)),
      .location = stalls.line,
      .evidence = {{"stalls", std::ssize(stalls.gaps)},
                   {"stall_ns", stalls.typical},
                   {"stall_period", period},
                   {"idle_ns", idle}},
      .cost_ns = idle,
      .focus = context.focus_on(IdleCause::Input)};
  if (stalls.line_was_sampled)
    finding.explanation += " The line shown is where the host spent most of that time.";
  finding.explanation += stalls.activity();
  if (stalls.cpu_share)
    finding.evidence.push_back({"host", stalls.blocked() ? "blocked" : "computing"});
  if (!context.weigh(finding, context.idle_share(IdleCause::Input),
                     without_stalls(context, stalls)))
    return {};

  const bool computing = stalls.cpu_share && !stalls.blocked();
  if (period > kMostWorkers) {
    finding.explanation += " Stalls this far apart are usually the start of an epoch.";
    finding.fix =
        "Keep the workers alive between epochs (persistent_workers=True in PyTorch), and prefetch "
        "across them.";
  } else if (shows_loader_workers(context.trace) || (period > 1 && !computing)) {
    const double speedup =
        1 / std::max(0.01, 1 - finding.predicted_saving.value_or(context.share(idle)));
    finding.title = "The loader's workers cannot keep up";
    if (period > 1)
      finding.explanation += fmt::format(
          " This rhythm is that of {} workers that each deliver a batch and start over.", period);
    finding.fix = fmt::format(
        "The workers must be {} as fast. Time the loading of one sample on its own, and look for "
        "work that it repeats or does not need, such as decoding or resizing more than it uses, "
        "and for slow storage.",
        format_ratio(speedup));
    finding.evidence.push_back({"worker_speedup_needed", speedup});
  }
  return one_finding(std::move(finding), context.claim_gaps(IdleCause::Input));
}

}  // namespace

Rule input_starvation() {
  return {
      .text = {"input-starvation",
               "The GPU waits for data to be loaded",
               "If batches are prepared on the thread that launches, or by workers that are too "
               "slow, the GPU finishes a step and has nothing to do. It shows as a long gap that "
               "ends in an upload, or that lies inside a loader's range.\n\n"
               "The finding says whether the host was computing or blocked, where the trace knows. "
               "A stall every Nth step is the mark of N workers that cannot keep up; the finding "
               "then says how much faster they must be. The workers' start-up is not counted.\n\n"
               "Load in workers, into pinned memory, and do no more for a sample than it needs.",
               {.hint = "The GPU idles until the next batch has been prepared and uploaded.",
                .chart = Chart::Stalls}},
      .check = check};
}

}  // namespace gpudiag::checks
