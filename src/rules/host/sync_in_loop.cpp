#include <map>
#include <set>

#include "analysis/timeline/transfers.hpp"
#include "rules/host/mask_searches.hpp"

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

constexpr std::string_view kKeepShape =
    "Keep the tensor's shape fixed: use torch.where or masked_fill, or multiply by the mask. For a "
    "mask that does not change, find its indices once before the loop.";

constexpr Advice kRemove{.cuda =
                             "Remove it: work in one stream runs in order without it. Synchronize "
                             "only where the host needs a result.",
                         .jax =
                             "Remove block_until_ready() and any read of a value from the loop, "
                             "and wait once after it."};

constexpr std::string_view kWaitOnce =
    "Move it out of the loop, to just before the timer's last read. The timer needs that one wait, "
    "and now measures the idle time after each of the others too.";

enum class Wait : std::uint8_t { Explicit, ForTimer, Download, Mask, Upload };

/// The calls right before a timer's read, where an explicit synchronization belongs.
std::vector<Index> before_timer_reads(const Context& context) {
  std::vector<Index> found;
  for (const TimedSpan& span : context.timeline.timed_spans) {
    for (const Index read : {span.steps.first, span.steps.last}) {
      for (Index after = read; after > 0; --after) {
        const Step& before = context.timeline.steps[after - 1];
        if (before.launches() || transfer_of(context.timeline, before) != nullptr) break;
        found.push_back(after - 1);
      }
    }
  }
  return found;
}

/// Marks the calls that made the download which the last step waited for unseen.
void mark_readback(const Context& context, std::vector<bool>& syncs) {
  const std::span<const Step> steps = context.steps();
  const Step& wait = steps[syncs.size() - 1];
  for (std::size_t i = syncs.size() - 1; i-- > 0;) {
    const bool other_work = steps[i].launches() && steps[i].work != wait.awaited;
    if (other_work || steps[i].call->thread != wait.call->thread) break;
    syncs[i] = true;
  }
}

/// For each step of the phase, whether it is a synchronization, or the read-back that goes with
/// one, that could be left out: no timer, collective or large copy needs it.
std::vector<bool> loop_syncs(const Context& context) {
  const Timeline& timeline = context.timeline;
  std::vector<bool> syncs;
  for (const Step& step : context.steps()) {
    const Index next = timeline.index_of(step) + 1;
    const OpShape* transfer = transfer_of(timeline, step);
    const bool followed_by_sync =
        next < timeline.steps.size() && timeline.steps[next].kind == CallKind::StreamSync;
    const bool waits =
        synchronizes(step.kind) ||
        (transfer != nullptr && (step.blocking == Blocking::OwnWork || followed_by_sync));
    const bool times_events =
        next < timeline.steps.size() && timeline.steps[next].kind == CallKind::EventElapsed;
    const bool on_peers = context.in_host_collective(step) ||
                          (step.awaited != kNoIndex && timeline.work[step.awaited].communication);
    const bool pageable = transfer != nullptr && is_large_pageable(*transfer);
    syncs.push_back(waits && !times_events && !on_peers && !pageable && !step.small_copy &&
                    !context.in_setup(step));
    if (syncs.back() && step.inferred && transfer != nullptr) mark_readback(context, syncs);
  }
  const IndexRange steps = context.phase.steps;
  for (const Index step : before_timer_reads(context)) {
    if (step >= steps.first && step < steps.last) syncs[step - steps.first] = false;
  }
  return syncs;
}

Edit without_syncs(const Context& context, const std::vector<bool>& syncs,
                   const MaskSearches& masks) {
  return [&](const Step& step, StepPlan& plan) {
    const Index index = context.timeline.index_of(step);
    // With fixed shapes, nothing searches the mask.
    if (masks.holds(index)) plan = {};
    if (!syncs[index - context.phase.steps.first]) return;
    plan.blocks = false;
    if (profile_of(context.framework).hands_over_readbacks) plan.think = 0;
    if (!step.launches() || is_small_transfer(*context.timeline.work[step.work].op)) plan.remove();
  };
}

/// Tells what the program wrote that made it wait.
class WaitKinds {
 public:
  WaitKinds(const Context& context, const MaskSearches& masks)
      : timeline_(context.timeline), masks_(masks) {
    for (const Index step : before_timer_reads(context))
      for_timers_.insert(timeline_.steps[step].call->stack);
    for_timers_.erase(0);
  }

  Wait of(const Step& step) const {
    const Index index = timeline_.index_of(step);
    const OpShape* transfer = transfer_of(timeline_, step);
    if (transfer != nullptr && transfer->direction == CopyDirection::Upload) return Wait::Upload;
    if (transfer != nullptr) return masks_.holds(index) ? Wait::Mask : Wait::Download;
    // JAX waits for a value before it starts the download.
    if (step.inferred && precedes_download(index)) return Wait::Download;
    return for_timers_.contains(step.call->stack) ? Wait::ForTimer : Wait::Explicit;
  }

