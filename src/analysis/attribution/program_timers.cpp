#include "analysis/attribution/program_timers.hpp"

#include <set>

#include "analysis/attribution/cold_timers.hpp"
#include "analysis/timeline/event_timers.hpp"
#include "analysis/timeline/timed_spans.hpp"

namespace gpudiag {
namespace {

// More laps than this are more likely a loop over data than one over versions.
constexpr std::size_t kMostVersions = 4;

/// Sets the figures from the laps that pass a test, and returns how many do.
template <class Lap, class Test>
std::int64_t measure(ProgramTimer& timer, const std::vector<Lap>& laps, Test test) {
  std::vector<Nanos> claims;
  std::vector<Nanos> truths;
  for (const Lap& lap : laps) {
    if (!test(lap)) continue;
    claims.push_back(lap.claimed());
    truths.push_back(lap.actual);
    timer.error += std::abs(lap.actual - lap.claimed());
  }
  timer.claimed = median(claims);
  timer.actual = median(truths);
  return std::ssize(claims);
}

template <class Lap>
void measure_as_right(ProgramTimer& timer, const std::vector<Lap>& laps) {
  measure(timer, laps, [](const Lap& /*lap*/) { return true; });
  timer.error = 0;
  // Laps that follow the pace of a loop with a full queue would read otherwise on an idle GPU.
  const auto [shorter, longer] = std::minmax({timer.claimed, timer.actual});
  if (differs_notably(longer, shorter)) timer.actual = timer.claimed;
}

std::optional<ProgramTimer> judge_clock(const AuditedTimer& laps) {
  const auto is_total = [](const AuditedSpan& lap) { return lap.span->running_total; };
  const auto launches = [](const AuditedSpan& lap) { return lap.span->launches > 0; };
  const auto stops_early = [](const AuditedSpan& lap) { return lap.stops_early; };
  const auto is_charged = [](const AuditedSpan& lap) { return lap.charged != nullptr; };
  if (std::ranges::any_of(laps, is_total)) return std::nullopt;
  const TimedSpan& first = *laps[0].span;
  const TimerPair& pair = *first.pair;
  ProgramTimer timer{.open = {pair.open, pair.open_depth},
                     .close = {pair.close, pair.close_depth},
                     .label = pair.label,
                     .laps = std::ssize(laps),
                     .first_lap = first,
                     .first_steps = first.steps};
  if (commonly_stops_early(laps)) {
    timer.fault = TimerFault::StopsEarly;
    timer.wrong_laps = measure(timer, laps, stops_early);
  } else if (commonly_charged(laps)) {
    timer.fault = TimerFault::Charged;
    timer.wrong_laps = measure(timer, laps, is_charged);
  } else {
    measure_as_right(timer, laps);
  }
  if (pair.certain) return timer;
  if (timer.fault == TimerFault::None && std::ranges::none_of(laps, launches)) return std::nullopt;
  timer.fault = TimerFault::Unjudged;
  return timer;
}

/// Whether each of a few laps runs a kernel that none before it did, as in a loop over versions.
bool times_versions(const Timeline& timeline, const AuditedTimer& laps) {
  if (laps.size() > kMostVersions) return false;
  std::set<StringId> kernels;
  for (const AuditedSpan& lap : laps) {
    const std::size_t known = kernels.size();
    for (const Step& step : lap.span->steps.of(timeline.steps)) {
      if (step.launches() && timeline.work[step.work].is_kernel())
        kernels.insert(timeline.work[step.work].op->name);
    }
    if (kernels.size() == known) return false;
  }
  return true;
}

ProgramTimer judge_events(const EventTimer& events) {
  const std::vector<EventLap>& laps = events.laps;
  const auto misses = [](const EventLap& lap) { return lap.missed != nullptr; };
  ProgramTimer timer{.uses_events = true,
                     .open = {events.open},
                     .close = {events.close},
                     .laps = std::ssize(laps),
                     .first_lap = *laps[0].span,
                     .first_steps = laps[0].span->steps()};
  // A stream with work of its own in most laps is timed on purpose, also in a lap without any.
  if (2 * std::ranges::count_if(laps, misses) >= timer.laps) {
    timer.fault = TimerFault::MissesStream;
    timer.wrong_laps = measure(timer, laps, misses);
    timer.missed = std::ranges::find_if(laps.rbegin(), laps.rend(), misses)->missed;
  } else {
    measure_as_right(timer, laps);
    if (!std::ranges::all_of(laps, &EventLap::judged)) timer.fault = TimerFault::Unjudged;
  }
  return timer;
}

ProgramTimer unjudged(const UnpairedSites& sites) {
  return {.open = {sites.open.stack, sites.open.depth},
          .close = {sites.close.stack, sites.close.depth},
          .fault = TimerFault::Unjudged,
          .laps = std::ssize(sites.lengths),
          .claimed = median(sites.lengths),
          .first_lap = {sites.first_read, sites.first_read + sites.lengths[0]}};
}

}  // namespace

std::vector<ProgramTimer> judge_timers(const Timeline& timeline,
                                       const std::vector<AuditedTimer>& clocks) {
  std::vector<ProgramTimer> timers;
  for (const AuditedTimer& laps : clocks) {
    const std::optional<ProgramTimer> timer = judge_clock(laps);
    if (!timer) continue;
    if (timer->fault != TimerFault::None || !times_versions(timeline, laps)) {
      timers.push_back(*timer);
      continue;
    }
    for (const AuditedSpan& lap : laps) timers.push_back(judge_clock({lap}).value_or(*timer));
  }
  for (const EventTimer& events : audit_event_timers(timeline))
    timers.push_back(judge_events(events));
  for (const UnpairedSites& sites : find_unpaired_sites(timeline))
    timers.push_back(unjudged(sites));
  std::ranges::stable_sort(timers, {},
                           [](const ProgramTimer& timer) { return timer.first_lap.start; });
  find_cold_timers(timeline, timers);
  return timers;
}

}  // namespace gpudiag
