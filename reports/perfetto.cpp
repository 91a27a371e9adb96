// The whole trace in the Chrome trace format, which Perfetto opens; docs/html.md lists its tracks.

#include <fmt/format.h>

#include <map>
#include <utility>

#include "analysis/attribution/accounting.hpp"
#include "analysis/timeline/timer_audit.hpp"
#include "analysis/timeline/work_name.hpp"
#include "knowledge/kernels.hpp"
#include "knowledge/name_cache.hpp"
#include "report/locate.hpp"
#include "reports/html/markup.hpp"
#include "reports/renderer.hpp"
#include "reports/text/wording.hpp"
#include "trace/demangle.hpp"

namespace gpudiag::reports {
namespace {

using html::json_string;

/// The format counts microseconds; three decimals keep every nanosecond.
std::string microseconds(Nanos time) {
  return fmt::format("{}.{:03}", time / kMicrosecond, time % kMicrosecond);
}

struct Event : Interval {
  std::string_view category;
  std::string name;       ///< A JSON string.
  std::string arguments;  ///< The members of a JSON object.
  std::uint64_t correlation = 0;
};

/// Where an event ended up, for an arrow to start from or point to.
struct Anchor {
  int process = 0;
  int track = 0;
  Nanos time = 0;
};

/// By correlation; the kernels of a graph share one.
using Anchors = std::multimap<std::uint64_t, Anchor>;

class ChromeTrace {
 public:
  ChromeTrace(Sink sink, std::string_view verdict)
      : sink_(std::move(sink)),
        unwritten_(fmt::format(
            R"({{"displayTimeUnit":"ns","otherData":{{"tool":"gpudiag {}","verdict":{}}},"traceEvents":[)",
            tool_version(), json_string(verdict))) {}

  /// Later times count from here.
  void set_origin(Nanos origin) { origin_ = origin; }

  int add_process(std::string_view name) {
    const int process = ++last_id_;
    add(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})", process,
        json_string(name));
    add(R"({{"ph":"M","name":"process_sort_index","pid":{0},"args":{{"sort_index":{0}}}}})",
        process);
    return process;
  }

  /// Perfetto drops an event that overlaps another on its track without nesting in it, so those
  /// go to further tracks of the same name.
  void add_track(int process, std::string_view name, std::vector<Event> events,
                 Anchors* anchors = nullptr) {
    std::ranges::stable_sort(events, {},
                             [](const Event& event) { return std::pair(event.start, -event.end); });
    std::vector<Track> tracks;
    for (const Event& event : events) {
      auto track = std::ranges::find_if(tracks, [&](Track& each) { return each.can_hold(event); });
      if (track == tracks.end()) {
        track = tracks.insert(track, {++last_id_});
        add(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})", process,
            track->id, json_string(name));
      }
      track->open_until.push_back(event.end);
      add(R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}}}})",
          event.category, event.name, process, track->id, timestamp(event.start),
          microseconds(event.length()), event.arguments);
      if (anchors != nullptr && event.correlation != 0) {
        anchors->emplace(event.correlation, Anchor{process, track->id, event.start});
      }
    }
  }

  void add_arrow(const Anchor& from, const Anchor& to) {
    ++last_arrow_;
    add(R"({{"ph":"s","cat":"launch","name":"launch","id":{},"pid":{},"tid":{},"ts":{}}})",
        last_arrow_, from.process, from.track, timestamp(from.time));
    add(R"({{"ph":"f","bp":"e","cat":"launch","name":"launch","id":{},"pid":{},"tid":{},"ts":{}}})",
        last_arrow_, to.process, to.track, timestamp(to.time));
  }

  void add_count(int process, std::string_view name, std::string_view unit, Nanos time,
                 double value) {
    add(R"({{"ph":"C","name":"{}","pid":{},"ts":{},"args":{{"{}":{}}}}})", name, process,
        timestamp(time), unit, value);
  }

  void finish() { sink_(unwritten_ + "]}\n"); }

 private:
  static constexpr std::size_t kPieceBytes = 1 << 20;

  struct Track {
    int id = 0;
    std::vector<Nanos> open_until;  ///< The ends of the events that are nested at this moment.

    bool can_hold(const Event& event) {
      while (!open_until.empty() && open_until.back() <= event.start) open_until.pop_back();
      return open_until.empty() || event.end <= open_until.back();
    }
  };

  template <class... Values>
  void add(fmt::format_string<Values...> pattern, Values&&... values) {
    unwritten_ += std::exchange(separator_, ",\n");
    fmt::format_to(std::back_inserter(unwritten_), pattern, std::forward<Values>(values)...);
    if (unwritten_.size() < kPieceBytes) return;
    sink_(unwritten_);
    unwritten_.clear();
  }

  std::string timestamp(Nanos time) const {
    return microseconds(std::max<Nanos>(0, time - origin_));
  }

  Sink sink_;
  std::string unwritten_;
  std::string_view separator_ = "\n";
  Nanos origin_ = 0;
  int last_id_ = 0;  ///< Processes and threads draw on one sequence, as on Linux.
  std::int64_t last_arrow_ = 0;
};

