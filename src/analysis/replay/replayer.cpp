#include "analysis/replay/replayer.hpp"

#include "analysis/attribution/host_activity.hpp"
#include "analysis/timeline/occupancy.hpp"

namespace gpudiag {
namespace {

constexpr Nanos kLongestLaunchLatency = 25 * kMicrosecond;
// Back-to-back kernels are about this far apart.
constexpr Nanos kKernelSpacing = kMicrosecond;
// Threads that are quiet for less are working side by side, not waiting for each other.
constexpr Nanos kShortestHandOver = 50 * kMicrosecond;
// CPU time is sampled too rarely to tell for a shorter silence.
constexpr Nanos kShortestOwnWork = 2 * kMillisecond;
constexpr double kMostlyRunning = 0.6;

}  // namespace

Replayer::Replayer(const Timeline& timeline, IndexRange steps, Nanos start, Edit edit)
    : timeline_(timeline),
      steps_(steps),
      start_(start),
      edit_(std::move(edit)),
      next_(steps.first),
      work_ends_(steps.size(), start),
      gpu_end_(start) {}

Replayer::Moment Replayer::own_turn(const Step& step) const {
  const auto thread = threads_.find(step.call->thread);
  return thread != threads_.end() ? thread->second : Moment{start_, start_};
}

/// What a step follows. No call shows one thread handing over to another, as Python does to
/// autograd, so a thread that was asleep is taken to have waited for the last call of the others.
Replayer::Moment Replayer::cue_of(const Step& step) const {
  const Moment own = own_turn(step);
  const bool first_call = !threads_.contains(step.call->thread);
  if (!first_call && step.start - own.traced < kShortestHandOver) return own;
  Moment latest = own;
  for (const auto& [thread, moment] : threads_) {
    if (moment.traced > latest.traced && moment.traced <= step.start) latest = moment;
  }
  const bool worked_meanwhile =
      !first_call && latest.traced - own.traced >= kShortestOwnWork &&
      cpu_share(timeline_, step.call->thread, {own.traced, step.start}).value_or(0) >=
          kMostlyRunning;
  return worked_meanwhile ? own : latest;
}

Nanos Replayer::end_of(Index launch) const {
  return launch >= steps_.first && launch < next_ ? work_ends_[launch - steps_.first] : start_;
}

/// When all that a launch's work depends on had ended.
Nanos Replayer::traced_turn(const Step& launch) const {
  const Interval work = timeline_.gpu_time_of(launch);
  const auto stream = streams_.find(timeline_.stream_of(launch));
  Nanos turn = stream != streams_.end()
                   ? stream->second.traced
                   : std::min(work.start, timeline_.work[launch.work].earlier_end);
  for (const Dependency& dependency : timeline_.dependencies_of(next_)) {
    turn = std::max(turn, timeline_.work[timeline_.steps[dependency.on].work].end);
  }
  return turn;
}

Nanos Replayer::replayed_turn(const Step& launch, const StepPlan& plan) const {
  const auto stream = streams_.find(timeline_.stream_of(launch));
  Nanos turn = stream != streams_.end() ? stream->second.replayed : start_;
  for (const Dependency& dependency : timeline_.dependencies_of(next_)) {
    if (plan.follows_default_stream || dependency.kind != Dependency::Kind::DefaultStream) {
      turn = std::max(turn, end_of(dependency.on));
    }
  }
  return turn;
}

Nanos Replayer::end_of_wait(const Step& step) const {
  if (step.awaited == kNoIndex) return start_;
  // A call about another device returns while this one works on.
  const Nanos traced_end = timeline_.work[step.awaited].end;
  const bool all_streams =
      waits_for_device(step.kind) && std::ranges::all_of(streams_, [&](const auto& stream) {
        return stream.second.traced <= traced_end;
      });
  return all_streams ? gpu_end_ : end_of(timeline_.work[step.awaited].step);
}

Replayer::Outcome Replayer::play(const Step& step, const Lateness& imposed) const {
  const Moment own = own_turn(step);
  const Moment cue = cue_of(step);
  const Interval work = step.launches() ? timeline_.gpu_time_of(step) : Interval();
  const Interval unblocked{step.start + step.wait, step.end};
  // A call inside another adds only what outlasts it.
  const Nanos nested = std::clamp<Nanos>(own.traced - step.start, 0, step.length());
  Outcome outcome;
  StepPlan& plan = outcome.plan;
  plan = {.think = std::max<Nanos>(0, step.start - cue.traced),
          .own = std::min(unblocked.length() -
                              (step.blocking == Blocking::OwnWork ? unblocked.overlap(work) : 0),
                          step.length() - nested),
          .blocks = step.blocking == Blocking::EarlierWork || step.blocking == Blocking::OwnWork};
  Nanos latency = 0;
  if (step.launches()) {
    const Nanos turn = traced_turn(step);
    const bool was_queued = turn >= step.end || work.start - step.end > kLongestLaunchLatency;
    const Nanos delay = was_queued ? work.start - std::max(turn, step.end)
                                   : std::min(work.start - turn, kKernelSpacing);
    plan.gpu_time = outcome.traced_gpu_time = std::max<Nanos>(0, work.length() + delay);
    if (!was_queued && step.blocking == Blocking::None) latency = work.start - step.end;
  }
  if (edit_) edit_(step, plan);

  Nanos host =
      std::max(own.replayed, imposed.host ? step.start + *imposed.host : cue.replayed + plan.think);
  if (plan.blocks) host = std::max(host, end_of_wait(step));
  outcome.call_end = host + plan.own;
  if (!step.launches()) return outcome;
  outcome.work_end = replayed_turn(step, plan);
  if (plan.gpu_time == 0) return outcome;
  const Nanos begin = std::max(outcome.work_end, outcome.call_end + std::max(latency, -plan.own));
  outcome.work_end = imposed.gpu ? std::max(begin, work.end + *imposed.gpu) : begin + plan.gpu_time;
  if (plan.blocks) outcome.call_end = outcome.work_end;
  return outcome;
}

Replayer::Lateness Replayer::lateness() {
  const Step& step = timeline_.steps[next_];
  const Moment quiet = threads_.contains(step.call->thread) ? own_turn(step) : cue_of(step);
  Lateness late{.host = quiet.replayed - quiet.traced};
  if (step.launches()) late.gpu = play(step, {}).work_end - timeline_.work[step.work].end;
  return late;
}

void Replayer::use_resources(const Step& launch, const Outcome& outcome) {
  const Work& work = timeline_.work[launch.work];
  if (work.communication) return;
  const Nanos time =
      scaled(work.busy(), std::min(1.0, ratio(outcome.plan.gpu_time, outcome.traced_gpu_time)));
  if (work.is_kernel()) {
    demand_[kSms] += scaled(time, sm_share(timeline_.device, *work.op));
  } else if (work.op->direction == CopyDirection::Upload) {
    demand_[kUploads] += time;
  } else if (work.op->direction == CopyDirection::Download) {
    demand_[kDownloads] += time;
  }
}

void Replayer::advance(const Lateness& imposed) {
  const Step& step = timeline_.steps[next_];
  const Outcome outcome = play(step, imposed);
  Moment& thread = threads_[step.call->thread];
  thread = {std::max(thread.traced, step.end), outcome.call_end};
  if (step.launches()) {
    streams_[timeline_.stream_of(step)] = {timeline_.work[step.work].end, outcome.work_end};
    work_ends_[next_ - steps_.first] = outcome.work_end;
    gpu_end_ = std::max(gpu_end_, outcome.work_end);
    use_resources(step, outcome);
  }
  ++next_;
}

ReplayEnd Replayer::finish(Nanos end) {
  while (!done()) advance();
  Moment last{start_, start_};
  for (const auto& [thread, moment] : threads_) {
    last = {std::max(last.traced, moment.traced), std::max(last.replayed, moment.replayed)};
  }
  return {.host = last.replayed - start_ + std::max<Nanos>(0, end - last.traced),
          .gpu = std::max(gpu_end_ - start_, std::ranges::max(demand_))};
}

}  // namespace gpudiag
