// Gives each idle gap to one cause, by asking what kept the host from launching the work that ends
// it.

#include <array>

#include "analysis/attribution/drains.hpp"
#include "analysis/attribution/host_activity.hpp"
#include "analysis/attribution/idle_parts.hpp"
#include "analysis/statistics.hpp"
#include "analysis/timeline/intervals.hpp"
#include "analysis/timeline/passes.hpp"
#include "analysis/timeline/transfers.hpp"
#include "knowledge/frameworks.hpp"

#include "knowledge/name_cache.hpp"
#include "knowledge/ranges.hpp"

namespace gpudiag {
namespace {

// Work that starts later than this after its launch was waiting on the GPU's side.
constexpr Nanos kLaunchLatency = 25 * kMicrosecond;

constexpr Nanos kLongXlaSilence = kMillisecond;  // It hands work from thread to thread.
constexpr Nanos kLongestFrameworkPause = 3 * kMillisecond;
constexpr Nanos kLongestUploadDispatch = kMillisecond;

constexpr double kMostOfGap = 0.5;

class GapJudge {
 public:
  explicit GapJudge(const Timeline& timeline)
      : timeline_(timeline),
        long_silence_(uses_xla(*timeline.trace) ? kLongXlaSilence : kLongSilence) {
    NameCache<RangeTraits> traits(timeline.trace->strings, classify_range);
    for (const Range& range : timeline.trace->ranges) {
      if (traits(range.name).communication) collectives_.push_back({range.start, range.end});
    }
    collectives_ = merged(std::move(collectives_));
  }

  IdleCause cause_of(const Work& work) const {
    if (work.step == kNoIndex) return IdleCause::Unknown;
    const Step& launch = timeline_.steps[work.step];
    const Interval gap = work.gap();
    const Nanos queued_for = work.start - launch.end;
    // A large graph is handed over in pieces, and the GPU can run out of them.
    const bool awaits_piece = gap.start < launch.end && gap.length() >= kLongSilence;
    const bool inside_graph =
        launch.kind == CallKind::GraphLaunch && !awaits_piece &&
        std::min(launch.end, timeline_.gpu_time_of(launch).start + 1) <= gap.start;
    if (inside_graph || (queued_for > kLaunchLatency && queued_for > gap.length() * kMostOfGap)) {
      return work.communication ? IdleCause::Communication : IdleCause::Scheduling;
    }
    if (const auto cause = by_labelled_time(work)) return *cause;
    if (const auto cause = by_silence(work)) return *cause;
    return by_recent_calls(work);
  }

 private:
  std::optional<IdleCause> by_labelled_time(const Work& work) const {
    const Interval gap = work.gap();
    Nanos tracer = 0;
    Nanos one_time = 0;
    for (const OneTimeCost& cost : overlapping(timeline_.one_time_costs, gap)) {
      if (cost.cause == OneTimeCause::Allocation) continue;
      (cost.cause == OneTimeCause::Tracer ? tracer : one_time) += cost.overlap(gap);
    }
    Nanos allocation = 0;
    const Index first = timeline_.first_step_of_gap(work);
    for (Index i = first > 0 ? first - 1 : 0; i < work.step && timeline_.steps[i].start < gap.end;
         ++i) {
      if (manages_memory(timeline_.steps[i].kind)) allocation += timeline_.steps[i].overlap(gap);
    }
    // Allocations inside autotuning or planning are part of that.
    allocation = std::min(allocation, gap.length() - one_time);
    const auto shares = std::to_array<std::pair<Nanos, IdleCause>>({
        {tracer, IdleCause::Tracer},
        {one_time, IdleCause::OneTimeCost},
        {allocation, IdleCause::Allocation},
        {covered(timeline_.loader_ranges, gap), IdleCause::Input},
        {covered(collectives_, gap), IdleCause::Communication},
    });
    Nanos labelled = 0;
    for (const auto& share : shares) labelled += share.first;
    if (labelled < gap.length() * kMostOfGap) return std::nullopt;
    return std::ranges::max(shares).second;
  }

  /// The cause of most of a silence's spells within a gap, if it has any.
  std::optional<IdleCause> by_spells(Interval silence, Interval gap) const {
    const auto spells = overlapping(timeline_.spells, silence);
    if (spells.empty()) return std::nullopt;
    std::array<Nanos, kIdleCauses> times{};
    for (const Spell& spell : spells)
      times[static_cast<std::size_t>(spell.cause)] += spell.overlap(gap);
    return static_cast<IdleCause>(std::ranges::max_element(times) - times.begin());
  }

  bool is_between_marks(Interval silence) const {
    const Phase& phase = timeline_.steady;
    return phase.found_by == FoundBy::Ranges &&
           covered(phase.marks, silence) < silence.length() * kMostOfGap;
  }

