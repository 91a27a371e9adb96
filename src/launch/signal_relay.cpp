#include "launch/signal_relay.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace gpudiag {
namespace {

/// All that can be caught, but for those of job control, which must stop this process too.
bool is_relayed(int signal) {
  constexpr std::array kLeftAlone{SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGCHLD};
  struct sigaction action{};
  return std::ranges::count(kLeftAlone, signal) == 0 && sigaction(signal, nullptr, &action) == 0 &&
         action.sa_handler != SIG_IGN;
}

/// A closed pipe or a limit that this process ran into is not the program's business.
bool is_about_this_process(const siginfo_t& info) {
  if (info.si_signo == SIGXCPU) return info.si_code == SI_KERNEL;
  return (info.si_signo == SIGPIPE || info.si_signo == SIGXFSZ) && info.si_pid == getpid();
}

// A signal to a process group reaches its members within microseconds of each other.
constexpr timespec kGroupDeliveryTime{0, 20 * kMillisecond};

// A signal sent to the whole group has reached the child already, and a second Ctrl-C would cut its
// clean-up short. Only another member of the group can tell such a signal from one sent to us
// alone.
[[noreturn]] void be_witness(int socket) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Under our name it would take `pkill gpudiag` for a signal to the group.
  prctl(PR_SET_NAME, "signal-witness");
  char signal = 0;
  while (read(socket, &signal, 1) == 1) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, signal);
    const char seen = sigtimedwait(&asked, nullptr, &kGroupDeliveryTime) == signal ? 1 : 0;
    if (write(socket, &seen, 1) != 1) break;
  }
  _exit(0);
}

}  // namespace

SignalRelay::SignalRelay() {
  sigemptyset(&relayed_);
  sigemptyset(&owed_);
  for (int signal = 1; signal < NSIG; ++signal) {
    if (is_relayed(signal)) sigaddset(&relayed_, signal);
  }
  sigaddset(&relayed_, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &relayed_, &previous_mask_);
  // An inherited "ignore" would discard the child's exit status.
  const struct sigaction default_action{};
  sigaction(SIGCHLD, &default_action, &previous_child_action_);

  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) return;
  witness_ = fork();
  if (witness_ == 0) {
    close(sockets[0]);
    be_witness(sockets[1]);
  }
  close(sockets[1]);
  witness_socket_ = sockets[0];
}

SignalRelay::~SignalRelay() {
  if (witness_socket_ >= 0) close(witness_socket_);
  if (witness_ > 0) {
    kill(witness_, SIGKILL);
    waitpid(witness_, nullptr, 0);
  }
  restore_signals();
  for (int signal = 1; signal < NSIG; ++signal) {
    if (sigismember(&owed_, signal) == 1) raise(signal);
  }
}

void SignalRelay::restore_signals() const {
  sigaction(SIGCHLD, &previous_child_action_, nullptr);
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

bool SignalRelay::was_sent_to_group(int signal) const {
  char message = static_cast<char>(signal);
  return send(witness_socket_, &message, 1, MSG_NOSIGNAL) == 1 &&
         read(witness_socket_, &message, 1) == 1 && message == 1;
}

int SignalRelay::wait(pid_t child, Nanos timeout) {
  const timespec limit{timeout / kSecond, timeout % kSecond};
  siginfo_t info{};
  const int signal = sigtimedwait(&relayed_, &info, &limit);
  if (signal <= 0 || signal == SIGCHLD || is_about_this_process(info)) return 0;
  if (sigismember(&previous_mask_, signal) == 1) sigaddset(&owed_, signal);
  if (child > 0 && (!was_sent_to_group(signal) || getpgid(child) != getpgrp())) kill(child, signal);
  return signal;
}

}  // namespace gpudiag