 private:
  // The calls of one operator around its download.
  static constexpr Index kNearby = 8;

  bool precedes_download(Index index) const {
    for (Index i = index + 1; i < timeline_.steps.size() && i - index <= kNearby; ++i) {
      const Step& step = timeline_.steps[i];
      if (step.launches())
        return timeline_.work[step.work].op->direction == CopyDirection::Download;
    }
    return false;
  }

  const Timeline& timeline_;
  const MaskSearches& masks_;
  std::set<StackId> for_timers_;
};

void tell_of(Wait kind, const Context& context, Finding& finding) {
  const auto tell = [&](std::string_view title, std::string_view reason, std::string_view fix) {
    finding.title = fmt::format("{} in the loop leaves the GPU idle", title);
    finding.explanation.insert(0, reason);
    finding.fix = fix;
  };
  switch (kind) {
    case Wait::Explicit: return tell("Synchronizing", "", context.in_framework(kRemove));
    case Wait::ForTimer: return tell("Synchronizing", "", kWaitOnce);
    case Wait::Download:
      return tell("Reading a result back", "Reading a value is a hidden synchronization. ",
                  context.in_framework(kKeepOnDevice));
    case Wait::Mask:
      return tell("A boolean mask or nonzero",
                  "The size of its result depends on the data, so the host has to read that size "
                  "back, which is a hidden synchronization. ",
                  kKeepShape);
    case Wait::Upload:
      return tell("A blocking upload", "A blocking upload is a hidden synchronization. ",
                  context.in_framework(kUploadAhead));
  }
}

Findings check(const Context& context) {
  const Timeline& timeline = context.timeline;
  const std::vector<bool> syncs = loop_syncs(context);
  const MaskSearches masks(context);
  const WaitKinds kinds(context, masks);
  std::map<Wait, Nanos> waits_by_kind;
  std::map<Wait, LineVotes> lines;
  std::int64_t count = 0;
  bool in_same_wait = false;
  for (const Step& step : context.steps()) {
    const bool is_sync = syncs[timeline.index_of(step) - context.phase.steps.first];
    if (is_sync) {
      const Wait kind = kinds.of(step);
      waits_by_kind[kind] += step.length();
      lines.try_emplace(kind, timeline).first->second.add(step);
      count += in_same_wait ? 0 : 1;
    }
    // Waits with no work between them drain the queue only once.
    in_same_wait =
        is_sync || (in_same_wait && (!step.launches() || transfer_of(timeline, step) != nullptr));
  }
  if (count < kRecurring) return {};

  const Wait kind = std::ranges::max_element(waits_by_kind, {}, [](const auto& entry) {
                      return entry.second;
                    })->first;
  const Nanos idle = context.account.idle_for(IdleCause::Synchronizing).total();
  Finding finding{
      .observation =
          fmt::format("{} drained the queue and left the GPU idle for {} of the time.",
                      context.rate(count, "synchronization"), format_share(context.share(idle))),
      .explanation =
          "The host waits until the GPU has finished everything, and the GPU then waits "
          "until the host has launched more. Without the wait, the two would overlap.",
      .location = lines.at(kind).winner(),
      .evidence = {{"synchronizations", count}, {"idle_ns", idle}},
      .cost_ns = idle,
      .focus = context.focus_on(IdleCause::Synchronizing)};
  tell_of(kind, context, finding);
  const bool worth_it = context.weigh(finding, context.idle_share(IdleCause::Synchronizing),
                                      without_syncs(context, syncs, masks));
  if (!worth_it) return {};
  reconcile_saving(finding, context.share(idle));
  return one_finding(std::move(finding), context.claim_gaps(IdleCause::Synchronizing));
}

constexpr RuleText kText{
    .id = "sync-in-loop",
    .summary = "Repeated synchronizations drain the queue and idle the GPU",
    .what =
        "The loop makes the CPU wait for the GPU, which is called synchronizing. Most such waits "
        "are hidden: .item(), printing a tensor, an `if` on one, nonzero, a boolean mask, or an "
        "ordinary copy to the GPU.",
    .why =
        "The GPU stays busy only while the CPU is ahead of it, queueing the next work. Each wait "
        "empties that queue, and the GPU then idles until the CPU has filled it again.",
    .before = R"(
total = 0.0
for batch in batches:
    total += train(batch).item()  # Waits in every step)",
    .after = R"(
total = torch.zeros((), device="cuda")
for batch in batches:
    total += train(batch).detach()  # Stays on the GPU
print(total.item())  # Waits once)",
    .ignore =
        "When the CPU needs the value to decide what comes next. Even then, it is often enough to "
        "look every tenth step, as in a test for convergence.",
    .presentation = {
        .hint = "Each time the CPU waits, the queue runs empty and the GPU idles until the "
                "next launch.",
        .framing = Framing::CloseUp,
        .chart = Chart::Breakdown}};

}  // namespace

Rule sync_in_loop() { return {.text = kText, .check = check, .inflated_by_profilers = true}; }

}  // namespace gpudiag::checks
