// Collectives that run on the host, as those of gloo and MPI do.

#include <map>
#include <set>
#include <utility>

#include "analysis/job/lanes.hpp"
#include "analysis/job/thread_steps.hpp"
#include "knowledge/name_cache.hpp"

namespace gpudiag {
namespace {

// A collective of GPU tensors makes a handful of calls for each tensor.
constexpr std::size_t kMostCallsInside = 64;

std::uint64_t elements_of(const Trace& trace, const Range& range) {
  const std::vector<Operand>& operands = trace.operand_lists[range.operands];
  if (operands.empty()) return 0;
  std::uint64_t elements = 1;
  for (const std::int64_t size : operands.front().sizes)
    elements *= static_cast<std::uint64_t>(size);
  return elements;
}

/// The range without the wait for the rank's own GPU at its start and the upload at its end.
Interval exchange_in(const Timeline& timeline, const ThreadSteps& threads, const Range& range) {
  Interval exchange{range.start, range.end};
  const std::span<const Index> later = threads.from(range.thread, range.start);
  for (const Index index : later.first(std::min(later.size(), kMostCallsInside))) {
    const Step& step = timeline.steps[index];
    if (step.end > range.end) break;
    if (step.launches() && timeline.work[step.work].op->direction == CopyDirection::Upload) {
      exchange.end = std::max(exchange.start, step.start);
      break;
    }
    if (synchronizes(step.kind)) exchange.start = step.end;
  }
  return exchange;
}

std::vector<Participation> from_ranges(const Timeline& timeline, const ThreadSteps& threads) {
  const Trace& trace = *timeline.trace;
  NameCache<CollectiveOp> op_of(trace.strings, collective_run_in);
  std::vector<Participation> entries;
  for (const Range& range : trace.ranges) {
    const CollectiveOp op = op_of(range.name);
    if (op == CollectiveOp::Unknown || op == CollectiveOp::PointToPoint) continue;
    Participation entry{{exchange_in(timeline, threads, range)}, op};
    entry.thread = range.thread;
    entry.step = threads.resumed_at(range.thread, entry.end);
    entry.signature = signature_of(
        {static_cast<std::uint64_t>(op), has_equal_sizes(op) ? elements_of(trace, range) : 0});
    entries.push_back(entry);
  }
  return entries;
}

/// For each piece of work, whether it uploads as much as the work before it in its stream
/// downloaded.
std::vector<bool> find_return_trips(const Timeline& timeline) {
  std::vector<bool> returns;
  returns.reserve(timeline.work.size());
  std::map<std::uint32_t, const OpShape*> last_in_stream;
  for (const Work& work : timeline.work) {
    const OpShape* before = std::exchange(last_in_stream[work.op->stream], work.op);
    returns.push_back(before != nullptr && before->direction == CopyDirection::Download &&
                      work.op->direction == CopyDirection::Upload &&
                      before->bytes == work.op->bytes);
  }
  return returns;
}

Participation exchange_before(const Timeline& timeline, const Step& upload, Nanos start) {
  Participation entry{{{start, upload.start}}, CollectiveOp::AllReduce};
  entry.thread = upload.call->thread;
  entry.step = timeline.index_of(upload);
  entry.signature = signature_of({timeline.work[upload.work].op->bytes});
  return entry;
}

/// A rank that receives a broadcast only uploads. It joined with the program's last call before
/// that.
Nanos joined_broadcast_at(const Timeline& timeline, Index upload, const std::set<ThreadId>& gloo) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(upload, kMostCallsInside); ++back) {
    const Step& step = timeline.steps[upload - back];
    if (!step.inferred && !gloo.contains(step.call->thread))
      return std::min(step.end, timeline.steps[upload].start);
  }
  return timeline.steps[upload].start;
}

/// Without ranges, gloo's all-reduce of a GPU tensor shows as a download, for which one of gloo's
/// threads waits, then a silence, and then that thread's upload of the result. A thread that also
/// launches kernels is the program's own, and its silence may be any work on the host. The root of
/// a broadcast looks the same, and waits for its receivers likewise.
std::vector<Participation> from_round_trips(const Timeline& timeline, const ThreadSteps& threads) {
  const auto computes = [&](Index index) {
    const Step& step = timeline.steps[index];
    return step.kind == CallKind::KernelLaunch || step.kind == CallKind::GraphLaunch;
  };
  const std::vector<bool> returns = find_return_trips(timeline);
  std::vector<Participation> entries;
  std::set<ThreadId> gloo;
  std::vector<Index> lone_uploads;
  for (const auto& [thread, steps] : threads.by_thread()) {
    if (std::ranges::any_of(steps, computes)) continue;
    const Step* wait = nullptr;
    for (const Index index : steps) {
      const Step& step = timeline.steps[index];
      if (synchronizes(step.kind)) wait = &step;
      if (!step.launches()) continue;
      if (wait != nullptr && wait->end <= step.start && returns[step.work]) {
        entries.push_back(exchange_before(timeline, step, wait->end));
        gloo.insert(thread);
      } else if (timeline.work[step.work].op->direction == CopyDirection::Upload) {
        lone_uploads.push_back(index);
      }
      wait = nullptr;
    }
  }
  for (const Index index : lone_uploads) {
    const Step& upload = timeline.steps[index];
    if (!gloo.contains(upload.call->thread)) continue;
    entries.push_back(
        exchange_before(timeline, upload, joined_broadcast_at(timeline, index, gloo)));
  }
  return entries;
}

}  // namespace

Lane host_lane(const Timeline& timeline, Index index) {
  const ThreadSteps threads(timeline);
  Lane lane{.timeline = index, .on_host = true, .entries = from_ranges(timeline, threads)};
  if (lane.entries.empty()) lane.entries = from_round_trips(timeline, threads);
  for (Participation& entry : lane.entries) entry.timeline = index;
  std::ranges::stable_sort(lane.entries, {}, &Participation::end);
  return lane;
}

}  // namespace gpudiag
