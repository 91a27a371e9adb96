#include "analysis/timeline/transfers.hpp"
#include "rules/host/loop_syncs.hpp"

namespace gpudiag::checks {
namespace {

constexpr Advice kKeepOnDevice{
    .cuda = "Keep the value on the GPU, and read it back once after the loop or every so often.",
    .pytorch =
        "Keep the value on the GPU and read it once after the loop. Look for .item(), .cpu(), "
        "print or `if` on a tensor, nonzero and boolean masks.",
    .jax =
        "Keep the value on the device and read it once after the loop. Look for float(), print, "
        "np.asarray or `if` on an array.",
    .cupy =
        "Keep the value on the GPU and read it only now and then. Look for float(), .get(), print "
        "or `if` on an array."};

constexpr Advice kUploadAhead{
    .cuda = "Upload from pinned memory with cudaMemcpyAsync, and do not wait for it.",
    .pytorch =
        "Create constants on the GPU once, outside the loop; upload the rest from pinned memory "
        "with non_blocking=True."};

constexpr std::string_view kRemove =
    "Remove it: work in one stream runs in order without it. Synchronize only where the host needs "
    "a result.";

Findings check(const Context& context) {
  const Timeline& timeline = context.timeline;
  const std::vector<bool> syncs = loop_syncs(context);
  std::map<CopyDirection, Nanos> waits_by_kind;
  std::int64_t count = 0;
  LineVotes lines(timeline);
  bool in_same_wait = false;
  const Step* example = nullptr;
  for (const Step& step : context.steps()) {
    const bool is_sync = syncs[timeline.index_of(step) - context.phase.steps.first];
    if (is_sync) {
      const OpShape* transfer = transfer_of(timeline, step);
      waits_by_kind[transfer != nullptr ? transfer->direction : CopyDirection::Unknown] +=
          step.length();
      count += in_same_wait ? 0 : 1;
      lines.add(step);
      example = &step;
    }
    // Waits with no work between them drain the queue only once.
    in_same_wait =
        is_sync || (in_same_wait && (!step.launches() || transfer_of(timeline, step) != nullptr));
  }
  if (count < kRecurring || example == nullptr) return {};

  const CopyDirection kind = std::ranges::max_element(waits_by_kind, {}, [](const auto& entry) {
                               return entry.second;
                             })->first;
  const Nanos idle = context.account.idle_for(IdleCause::Synchronizing).total();
  Finding finding{
      .title = "Synchronizing in the loop leaves the GPU idle",
      .observation =
          fmt::format("{} drained the queue and left the GPU idle for {} of the time.",
                      context.rate(count, "synchronization"), format_share(context.share(idle))),
      .explanation =
          "The host waits until the GPU has finished everything, and the GPU then waits "
          "until the host has launched more. Without the wait, the two would overlap.",
      .fix = std::string(kRemove),
      .location = lines.winner(),
      .evidence = {{"synchronizations", count}, {"idle_ns", idle}},
      .cost_ns = idle,
      .focus = context.focus_on(IdleCause::Synchronizing)};
  if (kind == CopyDirection::Download) {
    finding.title = "Reading a result back in the loop leaves the GPU idle";
    finding.explanation.insert(0, "Reading a value is a hidden synchronization. ");
    finding.fix = context.in_framework(kKeepOnDevice);
  } else if (kind == CopyDirection::Upload) {
    finding.title = "A blocking upload in the loop leaves the GPU idle";
    finding.explanation.insert(0, "A blocking upload is a hidden synchronization. ");
    finding.fix = context.in_framework(kUploadAhead);
  }
  const bool worth_it = context.weigh(finding, context.idle_share(IdleCause::Synchronizing),
                                      without_syncs(context, syncs));
  return worth_it ? Findings{finding} : Findings();
}

}  // namespace

Rule sync_in_loop() {
  return {
      .text = {"sync-in-loop",
               "Repeated synchronizations drain the queue and idle the GPU",
               "The GPU stays busy only while the host is ahead of it. Each synchronization takes "
               "that lead away, and the GPU idles until the host has launched more. Most are "
               "hidden: .item(), printing a tensor, an `if` on one, nonzero, a boolean mask, a "
               "blocking upload.\n\n"
               "The saving comes from replaying the loop without those waits. Synchronizations "
               "that a timer needs are left alone, and one per step that costs little is not "
               "reported.\n\n"
               "Keep values on the GPU, and read them back rarely or after the loop.",
               {.hint = "Each time the CPU waits, the queue runs empty and the GPU idles until the "
                        "next launch.",
                .framing = Framing::CloseUp,
                .chart = Chart::Breakdown}},
      .check = check,
      .inflated_by_profilers = true};
}

}  // namespace gpudiag::checks
