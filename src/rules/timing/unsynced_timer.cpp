#include "analysis/attribution/enclosing_ranges.hpp"
#include "analysis/timeline/work_name.hpp"
#include "knowledge/cards.hpp"
#include "rules/timing/timer_findings.hpp"
#include "trace/stacks.hpp"

namespace gpudiag::checks {
namespace {

constexpr Advice kFix{
    .cuda = "Call cudaDeviceSynchronize() before both reads, or time with CUDA events.",
    .pytorch = "Call torch.cuda.synchronize() before both reads, or time with torch.cuda.Event.",
    .jax =
        "Call jax.block_until_ready() on the inputs before the first read and on the result before "
        "the second.",
    .cupy =
        "Call cupy.cuda.Device().synchronize() before both reads, or use "
        "cupyx.profiler.benchmark."};

// The reads of timeit, pytest-benchmark and %time are not the user's to change.
constexpr Advice kHarnessFix{
    .cuda = "End the timed code with a call that synchronizes the device.",
    .pytorch =
        "End the timed code with torch.cuda.synchronize(), or time it with torch.utils.benchmark.",
    .jax = "End the timed code with jax.block_until_ready() on its result.",
    .cupy =
        "End the timed code with cupy.cuda.Device().synchronize(), or use "
        "cupyx.profiler.benchmark."};

constexpr Advice kStreamFix{
    .cuda =
        "Record both events in the stream that runs the work: cudaEventRecord(event, stream). "
        "For work in several streams, make the events' stream wait for each with "
        "cudaStreamWaitEvent before the second record.",
    .pytorch =
        "Record both events in the stream that runs the work: event.record(stream). Or call "
        "torch.cuda.current_stream().wait_stream(stream) before the second record.",
    .cupy = "Record both events in the stream that runs the work: event.record(stream)."};

double declared_in(const Context& context, const TimedSpan& span, std::string_view key) {
  double amount = 0;
  for (const DeclaredWork& work : declared_work(context.timeline, span.steps, key))
    amount += work.amount;
  return amount;
}

void add_impossible_rate(const Context& context, const TimedSpan& span, Nanos claimed,
                         Finding& finding) {
  const double flops = ratio(declared_in(context, span, "flops"), claimed) * kSecond;
  const double bytes = ratio(declared_in(context, span, "bytes"), claimed) * kSecond;
  const double peak_flops = peak_fp32_flops(context.timeline.device).value_or(0);
  const auto peak_bytes = static_cast<double>(context.timeline.device.memory_bytes_per_second);
  if (peak_flops > 0 && flops > peak_flops) {
    finding.explanation += fmt::format(
        " Taken at its word, the timer claims {}, and this card peaks at {} without tensor cores.",
        format_flops(flops), format_flops(peak_flops));
    finding.evidence.push_back({"claimed_flops_per_second", flops});
    finding.evidence.push_back({"peak_flops_per_second", peak_flops});
  } else if (peak_bytes > 0 && bytes > peak_bytes) {
    finding.explanation +=
        fmt::format(" Taken at its word, the timer claims {}, and this card's memory peaks at {}.",
                    format_bandwidth(bytes), format_bandwidth(peak_bytes));
    finding.evidence.push_back({"claimed_bytes_per_second", bytes});
    finding.evidence.push_back({"peak_bytes_per_second", peak_bytes});
  }
}

/// Why the later laps of a wrong timer read so much more.
std::string later_laps(const Context& context, const AuditedTimer& timer) {
  const auto blocked = [&](const AuditedSpan& lap) {
    return std::ranges::count(lap.span->steps.of(context.timeline.steps), Blocking::QueueFull,
                              &Step::blocking) > 0;
  };
  const auto first = std::ranges::find_if(timer, blocked);
  if (first == timer.end() || first == timer.begin()) return "";
  std::vector<Nanos> claimed;
  for (const AuditedSpan& lap : std::span(first, timer.end())) claimed.push_back(lap.claimed());
  return fmt::format(
      "\nFrom iteration {} the launch queue is full and launches block, so the timer jumps to {}: "
      "the GPU did not slow down.",
      first - timer.begin() + 1, format_time(median(claimed)));
}

std::optional<Candidate> judge(const Context& context, const AuditedTimer& timer) {
  std::vector<const TimedSpan*> wrong;
  std::vector<Nanos> claims;
  std::vector<Nanos> truths;
  Nanos missed = 0;
  for (const AuditedSpan& lap : timer) {
    if (!lap.stops_early) continue;
    wrong.push_back(lap.span);
    claims.push_back(lap.claimed());
    truths.push_back(lap.actual);
    missed += lap.actual - lap.claimed();
  }
  if (wrong.empty()) return std::nullopt;
  const TimedSpan& example = *wrong[std::min<std::size_t>(1, wrong.size() - 1)];
  const Nanos claimed = median(claims);
  const Nanos actual = median(truths);
  const std::string how_often =
      timer.size() == 1 ? "" : fmt::format(", in {} of {} iterations", wrong.size(), timer.size());
  Finding finding{
      .severity = Severity::Error,
      .title = subject_for(context.trace, example.pair->label) + " stops before the GPU does",
      .observation =
          fmt::format("It claimed {}, but the work took {} ({} as long){}.", format_time(claimed),
                      format_time(actual), format_ratio(ratio(actual, claimed)), how_often),
      .explanation =
          fmt::format("A launch returns at once, and the GPU does the work later. The timer "
                      "measured how long it took to queue {}.",
                      count_of(example.launches, "launch")),
      .fix = std::string(context.in_framework(
          is_harness_read(context.trace, example.pair->close) ? kHarnessFix : kFix)),
      .location = locate(context.trace, example.pair->close, example.pair->close_depth),
      .opening_location = locate(context.trace, example.pair->open, example.pair->open_depth),
      .evidence = {{"claimed_ns", claimed},
                   {"actual_ns", actual},
                   {"wrong_spans", std::ssize(wrong)},
                   {"spans", std::ssize(timer)}},
      .cost_ns = missed,
      .focus = {0, example.start, example.own_work_end}};
  add_impossible_rate(context, example, claimed, finding);
  finding.explanation += later_laps(context, timer);

  const auto soften = [&](std::string_view title, std::string_view reason) {
    finding.severity = Severity::Info;
    finding.title = title;
    finding.explanation += fmt::format("\n{}", reason);
  };
  if (!example.pair->certain) {
    soften("What may be a timer stops before the GPU does",
           "The source does not show that these two reads are subtracted, so they may be no timer. "
           "For native code, compile with -g and keep the source in place.");
  } else if (example.running_total) {
    soften("This running total lags the GPU's work",
           "That is harmless in a progress message, but it is no measurement.");
  } else if (!commonly_stops_early(timer)) {
    soften("A few readings of this timer stop before the GPU does",
           "Its other readings match the loop's true pace.");
  }
  return Candidate{.finding = std::move(finding), .misreads = 1 - ratio(claimed, actual)};
}

Candidate events_in_other_stream(const Context& context, const ProgramTimer& timer) {
  const Timeline& timeline = context.timeline;
  const Work& missed = timeline.work[timer.missed->work];
  const std::string name = name_in_prose(context.trace, *missed.op);
  const std::string how_often =
      timer.laps == 1 ? "" : fmt::format(", in {} of {} iterations", timer.wrong_laps, timer.laps);
  Finding finding{
      .severity = Severity::Error,
      .title = "These events are not in the stream that runs the work",
      .observation =
          fmt::format("They read about {}, but the work launched between them took {}{}.",
                      format_time(timer.claimed), format_time(timer.actual), how_often),
      .explanation = fmt::format("An event waits only for the work before it in its own stream. "
                                 "Here {} ran in another stream, so the GPU reached the second "
                                 "event without waiting for it. Synchronizing after that "
                                 "record changes nothing.",
                                 name),
      .fix = std::string(context.in_framework(kStreamFix)),
      .location = locate(context.trace, timer.close.stack),
      .opening_location = locate(context.trace, timer.open.stack),
      .evidence = {{"claimed_ns", timer.claimed},
                   {"actual_ns", timer.actual},
                   {"wrong_spans", timer.wrong_laps},
                   {"spans", timer.laps}},
      .cost_ns = timer.error,
      .focus = {0, timer.missed->start, missed.end}};
  if (const std::optional<Location> line = launch_line(timeline, missed))
    finding.related_locations.push_back({"the launch in the other stream", *line});
  return {.finding = std::move(finding), .misreads = 1 - ratio(timer.claimed, timer.actual)};
}

std::optional<std::string> blind_spot(const Context& context) {
  if (context.trace.watched_clocks) return has_unjudged_timers(context);
  return context.trace.format == Format::Gpudiag
             ? "the program's clock reads could not be watched"
             : "this trace does not show the program's own timers; record with `gpudiag trace`";
}

Findings check(const Context& context) {
  std::vector<std::optional<Candidate>> judged;
  judged.reserve(context.timers.size());
  for (const AuditedTimer& timer : context.timers) judged.push_back(judge(context, timer));
  for (const ProgramTimer& timer : context.program_timers) {
    if (timer.fault == TimerFault::MissesStream)
      judged.emplace_back(events_in_other_stream(context, timer));
  }
  Findings findings;
  for (const std::optional<Candidate>& found : judged) {
    if (!found) continue;
    // One missing synchronization is one cause, however many callers or subtractions it has.
    const auto same =
        std::ranges::find(findings, found->finding.location,
                          [](const Candidate& each) { return each.finding.location; });
    if (same == findings.end()) {
      findings.push_back(*found);
    } else if (std::pair(found->finding.severity, found->finding.cost_ns) >
               std::pair(same->finding.severity, same->finding.cost_ns)) {
      *same = *found;
    }
  }
  return findings;
}

constexpr RuleText kText{
    .id = "unsynced-timer",
    .summary = "A timer stops while the GPU is still working",
    .what =
        "A call that uses the GPU only puts a kernel (a function that runs on the GPU) in a "
        "queue, and returns at once. This timer stops before the GPU has done the queued work. "
        "Two CUDA events make the same mistake if the work runs in another stream (another queue) "
        "than they do.",
    .why =
        "The timer measures how long it took to ask for the work, not to do it. The code seems "
        "many times faster than it is, and whatever next waits for the GPU seems slow instead, so "
        "you optimise the wrong thing.",
    .before = R"(
start = time.perf_counter()
y = model(x)
seconds = time.perf_counter() - start)",
    .after = R"(
torch.cuda.synchronize()  # Earlier work is done
start = time.perf_counter()
y = model(x)
torch.cuda.synchronize()  # This work is done
seconds = time.perf_counter() - start)",
    .ignore =
        "When you mean to measure only the CPU's time to queue the work, or the number is a rough "
        "progress message.",
    .presentation = {
        .hint = "The timer stops once the work is queued. Follow the arrows: the GPU does it "
                "later.",
        // The moment that the queue fills shows both why a timer reads too little and why it
        // then jumps.
        .opens_with = Chart::LaunchQueue}};

}  // namespace

Rule unsynced_timer() {
  return {.text = kText,
          .check = check,
          .blind_spot = blind_spot,
          .steady_only = true,
          .about_timers = true};
}

}  // namespace gpudiag::checks
