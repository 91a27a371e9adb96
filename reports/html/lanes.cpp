#include "reports/html/lanes.hpp"

#include <fmt/format.h>

#include <array>
#include <map>

#include "analysis/attribution/accounting.hpp"
#include "analysis/attribution/host_threads.hpp"
#include "analysis/attribution/sample_shares.hpp"
#include "analysis/timeline/timer_audit.hpp"
#include "analysis/timeline/work_name.hpp"
#include "knowledge/kernels.hpp"
#include "knowledge/library_calls.hpp"
#include "report/frame_names.hpp"
#include "report/locate.hpp"
#include "reports/text/unicode.hpp"
#include "trace/units.hpp"

namespace gpudiag::reports::html {
namespace {

// More rows than these would not fit on a screen.
constexpr std::size_t kMostThreads = 3;
constexpr std::size_t kMostWorkers = 4;
constexpr std::size_t kMostTimers = 3;
constexpr std::size_t kMostStreams = 6;
constexpr std::size_t kAnnotationLevels = 2;

constexpr std::size_t kLongestText = 160;

// A launch or two in flight is no queue worth a row.
constexpr std::int64_t kShallowestQueue = 8;

// Queued kernels follow each other after about this long, which needs no explanation.
constexpr Nanos kUsualKernelGap = 3 * kMicrosecond;

// A sample is as likely to show what came just before it as what came just after.
constexpr Nanos kHalfSamplePeriod = 1800 * kMicrosecond;

std::string line_of(const std::optional<Location>& location) {
  if (!location || location->line == 0) return {};
  const std::string& file = location->file;
  const std::size_t code = location->text.find_first_not_of(" \t");
  return fmt::format("{}:{}  {}", file.substr(file.rfind('/') + 1), location->line,
                     code == std::string::npos ? "" : location->text.substr(code));
}

Kind kind_of(const Step& step) {
  if (step.blocking == Blocking::QueueFull || step.blocking == Blocking::OwnWork) return Kind::Wait;
  if (step.wait * 2 > step.length() || synchronizes(step.kind)) return Kind::Wait;
  return step.launches() ? Kind::Launch : Kind::Call;
}

Kind kind_of(const Work& work) {
  if (work.communication) return Kind::Communication;
  return work.is_kernel() || work.op->kind == OpKind::Graph ? Kind::Kernel : Kind::Copy;
}

/// The keys of `weights`, heaviest first.
std::vector<std::uint32_t> heaviest(const std::map<std::uint32_t, Nanos>& weights) {
  std::vector<std::uint32_t> keys;
  keys.reserve(weights.size());
  for (const auto& [key, weight] : weights) keys.push_back(key);
  std::ranges::stable_sort(keys, std::greater(), [&](auto key) { return weights.at(key); });
  return keys;
}

class LaneBuilder {
 public:
  LaneBuilder(const Timeline& timeline, const Report& report)
      : timeline_(timeline),
        trace_(*timeline.trace),
        report_(report),
        library_(trace_),
        lanes_{timeline.span} {}

  Lanes build(bool with_functions) && {
    add_iterations(Side::Cpu);
    add_timers();
    add_one_time_costs();
    add_samples(with_functions);
    add_threads();
    add_queue();
    add_streams();
    add_idle_gaps();
    add_iterations(Side::Gpu);
    return std::move(lanes_);
  }

 private:
  /// Whatever tells one label of a kind from another.
  using Key = std::array<std::uint32_t, 4>;

  template <class Describe>
  Index label(Kind kind, Key key, Describe describe) {
    const auto [entry, is_new] = known_.try_emplace({kind, key}, lanes_.labels.size());
    if (is_new) {
      const auto [name, detail] = describe();
      lanes_.labels.push_back({kind, shortened(printable(name), kLongestText),
                               shortened(printable(detail), kLongestText)});
    }
    return entry->second;
  }

  Index plain_label(Kind kind, std::uint32_t key, std::string_view name) {
    return label(kind, {key}, [name] { return std::pair(name, ""); });
  }

  void add_lane(Side side, std::string name, std::vector<Slice> slices) {
    if (slices.empty()) return;
    if (!std::ranges::is_sorted(slices, {}, &Slice::start)) {
      std::ranges::stable_sort(slices, {}, &Slice::start);
    }
    lanes_.span.start = std::min(lanes_.span.start, slices.front().start);
    for (const Slice& slice : slices) lanes_.span.end = std::max(lanes_.span.end, slice.end);
    lanes_.lanes.push_back({side, std::move(name), std::move(slices)});
  }

