// JAX and others wait for the GPU on a condition variable, which no CUDA call shows. Such a wait
// becomes a step of its own, so that everything else treats it as a synchronization.

#include "analysis/attribution/host_activity.hpp"
#include "analysis/timeline/passes.hpp"
#include "analysis/timeline/transfers.hpp"
#include "knowledge/frameworks.hpp"

namespace gpudiag {
namespace {

// A download that was queued this long had work ahead of it, so going quiet was waiting for it.
constexpr Nanos kShortestWaitForDownload = 20 * kMicrosecond;
constexpr Nanos kShortestWaitForKernels = 200 * kMicrosecond;

// XLA learns of finished work through a callback on another thread, which then wakes the waiter.
constexpr Nanos kXlaWakeUp = 500 * kMicrosecond;
// Host work of its own would not end this soon after the GPU's.
constexpr Nanos kRightAfter = 3 * kXlaWakeUp;
constexpr Nanos kRightAfterLaunch = 100 * kMicrosecond;
constexpr double kMostlyRunning = 0.6;

class WaitFinder {
 public:
  explicit WaitFinder(const Timeline& timeline)
      : timeline_(timeline), xla_(uses_xla(*timeline.trace)) {
    for (const ClockRead& read : timeline.trace->clock_reads) reads_.push_back(read.time);
    std::ranges::sort(reads_);
  }

  std::vector<Step> find() const {
    std::vector<Step> waits;
    const Step* last = nullptr;  // The launch whose work ends last, while nothing has awaited it.
    for (const Step& step : timeline_.steps) {
      if (last != nullptr && step.start >= work_of(*last).end && !finishes_launch(step, *last)) {
        if (const auto wait = wait_before(step, *last)) waits.push_back(*wait);
        last = nullptr;
      }
      if (synchronizes(step.kind) || step.kind == CallKind::Copy) {
        last = nullptr;
      } else if (step.launches() && (last == nullptr || work_of(step).end >= work_of(*last).end)) {
        last = &step;
      }
    }
    return waits;
  }

 private:
  const Work& work_of(const Step& step) const { return timeline_.work[step.work]; }

  /// XLA follows each launch with the events that it will wait for.
  bool finishes_launch(const Step& step, const Step& launch) const {
    return xla_ && (step.kind == CallKind::EventRecord || step.kind == CallKind::StreamWait) &&
           step.call->thread == launch.call->thread && step.start - launch.end < kRightAfterLaunch;
  }

  std::optional<Step> wait_before(const Step& next, const Step& launch) const {
    if (synchronizes(next.kind)) return std::nullopt;
    const Work& work = work_of(launch);
    const Interval silence = timeline_.silence_before(timeline_.index_of(next));
    Interval wait{silence.start, std::min(silence.end, work.end + (xla_ ? kXlaWakeUp : 0))};
    // A thread that reads a clock is not waiting.
    const auto later_read = std::ranges::upper_bound(reads_, work.end);
    if (later_read != reads_.end()) wait.end = std::min(wait.end, *later_read - 1);
    if (later_read != reads_.begin()) wait.start = std::max(wait.start, later_read[-1]);
    if (wait.length() <= 0) return std::nullopt;

    const bool readback =
        is_small_transfer(*work.op) && work.op->direction == CopyDirection::Download;
    const bool waited =
        readback
            ? xla_ || work.end - wait.start >= kShortestWaitForDownload
            : xla_ && work.end - wait.start >= kShortestWaitForKernels &&
                  silence.end - work.end < kRightAfter &&
                  cpu_share(timeline_, launch.call->thread, silence).value_or(0) < kMostlyRunning;
    if (!waited) return std::nullopt;
    Step step{wait, launch.call, 0, kNoIndex, launch.work};
    step.kind = CallKind::StreamSync;
    step.inferred = true;
    return step;
  }

  const Timeline& timeline_;
  bool xla_;
  std::vector<Nanos> reads_;
};

}  // namespace

void add_unseen_waits(Timeline& timeline) {
  const std::vector<Step> waits = WaitFinder(timeline).find();
  if (waits.empty()) return;
  const auto added = timeline.steps.insert(timeline.steps.end(), waits.begin(), waits.end());
  std::vector<Index> inserted_before;
  for (auto step = timeline.steps.begin(), next = added; step != added; ++step) {
    while (next != timeline.steps.end() && next->start < step->start) ++next;
    inserted_before.push_back(static_cast<Index>(next - added));
  }
  for (Work& work : timeline.work) {
    if (work.step != kNoIndex) work.step += inserted_before[work.step];
  }
  std::ranges::inplace_merge(timeline.steps, added, {}, &Step::start);
}

}  // namespace gpudiag
