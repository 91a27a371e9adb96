// The capture works with, or says why not, each CUPTI, driver and card that a machine may have.

#include <doctest/doctest.h>

#include "capture/cupti_clock.hpp"
#include "tests/capture/fake_machine.hpp"

namespace gpudiag::test {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;

/// A machine whose first place to look for CUPTI holds copies under the given names.
struct Toolkit : FakeMachine {
  void install(const Words& names) {
    fs::copy_file(GPUDIAG_FAKES "/libcuda.so.1", folder.path() / "libcuda.so.1");
    for (const std::string& name : names) fs::copy_file(GPUDIAG_FAKE_CUPTI, folder.path() / name);
    environment = {"LD_LIBRARY_PATH=" + folder.path().native(), "LD_DEBUG=files"};
  }
  bool loaded(const std::string& name) const {
    return output.find("calling init: " + (folder.path() / name).native() + "\n") != output.npos;
  }
};

/// Both the launcher's NVML and the target's driver report it.
struct VoltaCard {
  VoltaCard() { setenv("FAKE_CARD_MAJOR", "7", 1); }
  VoltaCard(const VoltaCard&) = delete;
  VoltaCard& operator=(const VoltaCard&) = delete;
  ~VoltaCard() { unsetenv("FAKE_CARD_MAJOR"); }
};

TEST_CASE_FIXTURE(Toolkit, "the newest CUPTI that the driver can run is chosen") {
  install({"libcupti.so", "libcupti.so.11.8", "libcupti.so.12", "libcupti.so.13"});
  for (const auto& [driver, expected] :
       std::vector<std::pair<std::string, std::string>>{{"11080", "libcupti.so.11.8"},
                                                        {"12040", "libcupti.so.12"},
                                                        {"13000", "libcupti.so.13"}}) {
    environment.push_back("FAKE_DRIVER_VERSION=" + driver);
    CHECK(only_trace(trace({"launch=1"})).ops.size() == 1);
    CHECK_MESSAGE(loaded(expected), expected);
  }
}

TEST_CASE_FIXTURE(Toolkit, "a CUPTI that is newer than the driver is not loaded") {
  install({"libcupti.so", "libcupti.so.13"});
  environment.emplace_back("FAKE_DRIVER_VERSION=11080");
  const TracedRun run = trace({"launch=1"});
  CHECK(run.result.exit_status == 0);
  CHECK(run.cupti_failure.value_or("").c_str() == Contains("nvidia-cuda-cupti-cu11"));
}

TEST_CASE_FIXTURE(FakeMachine, "the package that is advised suits the driver") {
  environment.push_back("GPUDIAG_CUPTI=" + (folder.path() / "missing.so").native());
  for (const auto& [driver, package] : std::vector<std::pair<std::string, const char*>>{
           {"12020", "nvidia-cuda-cupti-cu12"}, {"13010", "nvidia-cuda-cupti==13.1.*"}}) {
    environment.push_back("FAKE_DRIVER_VERSION=" + driver);
    CHECK(trace({"launch=1"}).cupti_failure.value_or("").c_str() == Contains(package));
  }
}

TEST_CASE_FIXTURE(Toolkit, "a card that CUDA 13 dropped gets CUDA 12's CUPTI on a new driver") {
  const VoltaCard card;
  install({"libcupti.so.12", "libcupti.so.13"});
  environment.insert(environment.end(), {"FAKE_DRIVER_VERSION=13000", "FAKE_CUPTI_VERSION=28"});
  CHECK(warnings_of(trace({"launch=1"})) == "");
  CHECK(loaded("libcupti.so.12"));
}

TEST_CASE_FIXTURE(FakeMachine, "CUDA 13's CUPTI on such a card is named as the trouble") {
  const VoltaCard card;
  environment.insert(environment.end(), {"FAKE_DRIVER_VERSION=13000", "FAKE_CUPTI_VERSION=130000"});
  const std::string warnings = warnings_of(trace({"launch=1"}));
  CHECK(warnings.c_str() == Contains("too new for the card"));
  CHECK(warnings.c_str() == Contains("nvidia-cuda-cupti-cu12"));
}

TEST_CASE_FIXTURE(FakeMachine, "a CUPTI that names no call leaves a trace that says so") {
  environment.emplace_back("FAKE_CUPTI_NAMELESS=1");
  const TracedRun run = trace({"launch=2"});
  CHECK(only_trace(run).ops.size() == 2);
  CHECK_FALSE(only_trace(run).complete);
  CHECK(warnings_of(run).c_str() == Contains("does not report the program's CUDA calls"));
}

TEST_CASE_FIXTURE(FakeMachine, "a CUPTI that keeps its own clock still gives a whole trace") {
  environment.emplace_back("FAKE_CUPTI_OWN_CLOCK=1");
  const TracedRun run = trace({"launch=3"});
  const Trace& recorded = only_trace(run);
  CHECK(warnings_of(run) == "");
  REQUIRE(recorded.ops.size() == 3);
  // Its own is an hour ahead.
  CHECK(std::abs(recorded.ops[2].start - recorded.calls.at(2).start) < kSecond);
}

TEST_CASE("a clock that drifts is followed between the readings") {
  capture::CuptiClock clock;
  CHECK(clock.to_trace_time(500) == 500);
  clock.add_reading(1'000'000, 5'000'000);
  clock.add_reading(2'000'000, 6'000'400);
  CHECK(clock.to_trace_time(900'000) == 4'900'000);
  CHECK(clock.to_trace_time(1'500'000) == 5'500'200);
  CHECK(clock.to_trace_time(2'100'000) == 6'100'400);
  clock.add_reading(1000, 7'000'000);  // It was set back.
  CHECK(clock.to_trace_time(2000) == 7'001'000);
}

TEST_CASE_FIXTURE(FakeMachine, "an overhead has the system's thread id under any CUPTI") {
  for (const std::string version : {"21", "22"}) {
    environment.insert(environment.end(), {"FAKE_FULL_QUEUE=1", "FAKE_CUPTI_VERSION=" + version});
    const TracedRun run = trace({"launch=1"});
    const Trace& recorded = only_trace(run);
    const auto full =
        std::ranges::find(recorded.overheads, OverheadKind::QueueFull, &Overhead::kind);
    REQUIRE(full != recorded.overheads.end());
    CHECK(full->thread == recorded.pid);
  }
}

}  // namespace
}  // namespace gpudiag::test