  /// Each side has its own row, since the CPU can be many iterations ahead of the GPU.
  void add_iterations(Side side) {
    const Index name = plain_label(Kind::Iteration, 0, "iteration");
    std::vector<Slice> slices;
    const std::vector<Interval>& marks = timeline_.steady.marks;
    std::int64_t number = 0;
    for (const Iteration& iteration : timeline_.steady.iterations) {
      ++number;
      const auto steps = iteration.steps.of(timeline_.steps);
      if (side == Side::Gpu) {
        slices.push_back({{iteration.start, iteration.end}, name, 0, number});
      } else if (marks.size() == timeline_.steady.iterations.size()) {
        slices.push_back({marks[number - 1], name, 0, number});
      } else if (!steps.empty()) {
        slices.push_back({{steps.front().start, steps.back().end}, name, 0, number});
      }
    }
    add_lane(side, "iteration", std::move(slices));
  }

  /// A lane for each line that closes a timer, by whichever callers it is reached.
  void add_timers() {
    struct Timer {
      std::optional<Location> read;
      bool reported = false;
      std::vector<Slice> laps;
    };
    std::vector<Timer> timers;
    for (const AuditedTimer& audited : audit_timers(timeline_)) {
      const TimerPair& pair = *audited.front().span->pair;
      const std::optional<Location> read = locate(trace_, pair.close, pair.close_depth);
      auto timer = std::ranges::find(timers, read, &Timer::read);
      if (timer == timers.end()) timer = timers.insert(timer, {read, has_error_at(read)});
      for (const AuditedSpan& lap : audited) {
        const bool wrong = timer->reported && (lap.stops_early || lap.charged != nullptr);
        const Index name = label(wrong ? Kind::WrongTimer : Kind::Timer, {pair.close},
                                 [&] { return std::pair("timer", line_of(read)); });
        timer->laps.push_back({{lap.span->start, lap.span->end}, name, 0, wrong ? lap.actual : 0});
      }
    }
    std::ranges::stable_partition(timers, &Timer::reported);
    if (timers.size() > kMostTimers) {
      leave_out(timers.size() - kMostTimers, "more timer");
      timers.resize(kMostTimers);
    }
    for (Timer& timer : timers) {
      const bool named = timers.size() > 1 && timer.read && timer.read->line != 0;
      add_lane(Side::Cpu, named ? fmt::format("timer, line {}", timer.read->line) : "your timer",
               std::move(timer.laps));
    }
  }

  bool has_error_at(const std::optional<Location>& location) const {
    return std::ranges::any_of(report_.findings, [&](const Finding& finding) {
      return finding.severity == Severity::Error && finding.location == location;
    });
  }

  void add_one_time_costs() {
    std::vector<Slice> slices;
    for (const OneTimeCost& cost : timeline_.one_time_costs) {
      // In a warm loop these are no set-up, and their calls show anyway.
      if (cost.cause == OneTimeCause::Allocation && timeline_.steady.time.holds(cost.start))
        continue;
      const std::string_view name = name_of(cost.cause).label;
      slices.push_back({{cost.start, cost.end},
                        plain_label(Kind::Setup, static_cast<std::uint32_t>(cost.cause), name)});
    }
    add_lane(Side::Cpu, "set-up", std::move(slices));
  }

  void add_samples(bool with_functions) {
    const HostThreads threads = host_threads(timeline_, timeline_.span);
    add_sampled(threads.busy_workers(), kMostWorkers, "worker", "more worker");
    if (with_functions)
      add_sampled(threads.drivers, kMostThreads, "functions", "more sampled thread");
  }

  void add_sampled(std::span<const SampledThread> threads, std::size_t most,
                   const std::string& name, std::string_view noun) {
    if (threads.size() > most) leave_out(threads.size() - most, noun);
    for (std::size_t i = 0; i < std::min(threads.size(), most); ++i) {
      add_lane(Side::Cpu, threads.size() > 1 ? fmt::format("{} {}", name, i + 1) : name,
               slices_of(threads[i]));
    }
  }

  /// Samples in a row that read the same make one box.
  std::vector<Slice> slices_of(const SampledThread& thread) {
    const Nanos lead = has_exact_samples(trace_) ? 0 : kHalfSamplePeriod;
    std::vector<Slice> slices;
    for (const Sighting& seen : thread.sightings) {
      if (seen.stack == 0) continue;
      const Index text = label(Kind::Function, {seen.stack, seen.collecting}, [&] {
        return std::pair(
            seen.collecting ? "garbage collection" : activity_of(trace_, library_, seen.stack),
            line_of(locate(trace_, seen.stack)));
      });
      if (!slices.empty() && slices.back().end == seen.start - lead &&
          lanes_.labels[slices.back().label] == lanes_.labels[text]) {
        slices.back().end = seen.end - lead;
      } else {
        slices.push_back({{seen.start - lead, seen.end - lead}, text});
      }
    }
    return slices;
  }

