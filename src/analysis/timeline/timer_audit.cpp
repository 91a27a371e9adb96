#include "analysis/timeline/timer_audit.hpp"

#include <map>

#include "analysis/replay/replay.hpp"
#include "analysis/statistics.hpp"

namespace gpudiag {
namespace {

constexpr double kSmallestError = 0.1;

// Above the disagreement between the host's and the GPU's clocks, and a launch's latency.
constexpr Nanos kSmallestDifference = 20 * kMicrosecond;

bool exceeds(Nanos larger, Nanos smaller) {
  return larger - smaller >= kSmallestDifference &&
         ratio(larger - smaller, larger) >= kSmallestError;
}

const Step* longest_wait_for_earlier_work(const Timeline& timeline, const TimedSpan& span,
                                          Nanos& total) {
  const Interval earlier_work{span.start, span.earlier_work_end};
  const Step* longest = nullptr;
  for (const Step& step : span.steps.of(timeline.steps)) {
    if (step.start >= earlier_work.end) break;
    if (step.call->thread != span.thread || step.awaited == kNoIndex) continue;
    total += earlier_work.overlap({step.start, step.start + step.wait});
    if (longest == nullptr || step.wait > longest->wait) longest = &step;
  }
  return longest;
}

AuditedSpan audit(const Timeline& timeline, const TimedSpan& span) {
  const Nanos claimed = span.length();
  const Nanos backlog_before = std::max<Nanos>(0, span.earlier_work_end - span.start);
  const Nanos backlog_after = std::max<Nanos>(0, span.own_work_end - span.end);
  if (backlog_before == 0 && backlog_after == 0) return {&span, claimed};

  // Laps that leave as much work behind as they found do measure the loop's pace.
  const Nanos pace = claimed + backlog_after - backlog_before;
  const ReplayEnd replayed = replay_span(timeline, span);
  AuditedSpan audited{&span, backlog_before == 0 ? pace : replayed.both()};
  audited.stops_early = backlog_after > 0 && replayed.gpu > replayed.host &&
                        exceeds(audited.actual, claimed) && exceeds(pace, claimed);
  Nanos waited = 0;
  const Step* waiter = longest_wait_for_earlier_work(timeline, span, waited);
  if (exceeds(claimed, claimed - waited) && exceeds(claimed, audited.actual) &&
      exceeds(claimed, pace)) {
    audited.charged = waiter;
  }
  return audited;
}

}  // namespace

std::vector<AuditedTimer> audit_timers(const Timeline& timeline) {
  std::map<std::pair<StackId, StringId>, AuditedTimer> by_closing_read;
  for (const TimedSpan& span : timeline.timed_spans) {
    by_closing_read[{span.pair->close, span.pair->variable}].push_back(audit(timeline, span));
  }
  std::vector<AuditedTimer> timers;
  timers.reserve(by_closing_read.size());
  for (auto& [read, timer] : by_closing_read) timers.push_back(std::move(timer));
  return timers;
}

}  // namespace gpudiag
