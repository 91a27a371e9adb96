#include "rules/host/loop_syncs.hpp"

#include "analysis/timeline/transfers.hpp"

namespace gpudiag::checks {
namespace {

/// Unmarks the explicit synchronizations that come right before a timer's read, as they should.
void spare_timers(const Context& context, std::vector<bool>& syncs) {
  const IndexRange steps = context.phase.steps;
  for (const TimedSpan& span : context.timeline.timed_spans) {
    for (const Index read : {span.steps.first, span.steps.last}) {
      for (Index after = read; after > steps.first && after <= steps.last; --after) {
        const Step& before = context.timeline.steps[after - 1];
        if (before.launches() || transfer_of(context.timeline, before) != nullptr) break;
        syncs[after - 1 - steps.first] = false;
      }
    }
  }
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

}  // namespace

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
    const bool on_peers = step.awaited != kNoIndex && timeline.work[step.awaited].communication;
    const bool pageable = transfer != nullptr && is_large_pageable(*transfer);
    syncs.push_back(waits && !times_events && !on_peers && !pageable && !step.small_copy &&
                    !context.in_setup(step));
    if (syncs.back() && step.inferred && transfer != nullptr) mark_readback(context, syncs);
  }
  spare_timers(context, syncs);
  return syncs;
}

Edit without_syncs(const Context& context, const std::vector<bool>& syncs) {
  return [&](const Step& step, StepPlan& plan) {
    if (!syncs[context.timeline.index_of(step) - context.phase.steps.first]) return;
    plan.blocks = false;
    if (profile_of(context.framework).hands_over_readbacks) plan.think = 0;
    if (!step.launches() || is_small_transfer(*context.timeline.work[step.work].op)) plan.remove();
  };
}

std::optional<double> saving_without_syncs(const Context& context, const std::vector<bool>& syncs) {
  if (std::ranges::count(syncs, true) < kRecurring) return 0;
  return predict_saving(context.timeline, context.phase, without_syncs(context, syncs));
}

}  // namespace gpudiag::checks
