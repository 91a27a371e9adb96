#include "report/failure.hpp"

#include <fmt/format.h>

#include <csignal>
#include <numeric>

#include "analysis/attribution/accounting.hpp"
#include "analysis/steps/loops.hpp"
#include "report/locate.hpp"

namespace gpudiag {
namespace {

constexpr int kSignalBase = 128;
// A program that went on to launch more than this had dealt with the error.
constexpr std::int64_t kLaunchesWhileEnding = 20;
constexpr std::size_t kFewestSteps = 5;
constexpr double kStillStarting = 0.2;

struct Signal {
  int number = 0;
  std::string_view name;
  bool is_request = false;  ///< Someone asked the program to stop; it did not fail.
};

constexpr auto kSignals = std::to_array<Signal>({{SIGHUP, "SIGHUP", true},
                                                 {SIGINT, "SIGINT", true},
                                                 {SIGQUIT, "SIGQUIT", true},
                                                 {SIGTERM, "SIGTERM", true},
                                                 {SIGPIPE, "SIGPIPE", true},
                                                 {SIGILL, "SIGILL"},
                                                 {SIGABRT, "SIGABRT"},
                                                 {SIGBUS, "SIGBUS"},
                                                 {SIGFPE, "SIGFPE"},
                                                 {SIGKILL, "SIGKILL"},
                                                 {SIGSEGV, "SIGSEGV"}});

/// The first of the errors after which the process did no more work.
const CallError* fatal_error(const Trace& trace) {
  std::vector<std::uint64_t> worked;
  worked.reserve(trace.ops.size());
  for (const GpuOp& op : trace.ops) worked.push_back(op.correlation);
  std::ranges::sort(worked);
  std::vector<Nanos> launches;
  for (const Call& call : trace.calls) {
    if (std::ranges::binary_search(worked, call.correlation)) launches.push_back(call.start);
  }
  std::ranges::sort(launches);
  const CallError* first = nullptr;
  for (const CallError& error : trace.call_errors) {
    const bool fatal =
        launches.end() - std::ranges::upper_bound(launches, error.time) <= kLaunchesWhileEnding;
    if (fatal && (first == nullptr || error.time < first->time)) first = &error;
  }
  return first;
}

std::string describe_error(const Recording& recording) {
  const Trace* where = nullptr;
  const CallError* first = nullptr;
  for (const Trace& trace : recording.traces) {
    const CallError* error = trace.call_errors.empty() ? nullptr : fatal_error(trace);
    if (error == nullptr || (first != nullptr && first->time <= error->time)) continue;
    first = error;
    where = &trace;
  }
  if (first == nullptr) return "";
  const std::string what = first->text != 0 ? std::string(where->strings[first->text])
                                            : fmt::format("CUDA error {}", first->code);
  return fmt::format(" Before that, {}{}{} returned {}.", where->strings[first->name],
                     in_brackets(locate(*where, first->stack)),
                     where->rank ? fmt::format(" on rank {}", *where->rank) : "", what);
}

}  // namespace

std::string describe_failure(const Recording& recording) {
  const int status = recording.target ? recording.target->exit_status : 0;
  if (status == 0) return "";
  const auto* signal = std::ranges::find(
      kSignals, status, [](const Signal& each) { return kSignalBase + each.number; });
  if (signal == kSignals.end()) {
    return fmt::format("The program failed with exit status {}.{}", status,
                       describe_error(recording));
  }
  return fmt::format("The program {} with exit status {} ({}).{}",
                     signal->is_request ? "was stopped" : "failed", status, signal->name,
                     describe_error(recording));
}

bool reached_steady_state(const Timeline& timeline) {
  const Phase& phase = timeline.steady;
  // Start-up has loops of its own: layers being initialised, kernels being tuned.
  if (phase.steady_iterations().size() < (phase.is_step ? kFewestSteps : kMostLayers)) return false;
  OneTimeTotals later = one_time_totals(timeline, {phase.time.start, kMaxTime});
  later[static_cast<std::size_t>(OneTimeCause::Tracer)] = 0;
  later[static_cast<std::size_t>(OneTimeCause::Allocation)] = 0;
  return ratio(std::reduce(later.begin(), later.end()), phase.time.length()) < kStillStarting;
}

}  // namespace gpudiag
