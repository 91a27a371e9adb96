#include "analysis/replay/replay.hpp"

#include "analysis/timeline/intervals.hpp"
#include "analysis/statistics.hpp"

namespace gpudiag {
namespace {

constexpr Nanos kLongestLaunchLatency = 25 * kMicrosecond;

// Back-to-back kernels are about this far apart.
constexpr Nanos kKernelSpacing = kMicrosecond;

constexpr double kWorstModelError = 0.25;

// A longer silence is no operator dispatch, so a profiler's cost per operator does not explain it.
constexpr Nanos kLongestDispatch = 500 * kMicrosecond;

/// What a recording tool adds to the host's time; docs/rules.md says how it was measured.
struct TracerCost {
  double share_of_launch = 0;
  double share_of_dispatch = 0;
};

TracerCost cost_of(Format format) {
  switch (format) {
    case Format::Gpudiag: return {0.35, 0};
    case Format::Nsys: return {0.4, 0.2};
    default: return {0.4, 0.5};
  }
}

class Replay {
 public:
  Replay(const Timeline& timeline, IndexRange steps, Nanos start)
      : timeline_(timeline), steps_(steps), start_(start), gpu_time_(steps.size()) {
    Index first_work = kNoIndex;
    Index last_work = 0;
    for (const Step& step : steps.of(timeline.steps)) {
      if (holds(awaited_by(step))) awaited_.push_back(awaited_by(step));
      if (!step.launches()) continue;
      first_work = std::min(first_work, step.work);
      last_work = std::max(last_work, step.work + 1);
    }
    std::ranges::sort(awaited_);
    awaited_.erase(std::unique(awaited_.begin(), awaited_.end()), awaited_.end());
    finish_.resize(awaited_.size());
    // A graph's earlier nodes come before the work that its launch names.
    while (first_work != kNoIndex && first_work > 0 &&
           timeline.work[first_work - 1].step == timeline.work[first_work].step) {
      --first_work;
    }
    for (Index i = first_work; i < last_work; ++i) {
      const Work& work = timeline.work[i];
      if (!holds(work.step)) continue;
      const bool on_gpu_side = work.idle_cause == IdleCause::Scheduling ||
                               (work.communication && work.idle_cause == IdleCause::Communication &&
                                timeline.steps[work.step].end <= work.gap().start);
      gpu_time_[work.step - steps.first] +=
          work.busy() +
          (on_gpu_side ? work.idle_before() : std::min(work.idle_before(), kKernelSpacing));
    }
  }

  /// `end` is where the host's traced time stops.
  ReplayEnd run(Nanos end, const Edit& edit) {
    ReplayEnd time;
    Nanos frontier = start_;
    std::size_t next = 0;
    for (const Step& step : steps_.of(timeline_.steps)) {
      const Index slot = timeline_.index_of(step) - steps_.first;
      // Of calls that overlap on several threads, only what each adds to the others counts.
      const Nanos hidden = std::clamp<Nanos>(frontier - step.start, 0, step.length());
      StepPlan plan{
          .think = std::max<Nanos>(0, step.start - frontier),
          .own = std::min(own_cost(step), step.length() - hidden),
          .gpu_time = gpu_time_[slot],
          .blocks = step.blocking == Blocking::EarlierWork || step.blocking == Blocking::OwnWork};
      frontier = std::max(frontier, step.end);
      if (edit) edit(step, plan);
      advance(step, plan, time);
      if (next < awaited_.size() && awaited_[next] == steps_.first + slot)
        finish_[next++] = time.gpu;
    }
    time.host += std::max<Nanos>(0, end - frontier);
    return time;
  }

 private:
  bool holds(Index step) const { return step >= steps_.first && step < steps_.last; }

  Index awaited_by(const Step& step) const {
    return step.awaited != kNoIndex ? timeline_.work[step.awaited].step : kNoIndex;
  }

  Nanos own_cost(const Step& step) const {
    const Interval own{step.start + step.wait, step.end};
    return own.length() -
           (step.blocking == Blocking::OwnWork ? own.overlap(timeline_.work[step.work]) : 0);
  }

  void advance(const Step& step, const StepPlan& plan, ReplayEnd& time) const {
    time.host += plan.think;
    const Index awaited = awaited_by(step);
    if (plan.blocks && holds(awaited))
      time.host = std::max(time.host,
                           finish_[std::ranges::lower_bound(awaited_, awaited) - awaited_.begin()]);
    time.host += plan.own;
    if (plan.gpu_time == 0) return;
    const Work& work = timeline_.work[step.work];
    const bool started_on_arrival =
        work.idle_cause != IdleCause::Scheduling && step.blocking == Blocking::None;
    const Nanos latency = started_on_arrival
                              ? std::clamp(work.start - step.end, -plan.own, kLongestLaunchLatency)
                              : 0;
    time.gpu = std::max(time.gpu, time.host + latency) + plan.gpu_time;
    if (plan.blocks) time.host = time.gpu;
  }

  const Timeline& timeline_;
  IndexRange steps_;
  Nanos start_;
  std::vector<Nanos> gpu_time_;
  std::vector<Index> awaited_;  ///< The steps whose work some step waits for, in order.
  std::vector<Nanos> finish_;   ///< For each of them.
};

void remove_tracer(const Timeline& timeline, const Step& step, StepPlan& plan) {
  const TracerCost cost = cost_of(timeline.trace->format);
  const Interval silence{step.start - plan.think, step.start};
  for (const OneTimeCost& stall : overlapping(timeline.one_time_costs, {silence.start, step.end})) {
    if (stall.cause != OneTimeCause::Tracer) continue;
    plan.think -= stall.overlap(silence);
    plan.own -= std::min(plan.own, stall.overlap(step));
  }
  plan.own -= scaled(std::min(plan.own, timeline.launch_cost), cost.share_of_launch);
  plan.think -= scaled(std::min(plan.think, kLongestDispatch), cost.share_of_dispatch);
}

}  // namespace

ReplayEnd replay_span(const Timeline& timeline, const TimedSpan& span) {
  return Replay(timeline, span.steps, span.start).run(span.end, {});
}

std::optional<double> predict_saving(const Timeline& timeline, const Phase& phase,
                                     const Edit& edit) {
  if (phase.steps.size() == 0) return std::nullopt;
  const Interval lead_in = timeline.silence_before(phase.steps.first);
  const Nanos start = std::clamp(phase.time.start, lead_in.start, lead_in.end);
  Replay replay(timeline, phase.steps, start);
  const Nanos traced = replay.run(start, {}).both();
  if (std::abs(ratio(traced, phase.time.length()) - 1) > kWorstModelError) return std::nullopt;
  const Edit untraced = [&](const Step& step, StepPlan& plan) {
    remove_tracer(timeline, step, plan);
  };
  const Nanos before = replay.run(start, untraced).both();
  const Nanos after = replay
                          .run(start,
                               [&](const Step& step, StepPlan& plan) {
                                 untraced(step, plan);
                                 edit(step, plan);
                               })
                          .both();
  return std::clamp(ratio(before - after, before), 0.0, 1.0);
}

}  // namespace gpudiag