  void add_threads() {
    std::map<ThreadId, Nanos> calls;
    for (const Step& step : timeline_.steps) ++calls[step.call->thread];
    for (const Range& range : trace_.ranges) calls.try_emplace(range.thread);
    std::vector<ThreadId> threads = heaviest(calls);
    if (threads.size() > kMostThreads) {
      leave_out(threads.size() - kMostThreads, "more thread");
      threads.resize(kMostThreads);
    }
    // The busiest thread comes last, next to the GPU, so that its arrows cross nothing.
    for (std::size_t rank = threads.size(); rank-- > 0;) {
      const std::string prefix = threads.size() > 1 ? fmt::format("thread {} ", rank + 1) : "";
      add_ranges(threads[rank], RangeKind::Annotation, kAnnotationLevels, prefix + "ranges");
      add_ranges(threads[rank], RangeKind::Operator, 1, prefix + "operators");
      add_calls(threads[rank], prefix.empty() ? "CUDA calls" : prefix + "calls");
    }
  }

  bool marks_an_iteration(const Range& range) const {
    const std::vector<Interval>& marks = timeline_.steady.marks;
    const auto mark = std::ranges::lower_bound(marks, range.start, {}, &Interval::start);
    return mark != marks.end() && mark->start == range.start && mark->end == range.end;
  }

  /// A row for each of the outermost `levels` of nesting.
  void add_ranges(ThreadId thread, RangeKind kind, std::size_t levels, const std::string& name) {
    std::vector<const Range*> ranges;
    for (const Range& range : trace_.ranges) {
      if (range.thread == thread && range.kind == kind && !marks_an_iteration(range)) {
        ranges.push_back(&range);
      }
    }
    std::ranges::sort(ranges, {}, [](auto* range) { return std::pair(range->start, -range->end); });
    std::vector<std::vector<Slice>> rows(levels);
    for (const Range* range : ranges) {
      const auto row = std::ranges::find_if(rows, [&](const std::vector<Slice>& slices) {
        return slices.empty() || slices.back().end <= range->start;
      });
      if (row == rows.end()) continue;
      row->push_back({{range->start, range->end},
                      plain_label(Kind::Range, range->name, timeline_.text(range->name))});
    }
    for (std::size_t level = 0; level < levels; ++level) {
      add_lane(Side::Cpu, level == 0 ? name : "", std::move(rows[level]));
    }
  }

  std::string call_name(const Step& step) const {
    if (step.inferred) return "waiting for a download";
    const std::string_view name = timeline_.text(step.call->name);
    if (step.blocking == Blocking::QueueFull) return fmt::format("queue full: waits in {}", name);
    return fmt::format("{}{}", kind_of(step) == Kind::Wait ? "waits in " : "", name);
  }

  void add_calls(ThreadId thread, std::string name) {
    std::vector<Slice> slices;
    for (const Step& step : timeline_.steps) {
      const CallSite& call = *step.call;
      if (call.thread != thread) continue;
      const Key key{call.name, call.stack, step.inferred, step.blocking == Blocking::QueueFull};
      const Index text = label(kind_of(step), key, [&] {
        return std::pair(call_name(step), line_of(locate(trace_, call.stack)));
      });
      const Index launch = step.launches() ? timeline_.index_of(step) + 1 : 0;
      slices.push_back({{step.start, step.end}, text, launch, step.wait});
    }
    add_lane(Side::Cpu, std::move(name), std::move(slices));
  }

  void add_queue() {
    std::vector<std::pair<Nanos, int>> changes;
    for (const Step& step : timeline_.steps) {
      if (!step.launches()) continue;
      changes.emplace_back(step.start, 1);
      changes.emplace_back(std::max(step.start, timeline_.work[step.work].end), -1);
    }
    std::ranges::sort(changes);
    const Index name = plain_label(Kind::Queue, 0, "queue");
    std::vector<Slice> slices;
    std::int64_t depth = 0;
    std::int64_t deepest = 0;
    for (std::size_t i = 0; i + 1 < changes.size(); ++i) {
      depth += changes[i].second;
      const Interval until_next{changes[i].first, changes[i + 1].first};
      if (depth <= 0 || until_next.length() == 0) continue;
      slices.push_back({until_next, name, 0, depth});
      deepest = std::max(deepest, depth);
    }
    if (deepest < kShallowestQueue) return;
    add_lane(Side::Queue, fmt::format("0 to {} launches", format_count(deepest)),
             std::move(slices));
  }