Nanos earliest_time(const Recording& recording) {
  Nanos earliest = kMaxTime;
  for (const Trace& trace : recording.traces) {
    for (const Call& call : trace.calls) earliest = std::min(earliest, call.start);
    for (const GpuOp& op : trace.ops) earliest = std::min(earliest, op.start);
    for (const Range& range : trace.ranges) earliest = std::min(earliest, range.start);
    for (const Overhead& overhead : trace.overheads) earliest = std::min(earliest, overhead.start);
    for (const ClockRead& read : trace.clock_reads) earliest = std::min(earliest, read.time);
    for (const DeviceSample& each : trace.device_samples) earliest = std::min(earliest, each.time);
  }
  return earliest;
}

std::string quoted_place(const std::optional<Location>& location) {
  return json_string(location ? fmt::format("{}:{}", location->file, location->line) : "");
}

std::string_view name_of(OverheadKind kind) {
  switch (kind) {
    case OverheadKind::ContextCreation: return "creating the CUDA context";
    case OverheadKind::ModuleLoading: return "loading a module";
    case OverheadKind::FunctionLoading: return "loading a kernel";
    case OverheadKind::Jit: return "compiling";
    case OverheadKind::QueueFull: return "launch queue full";
    case OverheadKind::Tracer: return "the tracer's own work";
    case OverheadKind::Other: break;
  }
  return "driver overhead";
}

/// Returns where the calls are, by correlation.
Anchors write_threads(ChromeTrace& out, int process, const Trace& trace) {
  NameCache<std::string> quoted(trace.strings, json_string);
  std::map<StackId, std::string> sources{{0, ""}};
  std::map<ThreadId, std::vector<Event>> threads;
  for (const Range& range : trace.ranges) {
    const char* category = range.kind == RangeKind::Operator ? "operator" : "annotation";
    threads[range.thread].push_back({{range.start, range.end}, category, quoted(range.name)});
  }
  for (const Call& call : trace.calls) {
    const auto [source, is_new] = sources.try_emplace(call.stack);
    if (is_new) source->second = R"("source":)" + quoted_place(locate(trace, call.stack));
    threads[call.thread].push_back(
        {{call.start, call.end}, "call", quoted(call.name), source->second, call.correlation});
  }
  Anchors calls;
  for (auto& [thread, events] : threads) {
    out.add_track(process, fmt::format("thread {}", thread), std::move(events), &calls);
  }
  std::vector<Event> overheads;
  overheads.reserve(trace.overheads.size());
  for (const Overhead& each : trace.overheads) {
    overheads.push_back({{each.start, each.end}, "overhead", json_string(name_of(each.kind))});
  }
  out.add_track(process, "driver and tracer", std::move(overheads));
  return calls;
}

void write_streams(ChromeTrace& out, int process, const Timeline& timeline, const Anchors& calls) {
  const Trace& trace = *timeline.trace;
  NameCache<std::string> short_name(
      trace.strings, [](std::string_view name) { return json_string(readable_kernel_name(name)); });
  NameCache<std::string> full_name(
      trace.strings, [](std::string_view name) { return json_string(demangle(name)); });
  std::map<std::uint32_t, std::vector<Event>> streams;
  for (const GpuOp& op : trace.ops) {
    if (op.device != timeline.device.id) continue;
    Event event{{op.start, op.end}, "kernel", {}, {}, op.correlation};
    if (op.kind == OpKind::Kernel) {
      event.name = short_name(op.name);
      event.arguments = fmt::format(R"("blocks":{},"threads_per_block":{},"kernel":{})", op.blocks,
                                    op.threads_per_block, full_name(op.name));
    } else {
      event.category = op.kind == OpKind::Graph ? "graph" : "memory";
      event.name = json_string(readable_name(trace, shape_of(op)));
      event.arguments = fmt::format(R"("bytes":{})", op.bytes);
    }
    streams[op.stream].push_back(std::move(event));
  }
  std::vector<Event> gaps;
  for (const Work& work : timeline.work) {
    if (work.idle_before() > 0) {
      gaps.push_back({work.gap(), "idle", json_string(label_of(work.idle_cause))});
    }
  }
  Anchors work;
  for (auto& [stream, events] : streams) {
    out.add_track(process, fmt::format("stream {}", stream), std::move(events), &work);
  }
  out.add_track(process, "idle", std::move(gaps));
  for (const auto& [correlation, anchor] : work) {
    const auto call = calls.find(correlation);
    if (call != calls.end()) out.add_arrow(call->second, anchor);
  }
}

