#include "analysis/attribution/call_paths.hpp"

#include <map>

#include "analysis/attribution/drains.hpp"
#include "analysis/attribution/host_threads.hpp"
#include "analysis/attribution/idle_parts.hpp"
#include "analysis/attribution/sample_shares.hpp"
#include "analysis/attribution/step_stacks.hpp"
#include "analysis/timeline/intervals.hpp"

namespace gpudiag {
namespace {

// Up to this much time before a call is spent preparing it. A longer silence may be anything.
constexpr Nanos kLongestPreparation = 500 * kMicrosecond;
// Less host time holds too few samples to share it out by.
constexpr Nanos kLeastSampledTime = 20 * kMillisecond;

/// A cost that no call's stack explains, with the times whose samples can.
struct Unplaced {
  Costs costs;
  std::vector<Interval> when;
};

Interval clipped(Interval stretch, Interval window) {
  const Nanos start = std::max(stretch.start, window.start);
  return {start, start + stretch.overlap(window)};
}

class Attribution {
 public:
  Attribution(const Timeline& timeline, const Phase& phase)
      : timeline_(timeline),
        trace_(*timeline.trace),
        phase_(phase),
        stacks_(stacks_of_steps(timeline, phase)),
        threads_(host_threads(timeline, phase.time)),
        backward_(trace_.frames.size()),
        placed_(trace_.frames.size()),
        paths_(trace_.frames.size()) {
    const bool shows_user = std::ranges::any_of(trace_.frames, &Frame::user_code);
    for (StackId id = 1; id < trace_.frames.size(); ++id) {
      const Frame& frame = trace_.frames[id];
      backward_[id] = frame.kind == FrameKind::Backward || backward_[frame.caller];
      placed_[id] = !shows_user || frame.user_code || placed_[frame.caller];
    }
    for (const SampledThread& driver : threads_.drivers) waits_.try_emplace(driver.id);
  }

  CallPaths run() && {
    charge_work();
    charge_gaps();
    charge_waits();
    if (has_samples_of_host()) {
      for (const SampledThread& driver : threads_.drivers) charge_host_by_samples(driver);
    } else {
      charge_host_by_calls();
    }
    note_delegated_stretches();
    for (const Unplaced* each : {&delegated_, &delegated_waits_, &unseen_waits_}) place(*each);
    for (const auto& [cause, idle] : host_gaps_) place(idle);

    std::vector<Costs> workers(trace_.frames.size());
    for (const SampledThread& worker : threads_.workers) {
      for (const Sighting& seen : worker.sightings)
        workers[seen.stack] += {.host_ns = seen.length()};
    }
    return {std::move(paths_), std::move(workers), std::ssize(threads_.busy_workers())};
  }

 private:
  /// Whether a library's thread made the call, while the first driver waited for that library.
  bool is_delegated(const Step& step) const {
    return !waits_.empty() && !waits_.contains(step.call->thread);
  }

  Costs& costs_of(Index index) {
    if (index == kNoIndex) return paths_[0];
    const Step& step = timeline_.steps[index];
    if (step.inferred) return unseen_waits_.costs;
    return !placed_[stacks_[index]] && is_delegated(step) ? delegated_.costs
                                                          : paths_[stacks_[index]];
  }

  void charge_work() {
    for (const Work& work : phase_.work.of(timeline_.work)) {
      const bool backward = work.step != kNoIndex && backward_[stacks_[work.step]];
      costs_of(work.step) +=
          backward ? Costs{.backward_gpu_ns = work.length()} : Costs{.gpu_ns = work.length()};
    }
    for (Index i = phase_.steps.first; i < phase_.steps.last; ++i) {
      if (timeline_.steps[i].launches()) ++costs_of(i).launches;
    }
  }

  /// The call that had emptied the queue before some work was launched.
  Index drain_before(const Work& work) const {
    const Step& launch = timeline_.steps[work.step];
    if (launch.small_copy || launch.blocking == Blocking::OwnWork) return work.step;
    const Step* drain = last_drain(timeline_, work.step);
    return drain != nullptr ? timeline_.index_of(*drain) : work.step;
  }

  /// Of the calls of a `wanted` kind, the one that fills most of the gap before some work.
  Index longest_call_before(const Work& work, bool (*wanted)(CallKind)) const {
    std::pair<Nanos, Index> longest{0, kNoIndex};
    for (Index i = std::max<Index>(timeline_.first_step_of_gap(work), 1) - 1;
         i <= work.step && timeline_.steps[i].start < work.start; ++i) {
      const Step& step = timeline_.steps[i];
      if (wanted(step.kind)) longest = std::max(longest, {step.overlap(work.gap()), i});
    }
    return longest.first > 0 ? longest.second : drain_before(work);
  }

