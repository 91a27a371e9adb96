#pragma once

#include <array>
#include <csignal>
#include <exception>

namespace gpudiag {

constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/// A process that signal N ends has the status kExitSignalBase + N.
constexpr int kExitSignalBase = 128;

/// A signal asked gpudiag to stop. Unwinding removes its temporary files; the exit is 128+N.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  int signal;
};

/// While it lives, a stop signal is noted instead of ending the process.
class InterruptWatch {
 public:
  InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch();

 private:
  std::array<struct sigaction, kStopSignals.size()> previous_{};
};

/// Throws Interrupted if an InterruptWatch has noted a signal, or if `signal` is not 0.
void stop_if_interrupted(int signal = 0);

/// While it lives, a stop signal waits, so that a half-written file is never left behind.
class DeferredStop {
 public:
  DeferredStop();
  DeferredStop(const DeferredStop&) = delete;
  DeferredStop& operator=(const DeferredStop&) = delete;
  ~DeferredStop();

  /// Throws Interrupted if a signal waits that will end the process, so that long work stops early.
  void give_way() const;

 private:
  sigset_t previous_{};
};

/// While it lives, a closed pipe or a file size limit fails a write instead of ending the process.
/// Ignoring those signals for good would not do: a traced program would inherit that.
class QuietWriteSignals {
 public:
  QuietWriteSignals();
  QuietWriteSignals(const QuietWriteSignals&) = delete;
  QuietWriteSignals& operator=(const QuietWriteSignals&) = delete;
  ~QuietWriteSignals();

 private:
  sigset_t blocked_{};
  sigset_t previous_{};
};

}  // namespace gpudiag
