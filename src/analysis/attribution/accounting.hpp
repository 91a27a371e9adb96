#pragma once

// Where a phase's time went.

#include <array>
#include <string>

#include "analysis/statistics.hpp"
#include "analysis/timeline/timeline.hpp"

namespace gpudiag {

/// The parts add up to the phase's steady time exactly.
struct TimeAccount {
  Nanos kernels = 0;  ///< Graphs too.
  Nanos communication = 0;
  Nanos copies = 0;  ///< Memsets too.
  std::array<RecurringSum, kIdleCauses> idle;

  const RecurringSum& idle_for(IdleCause cause) const {
    return idle[static_cast<std::size_t>(cause)];
  }
};

TimeAccount account_for(const Timeline& timeline, const Phase& phase);

/// The share of the steady time in which queued work waited long on an idle GPU, if that is much.
/// The card was then busy with something that the trace does not show.
std::optional<double> unseen_work_share(const Timeline& timeline, const Phase& phase);

/// The steady work of one kernel, or of one kind of copy.
struct WorkTotal {
  const Work* longest = nullptr;
  std::int64_t count = 0;
  Nanos time = 0;
  Nanos busy = 0;
};

/// Largest first.
std::vector<WorkTotal> work_totals(const Timeline& timeline, const Phase& phase);

/// A stable id, and words for people.
struct CauseName {
  std::string_view id;
  std::string_view label;
};

CauseName name_of(OneTimeCause cause);

std::string_view id_of(IdleCause cause);
/// Completes "The GPU is idle ...".
std::string_view circumstance_of(IdleCause cause);
inline std::string label_of(IdleCause cause) {
  return "idle " + std::string(circumstance_of(cause));
}

using OneTimeTotals = std::array<Nanos, kOneTimeCauses>;
OneTimeTotals one_time_totals(const Timeline& timeline, Interval window);

/// What a phase cost before it became steady.
struct WarmupAccount {
  OneTimeTotals before_loop{};
  OneTimeTotals in_loop{};
  Nanos first_batches = 0;  ///< Waiting for a loader to get going.
  Nanos unexplained = 0;    ///< Of the warm-up iterations' excess over the median.
};

WarmupAccount account_for_warmup(const Timeline& timeline, const Phase& phase);

/// The median steady iteration; the whole steady time if nothing repeats.
Nanos median_iteration(const Phase& phase);

/// The steady time over its iterations, stalls included; all of it if nothing repeats.
Nanos mean_iteration(const Phase& phase);

/// Per steady iteration; all of them if nothing repeats.
std::int64_t launches_per_iteration(const Timeline& timeline, const Phase& phase);

}  // namespace gpudiag