  void charge_gap(const Work& work, const Spell& part) {
    const IdleCause cause = work.step == kNoIndex ? IdleCause::Unknown : part.cause;
    const Costs idle{.gpu_idle_ns = part.overlap(phase_.time)};
    switch (cause) {
      case IdleCause::Tracer:
      case IdleCause::Requests: break;
      case IdleCause::Scheduling:
      case IdleCause::Launching:
      case IdleCause::Communication: costs_of(work.step) += idle; break;
      case IdleCause::Synchronizing:
      case IdleCause::BlockingLaunch:
      case IdleCause::PageableCopy:
      case IdleCause::SmallCopies: costs_of(drain_before(work)) += idle; break;
      case IdleCause::Allocation:
        costs_of(longest_call_before(work, manages_memory)) += idle;
        break;
      case IdleCause::Unknown: paths_[0] += idle; break;
      case IdleCause::OneTimeCost:
        if (threads_.drivers.empty()) {
          costs_of(longest_call_before(work, [](CallKind) { return true; })) += idle;
          break;
        }
        [[fallthrough]];
      default: host_gaps_[cause].costs += idle; append(host_gaps_[cause].when, part);
    }
  }

  void charge_gaps() {
    for (const Work& work : timeline_.work) {
      if (work.gap().overlap(phase_.time) == 0) continue;
      for (const Spell& part : IdleParts(timeline_, work)) charge_gap(work, part);
    }
  }

  /// When, within the phase, a step was blocked on the GPU.
  Interval wait_of(const Step& step) const {
    Interval wait{step.start, step.start + step.wait};
    if (step.blocking == Blocking::OwnWork && step.launches())
      wait.end += timeline_.gpu_time_of(step).overlap({wait.end, step.end});
    return clipped(wait, phase_.time);
  }

  void charge_waits() {
    for (const Step& step : timeline_.steps) {
      if (step.blocking == Blocking::None) continue;
      const Interval wait = wait_of(step);
      if (wait.length() == 0) continue;
      const Costs costs{.wait_ns = wait.length()};
      // The stack of such a step is that of the work's launch or forward line, not of the wait.
      if (step.inferred || is_delegated(step)) {
        Unplaced& unplaced = step.inferred ? unseen_waits_ : delegated_waits_;
        unplaced.costs += costs;
        append(unplaced.when, wait);
      } else {
        costs_of(timeline_.index_of(step)) += costs;
      }
      if (!waits_.empty())
        append(waits_[is_delegated(step) ? threads_.drivers.front().id : step.call->thread], wait);
    }
  }

  bool has_samples_of_host() const {
    if (has_exact_samples(trace_)) return !threads_.drivers.empty();
    return std::ranges::any_of(waits_, [&](const auto& of_thread) {
      return phase_.time.length() - total_length(of_thread.second) >= kLeastSampledTime;
    });
  }

  void charge_host_by_samples(const SampledThread& driver) {
    const std::vector<Interval>& waits = waits_[driver.id];
    SampleShares shares(trace_);
    Nanos estimate = 0;
    for (const Sighting& seen : driver.sightings) {
      const Nanos time = seen.length() - shares.time_in(seen, waits);
      shares.add(seen.stack, time);
      estimate += time;
    }
    if (driver.sightings.empty()) return;
    // Of a thread that always had something to do, the total is known exactly.
    const Interval span{driver.sightings.front().start, driver.sightings.back().end};
    const bool unbroken = sighted_time(driver) == span.length();
    shares.share_out({.host_ns = unbroken ? span.length() - covered(waits, span) : estimate},
                     paths_);
  }

  void charge_host_by_calls() {
    for (const Step& step : timeline_.steps) {
      const Index index = timeline_.index_of(step);
      const Interval silence = timeline_.silence_before(index);
      const bool prepares = silence.length() <= kLongestPreparation;
      (prepares ? costs_of(index) : paths_[0]) += {.host_ns = silence.overlap(phase_.time)};
      costs_of(index) += {.host_ns = step.overlap(phase_.time) - wait_of(step).length()};
    }
  }

  void note_delegated_stretches() {
    if (delegated_.costs == Costs()) return;
    bool continues = false;
    for (const Step& step : timeline_.steps) {
      const bool delegated = is_delegated(step);
      if (delegated)
        append(delegated_.when, {continues ? (&step - 1)->start : step.start, step.end});
      continues = delegated;
    }
  }

  void place(const Unplaced& unplaced) {
    SampleShares shares(trace_);
    for (const SampledThread& driver : threads_.drivers) {
      for (const Sighting& seen : driver.sightings) {
        if (const Nanos time = shares.time_in(seen, unplaced.when); time > 0)
          shares.add(seen.stack, time);
      }
    }
    shares.share_out(unplaced.costs, paths_);
  }

  const Timeline& timeline_;
  const Trace& trace_;
  const Phase& phase_;
  std::vector<StackId> stacks_;  ///< By step.
  HostThreads threads_;
  std::vector<bool> backward_;  ///< By stack.
  std::vector<bool> placed_;    ///< By stack: whether samples could say no more about its line.
  std::map<ThreadId, std::vector<Interval>> waits_;  ///< It has an entry for each driver.
  Unplaced delegated_;
  Unplaced delegated_waits_;
  Unplaced unseen_waits_;
  std::map<IdleCause, Unplaced> host_gaps_;
  std::vector<Costs> paths_;
};

}  // namespace

CallPaths attribute_to_call_paths(const Timeline& timeline, const Phase& phase) {
  return Attribution(timeline, phase).run();
}

}  // namespace gpudiag
