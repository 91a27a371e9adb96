#include "analysis/timeline/bandwidth.hpp"
#include "analysis/timeline/transfers.hpp"
#include "rules/rule.hpp"

namespace gpudiag::checks {
namespace {

// Loading a model allocates as it goes; a loop that feeds one reuses its buffers.
constexpr double kAllocationsWhileLoading = 0.1;

constexpr Advice kFix{
    .cuda = "Allocate the host buffer once with cudaMallocHost, and copy with cudaMemcpyAsync.",
    .pytorch =
        "Use pinned memory (pin_memory=True for the tensor or the DataLoader), and copy with "
        "non_blocking=True.",
    .jax =
        "Keep the data on the device, or transfer the next batch with jax.device_put while this "
        "one is computed.",
    .cupy = "Allocate the host array once with cupyx.empty_pinned, and copy from it."};

bool is_loading_a_model(const Context& context, std::int64_t copies) {
  const auto count = [&](CallKind kind) {
    return std::ranges::count(context.steps(), kind, &Step::kind);
  };
  const std::int64_t kept = count(CallKind::Allocate) - count(CallKind::Free);
  return kept >= kRecurring && ratio(kept, copies) >= kAllocationsWhileLoading;
}

Findings check(const Context& context) {
  RecurringSum time;
  double bytes = 0;
  std::int64_t uploads = 0;
  LineVotes lines(context.timeline);
  for (const Work& work : context.work()) {
    if (!is_large_pageable(*work.op)) continue;
    time.add(work.length());
    bytes += static_cast<double>(work.op->bytes);
    uploads += work.op->direction == CopyDirection::Upload ? 1 : 0;
    lines.add(work, work.length());
  }
  if (time.count() < kRecurring || context.phase.iterations.empty() ||
      is_loading_a_model(context, time.count()))
    return {};

  const double achieved = ratio(bytes, time.total()) * kSecond;
  const std::optional<Bandwidth> pinned = pinned_bandwidth(context.timeline);
  const Nanos idle = context.account.idle_for(IdleCause::PageableCopy).total();
  const std::string_view what = uploads * 2 >= time.count() ? "upload" : "download";
  Finding finding{
      .title = fmt::format("Large {}s use pageable memory", what),
      .observation = fmt::format(
          "{} of {} ran at {} and took {} of the time.", context.rate(time.count(), what),
          format_bytes(bytes / static_cast<double>(time.count())), format_bandwidth(achieved),
          format_share(context.share(time.total()))),
      .explanation =
          "The GPU cannot reach ordinary host memory, so the driver copies it piece by piece "
          "through a buffer of its own, and the host waits meanwhile.",
      .fix = std::string(context.in_framework(kFix)),
      .location = lines.winner(),
      .evidence = {{"copies", time.count()}, {"bytes_per_second", achieved}},
      .cost_ns = time.total() + idle,
      .focus = context.focus_midway()};
  // Pinned memory is rarely less than twice as fast.
  const double target = pinned ? pinned->bytes_per_second : 2 * achieved;
  if (pinned && target > achieved) {
    finding.explanation += fmt::format(" Pinned memory would reach about the {} {}.",
                                       format_bandwidth(target), pinned->source);
    finding.evidence.push_back({"pinned_bytes_per_second", target});
  }
  const bool worth_it = context.weigh(
      finding, context.share(time.recurring() + idle), [&](const Step& step, StepPlan& plan) {
        if (step.kind == CallKind::GraphLaunch || !step.launches() ||
            !is_large_pageable(*context.timeline.work[step.work].op))
          return;
        plan.gpu_time = scaled(plan.gpu_time, std::min(1.0, ratio(achieved, target)));
        plan.own = std::min(plan.own, context.timeline.launch_cost);
        // A download's result is still needed before the host can go on.
        plan.blocks = plan.blocks &&
                      context.timeline.work[step.work].op->direction == CopyDirection::Download;
      });
  if (!pinned) finding.predicted_saving.reset();
  if (!worth_it) return {};
  return one_finding(
      std::move(finding),
      context.claim([](const Work& work) { return work.idle_cause == IdleCause::PageableCopy; },
                    [](const Work& work) { return is_large_pageable(*work.op); }));
}

}  // namespace

Rule pageable_copy() {
  return {
      .text = {"pageable-copy",
               "Large transfers use pageable instead of pinned memory",
               "A GPU can only copy directly from host memory that is pinned. For ordinary, "
               "pageable memory the driver stages the data through its own buffer, which is "
               "several times slower and blocks the host, even for an \"asynchronous\" copy.\n\n"
               "The finding gives the bandwidth achieved against that of the card's link. Copies "
               "up to 64 KiB and one-off copies, such as loading weights, are left out.\n\n"
               "Allocate host buffers as pinned memory once, and copy asynchronously.",
               {.hint = "The CPU is held up for as long as the copy takes.",
                .chart = Chart::Breakdown}},
      .check = check,
      .needs = Needs::Work,
      .blind_spot = lacks_kind_of_memory};
}

}  // namespace gpudiag::checks