  std::optional<IdleCause> by_silence(const Work& work) const {
    const auto [silence, next] = longest_silence(timeline_, work);
    if (silence.length() < long_silence_ ||
        silence.overlap(work.gap()) < work.idle_before() * kMostOfGap) {
      return std::nullopt;
    }
    const std::optional<IdleCause> seen = by_spells(silence, work.gap());
    if (seen == IdleCause::Requests && is_between_marks(silence)) return IdleCause::Pause;
    if (seen && seen != IdleCause::Host) return seen;
    if (const OpShape* upload = batch_upload_after(timeline_, next)) {
      const OpShape* download = download_before(timeline_, next);
      // No loader brings back what was just downloaded.
      if (download != nullptr && download->bytes == upload->bytes)
        return timeline_.trace->rank ? IdleCause::Communication : IdleCause::Host;
      // Where nothing shows what the host did, the upload is the only sign of loading to be had.
      return timeline_.spells.empty() ? IdleCause::Input : IdleCause::Host;
    }
    const bool asleep =
        cpu_share(timeline_, timeline_.steps[next].call->thread, silence).value_or(1) < kAsleep;
    if (asleep && is_between_marks(silence)) return IdleCause::Pause;
    // Had the host not been waiting, it would have got this done while the GPU was busy.
    const Step* drain = last_drain(timeline_, next);
    if (drain != nullptr && drain->wait >= silence.length()) return std::nullopt;
    return IdleCause::Host;
  }

  IdleCause cause_of_blocking(const Step& step) const {
    if (step.small_copy) return IdleCause::SmallCopies;
    if (manages_memory(step.kind)) return IdleCause::Allocation;
    if (step.kind == CallKind::KernelLaunch) return IdleCause::BlockingLaunch;
    const OpShape* transfer = transfer_of(timeline_, step);
    if (transfer != nullptr && is_large_pageable(*transfer)) return IdleCause::PageableCopy;
    const bool on_peers = step.awaited != kNoIndex && timeline_.work[step.awaited].communication;
    return on_peers ? IdleCause::Communication : IdleCause::Synchronizing;
  }

  IdleCause by_recent_calls(const Work& work) const {
    const Step& launch = timeline_.steps[work.step];
    if (launch.small_copy || launch.blocking == Blocking::OwnWork) return cause_of_blocking(launch);
    const bool slow_graph = launch.kind == CallKind::GraphLaunch &&
                            launch.overlap(work.gap()) > work.idle_before() * kMostOfGap;
    const Step* drain = slow_graph ? nullptr : last_drain(timeline_, work.step);
    return drain != nullptr ? cause_of_blocking(*drain) : IdleCause::Launching;
  }

  const Timeline& timeline_;
  Nanos long_silence_;
  std::vector<Interval> collectives_;
};

/// A step that is slow to launch has slow stretches too: clearing gradients, starting autograd.
/// They are the same cause, and the same cure removes them.
void join_pauses_to_launching(Timeline& timeline) {
  const auto is_pause = [&](const Work& work) {
    if (work.idle_cause == IdleCause::Host) return work.idle_before() < kLongestFrameworkPause;
    return work.idle_cause == IdleCause::Input && work.idle_before() < kLongestUploadDispatch &&
           covered(timeline.loader_ranges, work.gap()) == 0;
  };
  Nanos launching = 0;
  Nanos pauses = 0;
  for (const Work& work : timeline.steady.work.of(timeline.work)) {
    launching += work.idle_cause == IdleCause::Launching ? work.idle_before() : 0;
    pauses += is_pause(work) ? work.idle_before() : 0;
  }
  if (launching <= pauses) return;
  for (Work& work : timeline.work) {
    if (is_pause(work)) work.idle_cause = IdleCause::Launching;
  }
}

void add_up_request_waits(const Timeline& timeline, Phase& phase) {
  if (timeline.spells.empty()) return;
  for (const Work& work : phase.work.of(timeline.work)) {
    for (const Spell& part : IdleParts(timeline, work)) {
      if (part.cause == IdleCause::Requests) phase.awaiting_requests += part.overlap(phase.time);
    }
  }
}

}  // namespace

void attribute_idle_gaps(Timeline& timeline) {
  const GapJudge judge(timeline);
  for (Work& work : timeline.work) {
    work.idle_cause = work.idle_before() > 0 ? judge.cause_of(work) : IdleCause::Scheduling;
  }
  join_pauses_to_launching(timeline);
  add_up_request_waits(timeline, timeline.steady);
  if (timeline.earlier_phase) add_up_request_waits(timeline, *timeline.earlier_phase);
}

}  // namespace gpudiag
