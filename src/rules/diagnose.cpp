#include "rules/diagnose.hpp"

#include "analysis/job/job.hpp"
#include "knowledge/name_cache.hpp"
#include "rules/summary.hpp"

namespace gpudiag {
namespace {

// Launches that are captured into a graph run nothing, but then a graph is built.
constexpr std::int64_t kTooManyLaunchesWithoutWork = 10;

// "No problem" would be hard to believe beside a GPU that idles this much.
constexpr double kNotablyIdle = 0.3;

std::optional<std::string> lacks(Needs needs, const Context& context) {
  const Trace& trace = context.trace;
  const bool own = trace.format == Format::Gpudiag;
  if (needs == Needs::ClockSamples && trace.device_samples.empty()) {
    return own ? "this trace has no clock samples: NVML was not available, or the run was too short"
               : "this trace has no clock samples; record with `gpudiag trace`";
  }
  if (needs == Needs::ClockReads && !trace.watched_clocks) {
    return own ? "the program's clock reads could not be watched"
               : "this trace does not show the program's own timers; record with `gpudiag trace`";
  }
  if (needs == Needs::Calls && context.timeline.steps.empty()) {
    return "this trace has no CUDA calls to go with its GPU work; record host activity too";
  }
  return std::nullopt;
}

std::optional<std::string_view> overhead_caveat(Format format) {
  if (format == Format::Gpudiag) return std::nullopt;
  if (format == Format::Nsys) {
    return "Nsight Systems adds to the cost of each call, which may have inflated this.";
  }
  return "The profiler that made this trace can double the host's time per operator, which may "
         "have inflated this. `gpudiag trace` adds far less.";
}

/// The same cause on several devices or ranks is one finding, told by its costliest instance.
void merge_into(Findings& findings, Finding finding) {
  const auto same = std::ranges::find_if(findings, [&](const Finding& known) {
    const bool same_place = !known.location || !finding.location ||
                            (known.location->file == finding.location->file &&
                             known.location->line == finding.location->line);
    return known.rule == finding.rule && same_place &&
           std::ranges::count(known.devices, finding.devices[0]) == 0;
  });
  if (same == findings.end()) {
    findings.push_back(std::move(finding));
    return;
  }
  std::vector<std::size_t> devices = same->devices;
  devices.push_back(finding.devices[0]);
  if (std::pair(finding.severity, finding.cost_ns) > std::pair(same->severity, same->cost_ns)) {
    *same = std::move(finding);
  }
  same->devices = std::move(devices);
}

/// What would be a warning in the steady state is worth knowing about an earlier loop.
Findings check_earlier_phase(const Rule& rule, const Context& earlier) {
  Findings findings = rule.steady_only ? Findings() : rule.check(earlier);
  std::erase_if(findings,
                [](const Finding& finding) { return finding.severity == Severity::Info; });
  for (Finding& finding : findings) {
    finding.severity = Severity::Info;
    finding.predicted_saving.reset();
    finding.title += ", in an earlier phase";
    finding.explanation += fmt::format(
        "\nThis is about a loop that ran for {} before the steady state. It matters only if a "
        "longer run would have more of it.",
        format_time(earlier.phase.time.length()));
  }
  return findings;
}

class Judge {
 public:
  Judge(Report& report, std::span<const std::string> ignored)
      : report_(report), ignored_(ignored) {}

