// Finds the edges between streams. Order within a stream needs no edge.

#include <map>
#include <unordered_map>

#include "analysis/timeline/passes.hpp"

namespace gpudiag {
namespace {

// Work that was waiting starts within about this long of what it waited for.
constexpr Nanos kHandOver = 15 * kMicrosecond;
// A launch that is this much older than its work's start was not what held the work up.
constexpr Nanos kLaunchLatency = 25 * kMicrosecond;
// The two streams' timestamps agree to about this much.
constexpr Nanos kSkew = 3 * kMicrosecond;

using Kind = Dependency::Kind;
using Launches = std::vector<Index>;

class DependencyFinder {
 public:
  explicit DependencyFinder(Timeline& timeline) : timeline_(timeline) {
    for (const Stream& stream : timeline.trace->streams) kinds_[stream.id] = stream.kind;
  }

  void launch(const Step& step) {
    const Index index = timeline_.index_of(step);
    const std::uint32_t id = timeline_.stream_of(step);
    Lane& lane = lanes_[id];
    const Nanos start = timeline_.gpu_time_of(step).start;
    const Nanos own_turn = lane.last != kNoIndex ? end_of(lane.last) : 0;
    Nanos ready = std::max(own_turn, step.end + kLaunchLatency - kHandOver);
    const auto add = [&](Index on, Kind kind) {
      // An edge that the times contradict comes from a stale event, or from a graph's capture.
      if (timeline_.stream_of(timeline_.steps[on]) == id || end_of(on) > start + kSkew) return;
      timeline_.dependencies.push_back({index, on, kind});
      ready = std::max(ready, end_of(on));
    };
    for (const Index on : lane.awaited) add(on, Kind::Event);
    for (const Index on : ordered_by_default_stream(id)) add(on, Kind::DefaultStream);
    if (start - ready > kHandOver) {
      if (const Index on = ended_just_before(start, index); on != kNoIndex) add(on, Kind::Observed);
    }
    lane.last = index;
    lane.awaited.clear();
    if (kind_of(id) == StreamKind::LegacyDefault) blocking_since_default_.clear();
    if (kind_of(id) == StreamKind::LegacyDefault) last_default_ = index;
    if (kind_of(id) == StreamKind::Blocking) blocking_since_default_[id] = index;
  }

  void use_event(Step& step, std::uint64_t event) {
    if (event == 0) return;
    const bool has_stream = step.call->stream != kUnknownStream;
    if (step.kind == CallKind::EventRecord) {
      events_[event] = has_stream ? unfinished_before(step.call->stream) : Launches();
      Record& record = records_[event] = {timeline_.index_of(step), step.end};
      for (const Index on : events_[event]) record.reached = std::max(record.reached, end_of(on));
    } else if (step.kind == CallKind::StreamWait && has_stream) {
      for (const Index on : events_[event]) keep_latest(lanes_[step.call->stream].awaited, on);
    } else if (step.kind == CallKind::EventSync && !events_[event].empty()) {
      const Index last = std::ranges::max(events_[event], {}, [&](Index on) { return end_of(on); });
      if (end_of(last) <= step.end + kLaunchLatency) step.awaited = timeline_.steps[last].work;
    }
  }

  void read_elapsed_time(std::uint64_t from, std::uint64_t to) {
    const auto open = records_.find(from);
    const auto close = records_.find(to);
    if (open == records_.end() || close == records_.end()) return;
    const auto [first, start] = open->second;
    const auto [last, end] = close->second;
    if (first < last) timeline_.event_spans.push_back({{start, std::max(start, end)}, first, last});
  }

 private:
  struct Record {
    Index step = 0;
    Nanos reached = 0;
  };

  struct Lane {
    Index last = kNoIndex;
    Launches awaited;  ///< Through events, since the last launch.
  };

  Nanos end_of(Index launch) const { return timeline_.work[timeline_.steps[launch].work].end; }

  StreamKind kind_of(std::uint32_t stream) const {
    const auto kind = kinds_.find(stream);
    return kind != kinds_.end() ? kind->second : StreamKind::NonBlocking;
  }

  /// One launch for each stream is enough.
  void keep_latest(Launches& launches, Index launch) const {
    const auto stream_of = [&](Index each) { return timeline_.stream_of(timeline_.steps[each]); };
    const auto same = std::ranges::find(launches, stream_of(launch), stream_of);
    if (same == launches.end()) {
      launches.push_back(launch);
    } else {
      *same = std::max(*same, launch);
    }
  }

  Launches ordered_by_default_stream(std::uint32_t stream) const {
    Launches launches;
    if (kind_of(stream) == StreamKind::LegacyDefault) {
      for (const auto& [id, launch] : blocking_since_default_) launches.push_back(launch);
    } else if (kind_of(stream) == StreamKind::Blocking && last_default_ != kNoIndex &&
               !blocking_since_default_.contains(stream)) {
      launches.push_back(last_default_);
    }
    return launches;
  }

  Launches unfinished_before(std::uint32_t stream) {
    const Lane& lane = lanes_[stream];
    Launches launches = lane.awaited;
    if (lane.last != kNoIndex) keep_latest(launches, lane.last);
    for (const Index launch : ordered_by_default_stream(stream)) keep_latest(launches, launch);
    return launches;
  }

  /// The launch before `step` whose work ended last before `time`, if that was just then.
  Index ended_just_before(Nanos time, Index step) {
    if (by_end_.empty()) {
      for (const Step& each : timeline_.steps) {
        if (each.launches()) by_end_.push_back(timeline_.index_of(each));
      }
      std::ranges::stable_sort(by_end_, {}, [&](Index launch) { return end_of(launch); });
    }
    auto next =
        std::ranges::upper_bound(by_end_, time, {}, [&](Index launch) { return end_of(launch); });
    for (; next != by_end_.begin() && time - end_of(next[-1]) <= kHandOver; --next) {
      if (next[-1] < step) return next[-1];
    }
    return kNoIndex;
  }

  Timeline& timeline_;
  std::unordered_map<std::uint32_t, StreamKind> kinds_;
  std::unordered_map<std::uint32_t, Lane> lanes_;
  std::unordered_map<std::uint64_t, Launches> events_;
  std::unordered_map<std::uint64_t, Record> records_;
  std::map<std::uint32_t, Index> blocking_since_default_;
  Index last_default_ = kNoIndex;
  Launches by_end_;  ///< Made when first needed.
};

}  // namespace

void find_dependencies(Timeline& timeline, const EventsOfSteps& events) {
  const auto in_first_stream = [&](const Work& work) {
    return work.op->stream == timeline.work[0].op->stream;
  };
  if (events.empty() && std::ranges::all_of(timeline.work, in_first_stream)) return;
  DependencyFinder finder(timeline);
  auto event = events.begin();
  for (Step& step : timeline.steps) {
    if (step.launches()) {
      finder.launch(step);
    } else if (uses_event(step.kind)) {
      finder.use_event(step, *event++);
    } else if (step.kind == CallKind::EventElapsed) {
      finder.read_elapsed_time(event[0], event[1]);
      event += 2;
    }
  }
}

}  // namespace gpudiag
