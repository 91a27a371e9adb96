#include "system/signals.hpp"

#include <pthread.h>

#include <ctime>

namespace gpudiag {
namespace {

volatile std::sig_atomic_t noted_signal = 0;

void note_signal(int signal) { noted_signal = signal; }

}  // namespace

InterruptWatch::InterruptWatch() {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < kStopSignals.size(); ++i) {
    sigaction(kStopSignals[i], nullptr, &previous_[i]);
    // What nohup or a shell told this process to ignore stays ignored.
    if (previous_[i].sa_handler != SIG_IGN) sigaction(kStopSignals[i], &action, nullptr);
  }
}

InterruptWatch::~InterruptWatch() {
  for (std::size_t i = 0; i < kStopSignals.size(); ++i) {
    sigaction(kStopSignals[i], &previous_[i], nullptr);
  }
}

void stop_if_interrupted(int signal) {
  if (signal != 0) throw Interrupted(signal);
  if (noted_signal != 0) throw Interrupted(noted_signal);
}

DeferredStop::DeferredStop() {
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : kStopSignals) sigaddset(&blocked, signal);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
}

DeferredStop::~DeferredStop() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

void DeferredStop::give_way() const {
  sigset_t pending;
  sigpending(&pending);
  for (const int signal : kStopSignals) {
    if (sigismember(&pending, signal) != 1 || sigismember(&previous_, signal) == 1) continue;
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_DFL) throw Interrupted(signal);
  }
}

QuietWriteSignals::QuietWriteSignals() {
  sigemptyset(&blocked_);
  sigaddset(&blocked_, SIGPIPE);
  sigaddset(&blocked_, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &blocked_, &previous_);
}

QuietWriteSignals::~QuietWriteSignals() {
  const timespec no_wait{};
  while (sigtimedwait(&blocked_, nullptr, &no_wait) > 0) {
  }
  pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
}

}  // namespace gpudiag