  void judge(const Timeline& timeline, bool is_main) {
    const std::size_t device = report_.devices.size();
    const Context context(timeline, timeline.steady);
    std::optional<Context> earlier;
    if (timeline.earlier_phase) earlier.emplace(timeline, *timeline.earlier_phase);
    // A loop of copies alone is a model being loaded.
    if (earlier && earlier->account.kernels == 0) earlier.reset();
    report_.devices.push_back(summarize_device(context));
    if (is_main) {
      report_.main_device = device;
      report_.iterations = summarize_iterations(context);
      report_.warmup = summarize_warmup(context);
    }
    for (const Rule& rule : rules()) {
      if (is_ignored(rule)) continue;
      std::optional<std::string> why_not = lacks(rule.needs, context);
      Findings findings = why_not ? Findings() : rule.check(context);
      if (!why_not && findings.empty() && earlier) findings = check_earlier_phase(rule, *earlier);
      if (!why_not && findings.empty() && rule.blind_spot != nullptr)
        why_not = rule.blind_spot(context);
      if (why_not) unchecked_.try_emplace(rule.text.id, *why_not);
      for (Finding& finding : findings) {
        finding.rule = rule.text.id;
        finding.devices = {device};
        finding.focus.device = device;
        const auto caveat = overhead_caveat(context.trace.format);
        if (caveat && rule.inflated_by_profilers)
          finding.explanation += fmt::format("\n{}", *caveat);
        merge_into(report_.findings, std::move(finding));
      }
    }
  }

  void list_unchecked() {
    for (const Rule& rule : rules()) {
      const std::string id(rule.text.id);
      if (is_ignored(rule)) {
        report_.not_checked.push_back({id, "it was turned off with --ignore"});
      } else if (report_.devices.empty()) {
        report_.not_checked.push_back({id, "this trace has no GPU work"});
      } else if (unchecked_.contains(id) &&
                 std::ranges::count(report_.findings, id, &Finding::rule) == 0) {
        report_.not_checked.push_back({id, unchecked_[rule.text.id]});
      }
    }
  }

 private:
  bool is_ignored(const Rule& rule) const { return std::ranges::count(ignored_, rule.text.id) > 0; }

