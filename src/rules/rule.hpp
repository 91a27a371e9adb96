#pragma once

// Everything that a rule's file needs.

#include <fmt/format.h>

#include "analysis/attribution/accounting.hpp"
#include "analysis/replay/replay.hpp"
#include "analysis/timeline/timer_audit.hpp"
#include "knowledge/frameworks.hpp"
#include "rules/diagnose.hpp"
#include "rules/locations.hpp"
#include "trace/units.hpp"

namespace gpudiag {

/// A cure that saves this share of the steady state is worth a warning.
constexpr double kWorthAWarning = 0.10;

/// Below this share, a cause is not worth the reader's time.
constexpr double kWorthAMention = 0.03;

/// What happens fewer times than this is an event, not a habit.
constexpr std::int64_t kRecurring = 3;

/// What a rule judges: one phase on one device.
struct Context {
  Context(const Timeline& timeline_in, const Phase& phase_in);

  const Timeline& timeline;
  const Phase& phase;
  const Trace& trace;
  Framework framework;
  TimeAccount account;
  std::vector<WorkTotal> totals;
  std::vector<AuditedTimer> timers;

  std::span<const Step> steps() const { return phase.steps.of(timeline.steps); }
  std::span<const Work> work() const { return phase.work.of(timeline.work); }

  /// Of the steady time.
  double share(Nanos time) const { return ratio(time, phase.time.length()); }
  /// The same for a cause of idling, without the weight of a single long gap.
  double idle_share(IdleCause cause) const { return share(account.idle_for(cause).recurring()); }

  /// "40 launches per iteration", or the plain count where nothing repeats.
  std::string rate(std::int64_t count, std::string_view noun) const;

  /// Whether a step is part of autotuning or other set-up, which is then its cause.
  bool in_setup(const Step& step) const;

  std::string_view in_framework(const Advice& advice) const {
    return advice.for_framework(framework);
  }

  /// A few iterations around a moment.
  Focus focus_at(Nanos time) const;
  Focus focus_midway() const { return focus_at(phase.time.start + phase.time.length() / 2); }
  /// Around a typical one of the gaps that have this cause.
  Focus focus_on(IdleCause cause) const;

  /// Sets the predicted saving, and from it the severity. `observed` is the share of steady time
  /// that the cause visibly takes: it decides where there is no prediction, and keeps a prediction
  /// alone from raising a warning. False if the finding is not worth a mention.
  bool weigh(Finding& finding, double observed, const Edit& cure) const;
};

using Findings = std::vector<Finding>;

/// The data that a rule cannot do without.
enum class Needs : std::uint8_t { Work, Calls, ClockReads, ClockSamples };

struct Rule {
  RuleText text;
  /// The findings' `rule` and `devices` are filled in afterwards.
  Findings (*check)(const Context&) = nullptr;
  Needs needs = Needs::Calls;
  /// For rarer needs: why silence would not mean "clean" here. Asked only if nothing was found.
  std::optional<std::string> (*blind_spot)(const Context&) = nullptr;
  /// It is not asked again about an earlier phase: it sees the whole run, or set-up is no fault.
  bool steady_only = false;
  /// It is about host time, which the profiler that made an imported trace adds to.
  bool inflated_by_profilers = false;
};

std::span<const Rule> rules();

}  // namespace gpudiag
