#include "rules/host/host_stalls.hpp"

#include <set>

#include "analysis/attribution/host_activity.hpp"
#include "analysis/timeline/intervals.hpp"
#include "knowledge/libraries.hpp"

namespace gpudiag::checks {
namespace {

constexpr double kMostlyRunning = 0.6;
constexpr double kMostlyBlocked = 0.4;

// The many short gaps inside a loader's range are not stalls of their own.
constexpr Nanos kShortestStall = 200 * kMicrosecond;

constexpr std::int64_t kFewestSamples = 5;
constexpr double kMost = 0.5;

// A range that is much longer than a stall, such as the whole step, does not explain it.
constexpr Nanos kWidestRange = 2;

std::string range_around(const Trace& trace,
                         const std::vector<std::pair<Interval, ThreadId>>& silences) {
  // The shortest range that covers most of each stretch.
  std::vector<const Range*> found(silences.size());
  for (const Range& range : trace.ranges) {
    const Interval time{range.start, range.end};
    const auto silence = std::ranges::partition_point(silences, [&](const auto& each) {
      return each.first.end <= time.start + time.length() / 2;
    });
    if (silence == silences.end() || silence->second != range.thread) continue;
    const Nanos length = silence->first.length();
    if (ratio(time.overlap(silence->first), length) <= kMost ||
        time.length() > kWidestRange * length)
      continue;
    const Range*& best = found[silence - silences.begin()];
    if (best == nullptr || time.length() < best->end - best->start) best = &range;
  }
  std::map<StringId, Nanos> by_name;
  Nanos total = 0;
  for (std::size_t i = 0; i < silences.size(); ++i) {
    total += silences[i].first.length();
    if (found[i] != nullptr) by_name[found[i]->name] += silences[i].first.length();
  }
  for (const auto& [name, time] : by_name) {
    if (ratio(time, total) > kMost) return std::string(trace.strings[name]);
  }
  return {};
}

}  // namespace

bool HostStalls::blocked() const { return cpu_share.value_or(1) <= kMostlyBlocked; }

std::string HostStalls::activity() const {
  if (!cpu_share) return "";
  if (blocked()) return " Meanwhile the launching thread was blocked or asleep, not computing.";
  if (*cpu_share >= kMostlyRunning) return " Meanwhile the launching thread was computing.";
  return " Meanwhile the launching thread was partly computing and partly blocked.";
}

HostStalls find_stalls(const Context& context, IdleCause cause) {
  const Timeline& timeline = context.timeline;
  HostStalls stalls;
  std::vector<Nanos> lengths;
  std::vector<double> cpu_shares;
  LineVotes lines(timeline);
  LineVotes sampled_lines(timeline);
  std::vector<std::pair<Interval, ThreadId>> silences;
  std::int64_t samples = 0;
  std::int64_t samples_in_loader = 0;
  for (const Work& work : context.work()) {
    if (work.idle_cause != cause || work.idle_before() < kShortestStall) continue;
    const auto [silence, next] = longest_silence(timeline, work);
    stalls.gaps.push_back(&work);
    lengths.push_back(silence.length());
    lines.add(timeline.steps[next], work.idle_before());
    lines.add(work, work.idle_before());
    sampled_lines.add_sampled(silence, work.idle_before());
    silences.emplace_back(silence, timeline.steps[next].call->thread);
    const std::vector<StackId> stacks = stacks_during(timeline, silence);
    samples += std::ssize(stacks);
    samples_in_loader +=
        count_stacks(stacks, [&](StackId stack) { return is_in_loader(context.trace, stack); });
    if (const auto share = cpu_share(timeline, timeline.steps[next].call->thread, silence)) {
      cpu_shares.push_back(*share);
    }
  }
  std::ranges::sort(silences, {}, [](const auto& silence) { return silence.first.end; });
  stalls.typical = median_by_time(lengths);
  stalls.long_ones =
      std::ranges::count_if(lengths, [&](Nanos length) { return 4 * length >= stalls.typical; });
  if (!cpu_shares.empty()) stalls.cpu_share = median(cpu_shares);
  if (samples >= kFewestSamples) stalls.line = sampled_lines.winner();
  stalls.line_was_sampled = stalls.line.has_value();
  if (!stalls.line) stalls.line = lines.winner();
  stalls.seen_in_loader = ratio(samples_in_loader, samples) > kMost;
  stalls.range = range_around(context.trace, silences);
  return stalls;
}

Edit without_stalls(const Context& context, const HostStalls& stalls) {
  std::set<Index> stalled;
  for (const Work* work : stalls.gaps)
    stalled.insert(longest_silence(context.timeline, *work).second);
  const bool loading = !stalls.gaps.empty() && stalls.gaps[0]->idle_cause == IdleCause::Input;
  return [&context, stalled, loading](const Step& step, StepPlan& plan) {
    const Index index = context.timeline.index_of(step);
    if (stalled.contains(index)) {
      plan.think = 0;
    } else if (loading) {
      plan.think -= std::min(plan.think, covered(context.timeline.loader_ranges,
                                                 context.timeline.silence_before(index)));
    }
  };
}

}  // namespace gpudiag::checks