  Report& report_;
  std::span<const std::string> ignored_;
  std::map<std::string_view, std::string> unchecked_;
};

/// Launches whose work never arrived mean that something else took the records.
bool lost_its_work(const Trace& trace) {
  if (trace.format != Format::Gpudiag || !trace.complete) return false;
  std::uint64_t last_with_work = 0;
  for (const GpuOp& op : trace.ops) last_with_work = std::max(last_with_work, op.correlation);
  NameCache<CallKind> kind_of(trace.strings, call_kind);
  std::int64_t without_work = 0;
  for (const Call& call : trace.calls) {
    if (call.correlation <= last_with_work) continue;
    if (kind_of(call.name) == CallKind::GraphBuild) return false;
    without_work += kind_of(call.name) == CallKind::KernelLaunch ? 1 : 0;
  }
  return without_work >= (trace.ops.empty() ? 1 : kTooManyLaunchesWithoutWork);
}

void add_health(Report& report, const Recording& recording) {
  report.complete = recording.complete;
  report.warnings = recording.warnings;
  for (const Trace& trace : recording.traces) {
    std::vector<std::string> warnings = trace.warnings;
    const bool lost = lost_its_work(trace);
    if (lost) {
      warnings.emplace_back(
          "Kernels were launched whose records never arrived: the launches failed, or another "
          "profiler in the program took CUPTI over.");
    }
    report.complete = report.complete && trace.complete && !lost;
    for (const std::string& warning : warnings) {
      const std::string who =
          trace.rank ? fmt::format("Rank {}", *trace.rank) : fmt::format("Process {}", trace.pid);
      report.warnings.push_back(recording.traces.size() > 1 ? fmt::format("{}: {}", who, warning)
                                                            : warning);
    }
  }
}

void warn_of_unseen_work(Report& report, const Timeline& timeline) {
  const std::optional<double> share = unseen_work_share(timeline, timeline.steady);
  if (!share) return;
  report.warnings.push_back(fmt::format(
      "For {} of the time, queued work waited while the GPU ran nothing that this trace shows. "
      "Another process shares the card, the work waits for another device, or records are missing.",
      format_share(*share)));
}

std::string verdict_without_problems(const Report& report) {
  const auto find = [&](std::string_view rule) {
    return std::ranges::find(report.findings, rule, &Finding::rule);
  };
  const std::string_view scope = report.complete ? "" : " in what was recorded";
  if (const auto throttling = find("clock-throttling"); throttling != report.findings.end()) {
    return fmt::format("{}, which is no fault of the code. {}", throttling->title,
                       throttling->observation);
  }
  if (const auto busy = find("gpu-bound"); busy != report.findings.end()) {
    return fmt::format("No problem found{}. {}.", scope, busy->title);
  }
  const DeviceReport& device = report.devices[report.main_device];
  constexpr std::string_view kIdle = "idle ";
  Nanos idle = 0;
  std::string_view largest;
  for (const TimeShare& part : device.breakdown) {
    if (!part.label.starts_with(kIdle)) continue;
    idle += part.ns;
    if (largest.empty()) largest = std::string_view(part.label).substr(kIdle.size());
  }
  if (ratio(idle, device.steady_ns) >= kNotablyIdle) {
    return fmt::format(
        "No cause with a sure cure was found{}, but the GPU is idle for {} of the time, most of "
        "all {}.",
        scope, format_share(ratio(idle, device.steady_ns)), largest);
  }
  return fmt::format("No problem found{}.", scope);
}

std::string verdict_of(const Report& report) {
  if (report.devices.empty()) return "There is no GPU work to diagnose.";
  const auto problems = std::ranges::count_if(
      report.findings, [](const Finding& finding) { return finding.severity != Severity::Info; });
  if (problems == 0) return verdict_without_problems(report);
  const Finding& top = report.findings[0];
  std::string verdict = top.title;
  if (top.location && top.location->line != 0) {
    const std::string& file = top.location->file;
    verdict += fmt::format(" ({}:{})", file.substr(file.rfind('/') + 1), top.location->line);
  }
  verdict += ". ";
  verdict += top.predicted_saving ? fmt::format("The cure should save about {} of the time.",
                                                format_share(*top.predicted_saving))
                                  : top.observation;
  return verdict;
}

}  // namespace

Diagnosis diagnose(Recording recording, SourceKind kind, std::span<const std::string> ignored,
                   RawRows rows) {
  std::ranges::stable_sort(recording.traces, {}, &Trace::rank);
  const auto owned = std::make_shared<Recording>(std::move(recording));
  Recording& source = *owned;
  Diagnosis diagnosis{.recording = owned};
  Report& report = diagnosis.report;
  add_health(report, source);
  for (Trace& trace : source.traces) {
    for (Timeline& timeline :
         rows == RawRows::Drop ? build_timelines_consuming(trace) : build_timelines(trace)) {
      diagnosis.timelines.push_back(std::make_shared<const Timeline>(std::move(timeline)));
    }
  }
  diagnosis.job = std::make_shared<const Job>(build_job(diagnosis.timelines));

  report.kind = kind;
  report.rules = rule_texts();
  report.format = source.traces.empty() ? Format::Gpudiag : source.traces[0].format;
  report.target = source.target;
  const auto busiest = std::ranges::max_element(diagnosis.timelines, {}, &Timeline::busy);
  Judge judge(report, ignored);
  for (const auto& timeline : diagnosis.timelines) judge.judge(*timeline, timeline == *busiest);
  judge.list_unchecked();
  describe_ranks(*diagnosis.job, report);
  std::ranges::stable_sort(report.findings, std::greater(), [](const Finding& finding) {
    return std::pair(finding.severity, finding.cost_ns);
  });
  if (report.devices.empty() && report.warnings.empty()) {
    report.warnings.emplace_back(
        "The trace has no GPU work: the program ran no kernel and made no copy while it was "
        "recorded.");
  }
  if (busiest != diagnosis.timelines.end()) warn_of_unseen_work(report, **busiest);
  report.verdict = verdict_of(report);
  return diagnosis;
}

}  // namespace gpudiag