  /// A library's name for its kernel tells a beginner nothing, so its box says what it does.
  std::pair<std::string, std::string> name_and_detail(const Work& work) const {
    const OpShape& op = *work.op;
    std::string name = readable_name(trace_, op);
    std::string detail;
    if (op.blocks != 0 && op.threads_per_block != 0) {
      detail = fmt::format("{} of {}", count_of(op.blocks, "block"),
                           count_of(op.threads_per_block, "thread"));
    }
    if (!work.is_kernel() || !classify_kernel(timeline_.text(op.name)).from_library)
      return {name, detail};
    std::string plain = plain_kernel_name(timeline_.text(op.name));
    if (plain == name) return {name, detail};
    return {plain, detail.empty() ? name : fmt::format("{}: {}", detail, name)};
  }

  Slice slice_of(const Work& work) {
    const OpShape& op = *work.op;
    const Key key = work.is_kernel() ? Key{0, op.name, op.blocks, op.threads_per_block}
                                     : Key{static_cast<std::uint32_t>(op.kind), op.name,
                                           static_cast<std::uint32_t>(op.direction),
                                           static_cast<std::uint32_t>(op.host_memory)};
    const Index text = label(kind_of(work), key, [&] { return name_and_detail(work); });
    return {{work.start, work.end},
            text,
            work.step == kNoIndex ? 0 : work.step + 1,
            static_cast<std::int64_t>(std::min<std::uint64_t>(op.bytes, kMaxTime))};
  }

  void add_streams() {
    std::map<std::uint32_t, Nanos> busy;
    for (const Work& work : timeline_.work) busy[work.op->stream] += work.length();
    std::vector<std::uint32_t> streams = heaviest(busy);
    std::vector<std::vector<Slice>> rows(std::min(streams.size(), kMostStreams));
    const std::size_t with_own_row = rows.size() - (streams.size() > rows.size() ? 1 : 0);
    std::ranges::sort(std::span(streams).first(with_own_row));
    for (const Work& work : timeline_.work) {
      const auto last = streams.begin() + std::ssize(rows) - 1;
      rows[std::find(streams.begin(), last, work.op->stream) - streams.begin()].push_back(
          slice_of(work));
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      add_lane(Side::Gpu,
               row < with_own_row ? stream_name(streams[row], streams.size())
                                  : fmt::format("{} more streams", streams.size() - row),
               std::move(rows[row]));
    }
  }

  /// A reader whose program has only one stream need not know what a stream is.
  std::string stream_name(std::uint32_t stream, std::size_t streams) const {
    if (streams == 1) return "work";
    const bool is_default =
        std::ranges::count(trace_.streams, Stream{stream, StreamKind::LegacyDefault}) > 0;
    return is_default ? "default stream" : fmt::format("stream {}", stream);
  }

  void add_idle_gaps() {
    std::vector<Slice> slices;
    for (const Work& work : timeline_.work) {
      const Nanos least = work.idle_cause == IdleCause::Scheduling ? kUsualKernelGap : 0;
      if (work.idle_before() <= least) continue;
      // The lane's name says "idle" already, and a narrow box needs the room.
      const std::string_view why = circumstance_of(work.idle_cause);
      slices.push_back(
          {work.gap(), plain_label(Kind::Idle, static_cast<std::uint32_t>(work.idle_cause), why)});
    }
    add_lane(Side::Gpu, "idle", std::move(slices));
  }

  void leave_out(std::size_t count, std::string_view noun) {
    lanes_.omissions.push_back(
        fmt::format("Not shown: {}.", count_of(static_cast<std::int64_t>(count), noun)));
  }

  const Timeline& timeline_;
  const Trace& trace_;
  const Report& report_;
  LibraryCalls library_;
  Lanes lanes_;
  std::map<std::pair<Kind, Key>, Index> known_;
};

}  // namespace

KindStyle style_of(Kind kind) {
  constexpr std::array<KindStyle, kKinds> kNames{{
      {"iteration", ""},
      {"timer", "timer"},
      {"wrong-timer", "timer that reads wrong"},
      {"setup", "one-time cost"},
      {"range", ""},
      {"function", "sampled function"},
      {"launch", "CPU queues work"},
      {"call", "other CUDA call"},
      {"wait", "CPU waits for the GPU"},
      {"queue", ""},
      {"kernel", "kernel"},
      {"copy", "copy or fill"},
      {"communication", "communication"},
      {"idle", "GPU idle"},
  }};
  return kNames[static_cast<std::size_t>(kind)];
}

Lanes build_lanes(const Diagnosis& diagnosis, std::size_t device, bool with_functions) {
  return LaneBuilder(*diagnosis.timelines.at(device), diagnosis.report).build(with_functions);
}

}  // namespace gpudiag::reports::html
