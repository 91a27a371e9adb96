#include "analysis/timeline/timer_audit.hpp"

#include <map>

#include "analysis/replay/replay.hpp"
#include "analysis/statistics.hpp"

namespace gpudiag {
namespace {

constexpr double kSmallestError = 0.1;

// Above the disagreement between the host's and the GPU's clocks, and a launch's latency.
constexpr Nanos kSmallestDifference = 20 * kMicrosecond;

// A loop's first few laps are short until the queue fills or a later call starts to wait, and its
// first lap may wait for the set-up. That misleads nobody, unless they are many or the common case.
constexpr double kCommonlyWrong = 0.2;
constexpr std::int64_t kManyWrong = 20;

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
                        differs_notably(audited.actual, claimed) && differs_notably(pace, claimed);
  Nanos waited = 0;
  const Step* waiter = longest_wait_for_earlier_work(timeline, span, waited);
  if (differs_notably(claimed, claimed - waited) && differs_notably(claimed, audited.actual) &&
      differs_notably(claimed, pace)) {
    audited.charged = waiter;
  }
  return audited;
}

}  // namespace

bool differs_notably(Nanos larger, Nanos smaller) {
  return larger - smaller >= kSmallestDifference &&
         ratio(larger - smaller, larger) >= kSmallestError;
}

bool commonly_stops_early(const AuditedTimer& timer) {
  const auto wrong = std::ranges::count_if(timer, &AuditedSpan::stops_early);
  return ratio(wrong, timer.size()) >= kCommonlyWrong || wrong >= kManyWrong;
}

bool commonly_charged(const AuditedTimer& timer) {
  const auto wrong = std::ranges::count_if(timer, [](const AuditedSpan& lap) {
    return lap.charged != nullptr && !lap.span->running_total;
  });
  return ratio(wrong, timer.size()) >= kCommonlyWrong;
}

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
