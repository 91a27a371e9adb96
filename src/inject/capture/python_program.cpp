#include "capture/python_program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "capture/intern_table.hpp"
#include "trace/capture_protocol.hpp"
#include "trace/user_code.hpp"

namespace gpudiag::capture {
namespace {

constexpr std::size_t kLongestProgram = 1 << 20;
constexpr int kPollMilliseconds = 5;
constexpr int kMostPolls = 200;

constinit PythonProgram program;

struct Invocation {
  const char* code = nullptr;
  bool runs_input = false;
};

Invocation parse(std::span<char* const> arguments) {
  bool interactive = false;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string_view word = arguments[i];
    if (word == "-") break;
    if (!word.starts_with('-') || word.starts_with("--")) return {};
    // Letters without a value can be joined, and the last may have its value joined too.
    const std::size_t last = word.find_first_not_of("bBdEiIOPqRsStuv", 1);
    interactive = interactive || word.find('i') < last;
    if (last == std::string_view::npos) continue;
    const bool joined = last + 1 < word.size();
    if (!joined && ++i == arguments.size()) return {};
    if (word[last] == 'c') return {.code = joined ? arguments[i] + last + 1 : arguments[i]};
    if (word[last] != 'W' && word[last] != 'X') return {};
  }
  return {.runs_input = !interactive};
}

/// Python runs nothing before the pipe's end either, so this wait costs the program no more than
/// its start-up. A writer that has filled the pipe is waiting for us.
bool wait_for_whole_input() {
  const int capacity = fcntl(STDIN_FILENO, F_GETPIPE_SZ);
  for (int polls = 0; polls < kMostPolls; ++polls) {
    pollfd input{.fd = STDIN_FILENO};
    if (poll(&input, 1, kPollMilliseconds) > 0) return (input.revents & POLLHUP) != 0;
    int waiting = 0;
    if (ioctl(STDIN_FILENO, FIONREAD, &waiting) != 0 || waiting >= capacity) return false;
  }
  return false;
}

/// tee() copies what a pipe holds, and leaves it there.
ssize_t peek_at_pipe(char* buffer) {
  std::array<int, 2> copy{};
  int waiting = 0;
  if (!wait_for_whole_input() || ioctl(STDIN_FILENO, FIONREAD, &waiting) != 0 ||
      pipe2(copy.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    return 0;
  }
  const bool whole = tee(STDIN_FILENO, copy[1], kLongestProgram, SPLICE_F_NONBLOCK) == waiting;
  const ssize_t size = whole ? read(copy[0], buffer, kLongestProgram) : 0;
  close(copy[0]);
  close(copy[1]);
  return size;
}

ssize_t peek_at_input(char* buffer) {
  struct stat input{};
  if (fstat(STDIN_FILENO, &input) != 0) return 0;
  if (S_ISFIFO(input.st_mode)) return peek_at_pipe(buffer);
  if (!S_ISREG(input.st_mode)) return 0;
  return pread(STDIN_FILENO, buffer, kLongestProgram, lseek(STDIN_FILENO, 0, SEEK_CUR));
}

}  // namespace

void keep_python_program(std::span<char* const> arguments, bool starting) {
  if (arguments.empty() || arguments[0] == nullptr) return;
  const std::string_view command = arguments[0];
  if (!command.substr(command.rfind('/') + 1).starts_with("python")) return;
  const Invocation invocation = parse(arguments);
  const bool is_inline = invocation.code != nullptr && is_user_python_command(invocation.code);
  if (!is_inline && !(invocation.runs_input && starting)) return;
  auto* buffer = static_cast<char*>(reserve_pages(kLongestProgram));
  if (buffer == nullptr) return;
  // A copy, since a program may write its title over its arguments.
  const std::size_t size = is_inline
                               ? std::string_view(invocation.code).copy(buffer, kLongestProgram)
                               : static_cast<std::size_t>(peek_at_input(buffer));
  if (size == 0 || size >= kLongestProgram) return;
  program = {is_inline ? protocol::kInlineProgram : protocol::kInputProgram, {buffer, size}};
}

PythonProgram python_program() { return program; }

}  // namespace gpudiag::capture
