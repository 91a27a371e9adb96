#pragma once

// Everything that a rule's file needs.

#include <fmt/format.h>

#include "analysis/attribution/phase_facts.hpp"
#include "analysis/replay/replay.hpp"
#include "analysis/timeline/intervals.hpp"
#include "report/candidate.hpp"
#include "rules/diagnose.hpp"
#include "rules/locations.hpp"
#include "trace/units.hpp"

namespace gpudiag {

/// What happens fewer times than this is an event, not a habit.
constexpr std::int64_t kRecurring = 3;

/// What a rule judges: one phase on one device of a job.
struct Context : PhaseFacts {
  Context(const Job& job_in, Index device_in, const Phase& phase_in);

  const Job& job;
  Index device;  ///< Index into the job's timelines.
  std::vector<Interval> host_collectives;

  /// "40 launches per iteration", or the plain count where nothing repeats.
  std::string rate(std::int64_t count, std::string_view noun) const;

  /// Whether a step is part of autotuning or other set-up, which is then its cause.
  bool in_setup(const Step& step) const;

  /// Whether the program spends a part of its time waiting for requests, which is not judged.
  bool serves() const {
    return ratio(phase.awaiting_requests, phase.time.length()) >= kWorthAMention;
  }

  /// Whether a call or a copy is a library's own, for a collective that runs on the host.
  bool in_host_collective(Interval time) const;

  std::string_view in_framework(const Advice& advice) const {
    return advice.for_framework(framework);
  }

  /// A few iterations around a moment.
  Focus focus_at(Nanos time) const;
  Focus focus_midway() const { return focus_at(phase.time.start + phase.time.length() / 2); }
  /// Around a typical one of the gaps that have this cause.
  Focus focus_on(IdleCause cause) const;

  using WorkTest = std::function<bool(const Work&)>;
  /// Claims the gaps before the work that passes one test, and the work that passes the other.
  Claim claim(const WorkTest& gap_before, const WorkTest& itself) const;
  Claim claim_gaps(IdleCause cause) const;
  Claim claim_work(const WorkTest& test) const { return claim({}, test); }

  /// Sets the predicted saving, and from it the severity. `observed` is the share of steady time
  /// that the cause visibly takes: it decides where there is no prediction, and keeps a prediction
  /// alone from raising a warning. False if the finding is not worth a mention.
  bool weigh(Finding& finding, double observed, const Edit& cure) const;
};

/// The part of weigh() that follows the prediction.
bool set_severity(Finding& finding, double observed);

/// Adds why the saving is far from the share of idle time that the finding gives, if it is.
void reconcile_saving(Finding& finding, double idle);
/// The half of that for a saving well above `share`, with the rule's own reason.
void explain_larger_saving(Finding& finding, double share, std::string_view reason);

using Findings = std::vector<Candidate>;

/// The usual result of a rule.
Findings one_finding(Finding finding, Claim claim, Depth depth = Depth::Cause);

/// The data that a rule cannot do without.
enum class Needs : std::uint8_t { Work, Calls, ClockSamples };

struct LongRun;
struct Look;

/// What only the whole of a long run shows. It takes the place of the rule's findings in windows.
struct RunFinding {
  Candidate candidate;  ///< With its stake.
  /// If set, the timeline that its claims are on. What they absorb there, they absorb everywhere.
  std::shared_ptr<const Look> claimed_in;
};

struct Rule {
  RuleText text;
  /// The findings' `rule` and `devices` are filled in afterwards.
  Findings (*check)(const Context&) = nullptr;
  /// In place of `check`, for a rule that compares the devices. It names them in its findings.
  Findings (*check_job)(std::span<const Context>) = nullptr;
  /// Beside `check`, for what is too rare or too slow to show in one window of a long run.
  std::optional<RunFinding> (*check_run)(const LongRun&) = nullptr;
  /// Why its silence would not mean "clean" for the whole of such a run.
  std::optional<std::string> (*blind_spot_of_run)(const LongRun&) = nullptr;
  Needs needs = Needs::Calls;
  /// For rarer needs: why silence would not mean "clean" here. Asked only if nothing was found.
  std::optional<std::string> (*blind_spot)(const Context&) = nullptr;
  /// It is not asked again about an earlier phase: it sees the whole run, or set-up is no fault.
  bool steady_only = false;
  /// It judges the program's own measurements, which needs no steady state.
  bool about_timers = false;
  /// It is about how a run begins, which only the first window of a long one shows.
  bool about_start = false;
  /// It is about host time, which the profiler that made an imported trace adds to.
  bool inflated_by_profilers = false;
};

/// The blind spot of a rule that tells pinned copies from pageable ones.
std::optional<std::string> lacks_kind_of_memory(const Context& context);

/// The blind spot of a rule that compares iterations. Where nothing repeats, none can stand out.
template <std::size_t fewest>
std::optional<std::string> too_few_iterations(const Context& context) {
  const std::size_t count = context.phase.steady_iterations().size();
  if (count == 0 || count >= fewest) return std::nullopt;
  return "this trace has too few iterations to compare; record more of them";
}

std::span<const Rule> rules();

}  // namespace gpudiag
