#pragma once

// Every timer of the program, of either kind, with one judgement that rules and table share.

#include "analysis/attribution/accounting.hpp"
#include "analysis/timeline/timer_audit.hpp"

namespace gpudiag {

enum class TimerFault : std::uint8_t {
  None,
  Unjudged,  ///< It may be no timer, or its stream is not known.
  StopsEarly,
  Charged,       ///< It waits for work from before it.
  MissesStream,  ///< Its events are not in the stream of its work.
  Cold,          ///< One-time costs distort its only reading.
};

struct TimerEnd {
  StackId stack = 0;
  std::uint8_t depth = 0;  ///< As in TimerPair.
};

/// A later timer that timed the same work as a cold one.
struct WarmTwin {
  std::size_t timer = 0;  ///< Its index.
  Nanos kernel_time = 0;
  Nanos first_kernel_time = 0;  ///< The cold timer's.
  Nanos extra_copying = 0;      ///< In the cold timer. It may be a library's tables, or may recur.
};

/// The one-time costs inside a timer that is read once.
struct ColdReading {
  Nanos cost = 0;  ///< Without the tracer's.
  OneTimeTotals parts{};
  Nanos unexplained = 0;  ///< Of the cost: the first iterations' excess beyond those parts.
  Nanos warm = 0;         ///< The most that it would read without them; with a twin, an estimate.
  Nanos gpu_time = 0;
  bool covers_loop = false;  ///< It also holds much of the steady state.
  std::optional<WarmTwin> twin;
};

struct ProgramTimer {
  bool uses_events = false;
  TimerEnd open;
  TimerEnd close;
  StringId label = 0;
  TimerFault fault = TimerFault::None;
  std::int64_t laps = 0;
  std::int64_t wrong_laps = 0;
  /// Medians: of the wrong laps for a timer with a fault, else of all.
  Nanos claimed = 0;
  Nanos actual = 0;
  Nanos error = 0;  ///< Over all the wrong laps.
  Interval first_lap;
  IndexRange first_steps;
  const Step* missed = nullptr;  ///< For MissesStream, a launch that it left out.
  /// Also set, without a fault, for a timer that seems meant to hold such costs.
  std::optional<ColdReading> cold;

  bool is_wrong() const { return fault > TimerFault::Unjudged; }
};

/// In the order of their first laps. Running totals, as in a progress line, are left out.
std::vector<ProgramTimer> judge_timers(const Timeline& timeline,
                                       const std::vector<AuditedTimer>& clocks);

}  // namespace gpudiag