void write_analysis(ChromeTrace& out, int process, const Timeline& timeline) {
  std::vector<Event> iterations;
  for (const Iteration& each : timeline.steady.iterations) {
    const bool warm = iterations.size() >= timeline.steady.warmup_count;
    iterations.push_back({{each.start, each.end},
                          "iteration",
                          json_string(warm ? "iteration" : "warm-up iteration"),
                          fmt::format(R"("number":{})", iterations.size() + 1)});
  }
  out.add_track(process, "iterations", std::move(iterations));

  std::vector<Event> costs;
  costs.reserve(timeline.one_time_costs.size());
  for (const OneTimeCost& cost : timeline.one_time_costs) {
    costs.push_back({{cost.start, cost.end}, "set-up", json_string(name_of(cost.cause).label)});
  }
  out.add_track(process, "one-time costs", std::move(costs));

  std::vector<Event> laps;
  for (const AuditedTimer& timer : audit_timers(timeline)) {
    const TimerPair& pair = *timer.front().span->pair;
    const std::string source = quoted_place(locate(*timeline.trace, pair.close, pair.close_depth));
    for (const AuditedSpan& lap : timer) {
      laps.push_back({{lap.span->start, lap.span->end},
                      "timer",
                      json_string("timer"),
                      fmt::format(R"("claimed_ns":{},"actual_ns":{},"source":{})", lap.claimed(),
                                  lap.actual, source)});
    }
  }
  out.add_track(process, "the program's timers", std::move(laps));
}

void write_counters(ChromeTrace& out, int process, const Timeline& timeline) {
  for (const Step& step : timeline.steps) {
    out.add_count(process, "Launch queue", "launches", step.start, step.queue_depth);
  }
  for (const DeviceSample& sample : timeline.trace->device_samples) {
    if (sample.device != timeline.device.id) continue;
    out.add_count(process, "SM clock", "MHz", sample.time, sample.sm_clock_mhz);
    out.add_count(process, "Power", "W", sample.time, sample.power_mw / 1e3);
    out.add_count(process, "Temperature", "Celsius", sample.time, sample.temperature_c);
  }
}

void write_findings(ChromeTrace& out, int process, const Report& report, std::size_t device) {
  for (const Finding& finding : report.findings) {
    if (finding.focus.device != device) continue;
    const Event event{
        {finding.focus.start, std::max(finding.focus.start, finding.focus.end)},
        "finding",
        json_string(finding.title),
        fmt::format(R"("rule":{},"observation":{},"fix":{},"source":{},"cost_ns":{})",
                    json_string(finding.rule), json_string(finding.observation),
                    json_string(finding.fix), quoted_place(finding.location), finding.cost_ns)};
    out.add_track(process, fmt::format("{}[{}]", name_of(finding.severity), finding.rule), {event});
  }
}

void write_diagnosis(ChromeTrace& out, const Diagnosis& diagnosis, const std::string& prefix) {
  if (!diagnosis.recording) return;
  const Report& report = diagnosis.report;
  out.set_origin(earliest_time(*diagnosis.recording));
  for (const Trace& trace : diagnosis.recording->traces) {
    const int host = out.add_process(fmt::format("{}CPU, process {}", prefix, trace.pid));
    const Anchors calls = write_threads(out, host, trace);
    for (std::size_t device = 0; device < diagnosis.timelines.size(); ++device) {
      const Timeline& timeline = *diagnosis.timelines[device];
      if (timeline.trace != &trace) continue;
      const DeviceReport& card = report.devices.at(device);
      const int gpu = out.add_process(
          fmt::format("{}{}: {}{}", prefix, device_label(card),
                      report.kind == SourceKind::Live ? "" : "a recording of ", card.name));
      write_findings(out, gpu, report, device);
      write_analysis(out, gpu, timeline);
      write_streams(out, gpu, timeline, calls);
      write_counters(out, gpu, timeline);
    }
  }
}

void render_diagnosis(const Diagnosis& diagnosis, const Sink& sink) {
  ChromeTrace out(sink, diagnosis.report.verdict);
  write_diagnosis(out, diagnosis, "");
  out.finish();
}

/// Every variant starts at time 0, so that a problem lies above its cure.
void render_scenarios(std::span<const ScenarioRun> runs, const Sink& sink) {
  ChromeTrace out(sink, runs.size() == 1 ? runs.front().verdict : "");
  for (const ScenarioRun& run : runs) {
    for (const VariantRun& each : run.variants) {
      if (!each.diagnosis) continue;
      write_diagnosis(out, *each.diagnosis,
                      fmt::format("{} / {}: ", run.scenario->name, each.variant->name));
    }
  }
  out.finish();
}

}  // namespace

Renderer perfetto_renderer() {
  return {.name = "perfetto",
          .help = "Write the whole trace for Perfetto, in the Chrome trace format",
          .render_diagnosis = render_diagnosis,
          .render_scenarios = render_scenarios,
          .rows = RawRows::Keep};
}

}  // namespace gpudiag::reports
