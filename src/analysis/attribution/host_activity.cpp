#include "analysis/attribution/host_activity.hpp"

#include "analysis/statistics.hpp"
#include "analysis/timeline/transfers.hpp"

namespace gpudiag {
namespace {

// Beyond this the samples say more about the time around the stretch than about the stretch.
constexpr double kWidestBracket = 4;
// A share that could be off by more tells neither that a thread ran nor that it slept.
constexpr double kMostDoubt = 0.2;

// A batch is uploaded among the first launches of its step, and a result downloaded among the last.
constexpr Index kTransferWithin = 4;

std::span<const ThreadSample> samples_of(const Timeline& timeline, ThreadId thread,
                                         Interval stretch) {
  const auto first_from = [&](Nanos time) {
    return std::ranges::lower_bound(
        timeline.thread_samples, std::pair(thread, time), {},
        [](const ThreadSample& sample) { return std::pair(sample.thread, sample.time); });
  };
  return {first_from(stretch.start), first_from(std::max(stretch.start, stretch.end))};
}

/// The part of `time` that follows a thread's last call.
Nanos time_since_own_call(const Timeline& timeline, ThreadId thread, Interval time) {
  for (Index next = timeline.step_at(time.end); next > 0; --next) {
    const Step& step = timeline.steps[next - 1];
    if (step.end < time.start) break;
    if (step.call->thread == thread) return std::max<Nanos>(0, time.end - step.end);
  }
  return time.length();
}

}  // namespace

std::optional<double> cpu_share(const Timeline& timeline, ThreadId thread, Interval stretch) {
  const Nanos reach = scaled(stretch.length(), kWidestBracket);
  const ThreadSample* before = nullptr;
  for (const ThreadSample& sample :
       samples_of(timeline, thread, {stretch.end - reach, stretch.start + reach})) {
    // Only a thread's own process can read its CPU time exactly, so other samples have none.
    if (sample.cpu_time == 0) continue;
    if (sample.time <= stretch.start) before = &sample;
    if (sample.time < stretch.end) continue;
    const Nanos bracket = before != nullptr ? sample.time - before->time : kMaxTime;
    if (bracket > reach) break;
    // Around the stretch the thread was making calls, and so running, unless another had its turn.
    const Nanos running = sample.cpu_time - before->cpu_time - (bracket - stretch.length());
    const Nanos perhaps_asleep =
        time_since_own_call(timeline, thread, {before->time, stretch.start});
    const auto share_of = [&](Nanos time) {
      return std::clamp(ratio(time, stretch.length()), 0.0, 1.0);
    };
    if (share_of(running + perhaps_asleep) - share_of(running) > kMostDoubt) break;
    return share_of(running);
  }
  return std::nullopt;
}

std::vector<const ThreadSample*> samples_during(const Timeline& timeline, Interval stretch) {
  std::vector<const ThreadSample*> found;
  const auto add = [&](ThreadId thread, Interval time) {
    for (const ThreadSample& sample : samples_of(timeline, thread, time)) {
      if (sample.stack != 0) found.push_back(&sample);
    }
  };
  const auto& all = timeline.thread_samples;
  if (all.empty()) return found;
  Interval of_others = stretch;
  if (const Index next = timeline.step_at(stretch.end); next < timeline.steps.size()) {
    const ThreadId thread = timeline.steps[next].call->thread;
    add(thread, stretch);
    const bool is_new = samples_of(timeline, thread, {0, stretch.start}).empty();
    if (!found.empty() && !is_new) return found;
    if (!found.empty()) of_others.end = found[0]->time;
  }
  for (auto first = all.begin(); first != all.end();
       first =
           std::ranges::upper_bound(first, all.end(), first->thread, {}, &ThreadSample::thread)) {
    add(first->thread, of_others);
  }
  return found;
}

std::vector<StackId> stacks_during(const Timeline& timeline, Interval stretch) {
  std::vector<StackId> stacks;
  for (const ThreadSample* sample : samples_during(timeline, stretch))
    stacks.push_back(sample->stack);
  return stacks;
}

std::int64_t count_stacks(std::vector<StackId> stacks, const std::function<bool(StackId)>& test) {
  std::ranges::sort(stacks);
  std::int64_t count = 0;
  for (auto run = stacks.begin(); run != stacks.end();) {
    const auto next = std::upper_bound(run, stacks.end(), *run);
    if (test(*run)) count += next - run;
    run = next;
  }
  return count;
}

const OpShape* batch_upload_after(const Timeline& timeline, Index step) {
  for (Index launches = 0; step < timeline.steps.size() && launches < kTransferWithin; ++step) {
    if (!timeline.steps[step].launches()) continue;
    ++launches;
    const OpShape* op = timeline.work[timeline.steps[step].work].op;
    if (is_batch_upload(*op)) return op;
  }
  return nullptr;
}

const OpShape* download_before(const Timeline& timeline, Index step) {
  const OpShape* largest = nullptr;
  for (Index launches = 0; step-- > 0 && launches < kTransferWithin;) {
    if (!timeline.steps[step].launches()) continue;
    ++launches;
    const OpShape* op = timeline.work[timeline.steps[step].work].op;
    if (op->direction == CopyDirection::Download &&
        (largest == nullptr || op->bytes > largest->bytes))
      largest = op;
  }
  return largest;
}

std::pair<Interval, Index> longest_silence(const Timeline& timeline, const Work& work) {
  const Interval gap = work.gap();
  std::pair<Interval, Index> longest{{}, work.step};
  for (Index step = timeline.first_step_of_gap(work); step <= work.step; ++step) {
    const Interval silence = timeline.silence_before(step);
    if (silence.overlap(gap) > longest.first.overlap(gap)) longest = {silence, step};
    if (timeline.steps[step].start >= gap.end) break;
  }
  return longest;
}

}  // namespace gpudiag
