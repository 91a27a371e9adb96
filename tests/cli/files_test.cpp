#include "system/files.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tests/cli/installation.hpp"
#include "trace/error.hpp"

namespace gpudiag::test {
namespace {

struct WithOldFile : Installation {
  WithOldFile() { write("file", "old"); }

  /// The wait status of a process that gets SIGTERM between two pieces of the file.
  int write_through_signal(sighandler_t handler) const {
    const pid_t child = fork();
    if (child == 0) {
      std::signal(SIGTERM, handler);
      write_file(path("file"), [](const auto& sink) {
        sink("one ");
        std::raise(SIGTERM);
        sink("two");
      });
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status;
  }
};

TEST_CASE_FIXTURE(WithOldFile, "content that fails halfway keeps the old file and no draft") {
  const Content content = [](const auto& sink) {
    sink("half");
    throw std::bad_alloc();
  };
  CHECK_THROWS_AS(write_file(path("file"), content), std::bad_alloc);
  CHECK(read("file") == "old");
  CHECK(files_in(".") == 1);
}

TEST_CASE_FIXTURE(WithOldFile, "a stop signal ends a long write, which leaves no draft") {
  const int status = write_through_signal(SIG_DFL);
  CHECK(WTERMSIG(status) == SIGTERM);
  CHECK(read("file") == "old");
  CHECK(files_in(".") == 1);
}

TEST_CASE_FIXTURE(WithOldFile, "a signal that is ignored does not end a long write") {
  CHECK(write_through_signal(SIG_IGN) == 0);
  CHECK(read("file") == "one two");
}

TEST_CASE_FIXTURE(WithOldFile, "stop signals are not held back before the first piece is ready") {
  sigset_t blocked;
  sigfillset(&blocked);
  write_file(path("file"), [&](const auto& sink) {
    pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
    sink("new");
  });
  CHECK(sigismember(&blocked, SIGTERM) == 0);
  CHECK(read("file") == "new");
}

TEST_CASE_FIXTURE(WithOldFile, "content without a piece gives an empty file") {
  write_file(path("file"), [](const auto&) {});
  CHECK(read("file").empty());
  CHECK(files_in(".") == 1);
}

TEST_CASE("no more content is made once the disk is full") {
  int pieces = 0;
  const Content content = [&](const auto& sink) {
    while (++pieces < 10) sink("piece");
  };
  CHECK_THROWS_WITH_AS(write_file("/dev/full", content),
                       "cannot write '/dev/full': No space left on device", InputError);
  CHECK(pieces == 1);
}

}  // namespace
}  // namespace gpudiag::test
