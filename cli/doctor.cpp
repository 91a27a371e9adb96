#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/outputs.hpp"
#include "launch/card_status.hpp"
#include "launch/self_test.hpp"
#include "reports/checkup.hpp"
#include "system/signals.hpp"
#include "trace/error.hpp"
#include "trace/units.hpp"

namespace gpudiag::cli {
namespace {

using reports::Check;
using enum reports::CheckStatus;

constexpr int kOldestCuda = 12040;
constexpr int kOldestCupti = 22;          // That of CUDA 12.4.
constexpr int kOldestCountingCupti = 24;  // That of CUDA 12.6.
constexpr int kFirstCuptiNamedAfterCuda = 130000;
constexpr int kOldestCapability = 50;
constexpr unsigned kBusyPercent = 10;  // A desktop alone stays below it.
constexpr std::size_t kMostProcessesNamed = 8;

// From cuda.h and cupti_result.h.
constexpr int kOutOfMemory = 2;
constexpr int kStubLibrary = 34;
constexpr int kDeviceUnavailable = 46;
constexpr int kNoDevice = 100;
constexpr int kNoJitCompiler = 221;
constexpr int kSystemNotReady = 802;
constexpr int kDriverMismatch = 803;
constexpr int kForwardCompatibilityRefused = 804;
constexpr int kCountersBusy = 26;
constexpr int kCountersNeedPrivileges = 35;
constexpr int kCountersNeedHostPrivileges = 40;

constexpr const char* kInstallDriver =
    "Install the NVIDIA driver, or start the container with a GPU (docker run --gpus all).";

Check skipped(std::string id, std::string why) { return {std::move(id), Skipped, std::move(why)}; }

std::string describe(const FailedCall& failure) {
  if (failure.function.empty() || failure.function == "dlopen") return failure.message;
  return fmt::format("{} failed with {}", failure.function, failure.message);
}

std::string cuda_remedy(const FailedCall& failure) {
  switch (failure.code) {
    case kOutOfMemory:
    case kDeviceUnavailable:
      return "Another process holds the card or its memory. Wait for it, or choose another card.";
    case kStubLibrary: return "Take the toolkit's stubs folder out of LD_LIBRARY_PATH.";
    case kNoDevice:
      if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
        return fmt::format(
            "CUDA_VISIBLE_DEVICES is '{}'. Unset it, or name a card that "
            "nvidia-smi -L lists.",
            visible);
      }
      return "Ask the container or the job for a GPU (docker run --gpus all, srun --gpus 1).";
    case kNoJitCompiler: return "Install the driver's libnvidia-ptxjitcompiler, which is missing.";
    case kSystemNotReady: return "Start the nvidia-fabricmanager service.";
    case kDriverMismatch:
    case kForwardCompatibilityRefused:
      return "libcuda does not match the kernel module. Reboot after a driver update, and take "
             "any cuda/compat folder out of LD_LIBRARY_PATH.";
    default: return "Check that nvidia-smi lists the card, and look for Xid errors in dmesg.";
  }
}

Check check_driver(const SelfTest& plain, const NvmlStatus& nvml) {
  if (plain.cuda_version == 0) {
    const FailedCall failure = plain.failure.value_or(FailedCall{.message = "it has no version"});
    return {"driver", Failed, "No usable NVIDIA driver: " + describe(failure),
            failure.function == "dlopen" ? kInstallDriver : cuda_remedy(failure)};
  }
  const std::string cuda =
      fmt::format("{}.{}", plain.cuda_version / 1000, plain.cuda_version % 1000 / 10);
  Check check{"driver", Ok, "Runs CUDA up to " + cuda, {}, {{"cuda_version", cuda}}};
  if (!nvml.driver_version.empty()) {
    check.summary = fmt::format("Version {}, for CUDA up to {}", nvml.driver_version, cuda);
    check.details.push_back({"version", nvml.driver_version});
  }
  if (plain.cuda_version < kOldestCuda) {
    check.status = Warning;
    check.remedy = "gpudiag is made for CUDA 12.4 and later. Install driver 550 or newer.";
  }
  return check;
}

Check check_gpu(const SelfTest& plain, int device) {
  if (plain.cuda_version == 0) return skipped("gpu", "It needs a driver");
  if (plain.device_count > 0 && device >= plain.device_count) {
    return {"gpu", Failed,
            fmt::format("There is no device {}: CUDA sees {}", device,
                        count_of(plain.device_count, "card")),
            fmt::format("Give --device a number from 0 to {}.", plain.device_count - 1)};
  }
  if (plain.device_name.empty() && plain.failure) {
    return {"gpu", Failed, "No usable GPU: " + describe(*plain.failure),
            cuda_remedy(*plain.failure)};
  }
  const std::string capability =
      fmt::format("{}.{}", plain.compute_capability / 10, plain.compute_capability % 10);
  Check check{"gpu",
              Ok,
              fmt::format("{}, compute capability {} (device {}; CUDA sees {})", plain.device_name,
                          capability, device, count_of(plain.device_count, "card")),
              {},
              {{"name", plain.device_name},
               {"compute_capability", capability},
               {"count", std::int64_t{plain.device_count}}}};
  if (plain.failure) {
    check.status = Failed;
    check.summary += " ran no kernel: " + describe(*plain.failure);
    check.remedy = plain.compute_capability < kOldestCapability
                       ? "Use a card of compute capability 5.0 (Maxwell) or newer."
                       : cuda_remedy(*plain.failure);
  }
  return check;
}

Check check_cupti(const SelfTest& captured) {
  if (captured.traced.cupti_failure) {
    return {"cupti", Failed, *captured.traced.cupti_failure,
            "Use a CUPTI no newer than the driver's CUDA, and no other profiler at the same time. "
            "GPUDIAG_CUPTI=/path/to/libcupti.so chooses a copy."};
  }
  if (captured.cupti_path.empty()) return skipped("cupti", "The capture did not get that far");
  const int version = captured.cupti_version;
  Check check{"cupti",
              Ok,
              fmt::format("{}, API version {}", captured.cupti_path, version),
              {},
              {{"path", captured.cupti_path}, {"api_version", std::int64_t{version}}}};
  if (version >= kFirstCuptiNamedAfterCuda) {
    check.summary += fmt::format(" (CUDA {}.{})", version / 10000, version / 100 % 100);
  }
  check.summary += ". A program that brings its own copy uses that one";
  if (version < kOldestCupti) {
    check.status = Warning;
    check.remedy = "This copy gives fewer checks. Install that of CUDA 12.4 or later.";
  }
  return check;
}

Check check_capture(const SelfTest& captured) {
  if (captured.traced.cupti_failure) return skipped("capture", "It needs CUPTI");
  const Recording& recording = captured.traced.recording;
  std::vector<std::string> causes = recording.warnings;
  if (captured.failure) causes.insert(causes.begin(), describe(*captured.failure) + ".");
  for (const Trace& trace : recording.traces) {
    const auto kernel = std::ranges::find(trace.ops, OpKind::Kernel, &GpuOp::kind);
    if (kernel != trace.ops.end() && trace.complete && !captured.failure) {
      const Nanos time = kernel->end - kernel->start;
      return {"capture",
              Ok,
              fmt::format("Ran one kernel and recorded it ({})", format_time(time)),
              {},
              {{"kernel_ns", time}}};
    }
    causes.insert(causes.end(), trace.warnings.begin(), trace.warnings.end());
  }
  return {"capture", Failed,
          fmt::format("A kernel runs, but was not recorded. {}", fmt::join(causes, " ")),
          "Stop any other profiler, check that TMPDIR has room, and set GPUDIAG_CUPTI to the "
          "libcupti.so that matches the driver's CUDA."};
}

Check check_counters(const SelfTest& asked) {
  if (!asked.failure && asked.cupti_version < kOldestCountingCupti) {
    return {"counters", Warning, "This user may read hardware counters, but this CUPTI is too old",
            "Set GPUDIAG_CUPTI to that of CUDA 12.6 or later. Only --counters needs it."};
  }
  if (!asked.failure) return {"counters", Ok, "This user may read hardware counters"};
  Check check{"counters", Warning, "Hardware counters cannot be read: " + describe(*asked.failure)};
  switch (asked.failure->code) {
    case kCountersNeedPrivileges:
      check.remedy =
          "Run as root (in a container, with --cap-add SYS_ADMIN), or have an "
          "administrator load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0.";
      break;
    case kCountersNeedHostPrivileges:
      check.remedy = "Have the host's administrator enable profiling for this virtual GPU.";
      break;
    case kCountersBusy:
      check.remedy = "Stop the other profiler, or pause DCGM with dcgmi profile --pause.";
      break;
    default: check.remedy = "Use a whole card, and a CUPTI that matches the driver's CUDA.";
  }
  check.remedy += " Only --counters needs them.";
  return check;
}

Check check_nvml(const NvmlStatus& nvml, const CardStatus* card, const SelfTest& plain) {
  const std::string loss = " Without it, clock-throttling is not checked.";
  if (!nvml.failure.empty()) {
    return {"nvml", Warning, "NVML cannot be used: " + nvml.failure,
            "Make nvidia-smi work: NVML comes with the driver, a container needs `utility` in "
            "NVIDIA_DRIVER_CAPABILITIES, and a driver update needs a reboot." +
                loss};
  }
  if (card == nullptr && plain.device_uuid.empty()) {
    return skipped("nvml", "It starts, but there is no card to ask about");
  }
  if (card == nullptr || !card->sm_clock_mhz) {
    return {"nvml", Warning, "NVML does not give this card's clock",
            "Use a whole card that nvidia-smi -q -d CLOCK describes." + loss};
  }
  return {"nvml",
          Ok,
          fmt::format("Reads the clocks (now {} MHz)", format_count(*card->sm_clock_mhz)),
          {},
          {{"sm_clock_mhz", std::int64_t{*card->sm_clock_mhz}}}};
}

Check check_mig(const CardStatus* card) {
  if (card == nullptr || !card->mig_enabled) return skipped("mig", "NVML does not say");
  if (!*card->mig_enabled) return {"mig", Ok, "Off: programs get the whole card"};
  return {"mig", Warning, "On: programs get a slice, which shares its clocks and power with others",
          "Name a slice from nvidia-smi -L in CUDA_VISIBLE_DEVICES, and compare only with runs on "
          "a slice of the same size."};
}

Check check_processes(const CardStatus* card) {
  if (card == nullptr || !card->processes) return skipped("processes", "NVML does not say");
  const std::string remedy =
      "Their work lengthens your kernels and gaps. Wait for them, or choose an idle card with "
      "CUDA_VISIBLE_DEVICES.";
  const std::int64_t count = std::ssize(*card->processes);
  std::vector<Evidence> details{{"count", count}};
  std::vector<std::string> named;
  for (const CardProcess& process : *card->processes) {
    if (named.size() == kMostProcessesNamed) break;
    named.push_back(fmt::format("pid {}", process.pid));
    if (process.memory_bytes) {
      named.back() += " with " + format_bytes(static_cast<double>(*process.memory_bytes));
    }
  }
  if (count > 0) {
    return {"processes", Warning,
            fmt::format("{} on this card: {}", count_of(count, "other process"),
                        fmt::join(named, ", ")),
            remedy, details};
  }
  if (card->busy_percent.value_or(0) < kBusyPercent) {
    return {"processes", Ok, "No other process uses this card", {}, details};
  }
  return {"processes", Warning,
          fmt::format("The card is {}% busy, with processes that have just ended or that this "
                      "container cannot see",
                      *card->busy_percent),
          remedy, details};
}

/// NVML's order is not CUDA's. If CUDA named no card, a machine with one leaves no doubt.
const CardStatus* card_in_use(const NvmlStatus& nvml, const SelfTest& plain) {
  const auto card = std::ranges::find(nvml.cards, plain.device_uuid, &CardStatus::uuid);
  if (card != nvml.cards.end()) return &*card;
  return nvml.cards.size() == 1 ? &nvml.cards.front() : nullptr;
}

SelfTest uninterrupted(SelfTest test) {
  stop_if_interrupted(test.traced.result.interrupted_by);
  return test;
}

std::vector<Check> check_recording(bool has_gpu, int device) {
  const std::string no_gpu = "It needs a working GPU";
  std::vector checks{skipped("cupti", no_gpu), skipped("capture", no_gpu),
                     skipped("counters", no_gpu)};
  if (!has_gpu) return checks;
  try {
    const SelfTest captured = uninterrupted(try_capture(device));
    return {check_cupti(captured), check_capture(captured),
            captured.cupti_path.empty()
                ? skipped("counters", "It needs CUPTI")
                : check_counters(uninterrupted(try_counters(device, captured.cupti_path)))};
  } catch (const NoGpuError& error) {
    const std::string no_library = "It needs the capture library";
    return {skipped("cupti", no_library),
            {"capture", Failed, error.what(), "Install a gpudiag that was built with CUDA."},
            skipped("counters", no_library)};
  }
}

reports::Checkup examine(int device) {
  const InterruptWatch watch;
  // First, while none of this command's own processes is on the card.
  const NvmlStatus nvml = read_nvml_status();
  const SelfTest plain = uninterrupted(try_kernel(device));
  const CardStatus* card = card_in_use(nvml, plain);

  std::vector checks{check_driver(plain, nvml), check_gpu(plain, device)};
  std::ranges::move(check_recording(!plain.failure, device), std::back_inserter(checks));
  checks.insert(checks.end(),
                {check_nvml(nvml, card, plain), check_mig(card), check_processes(card)});

  if (std::ranges::count(checks, Failed, &Check::status) > 0) {
    return {false,
            "gpudiag cannot record on this machine. analyze, compare and run --recorded "
            "still work.",
            checks};
  }
  const auto warnings = std::ranges::count(checks, Warning, &Check::status);
  return {true,
          fmt::format("gpudiag can record on this machine{}.",
                      warnings == 0 ? "" : ", with " + count_of(warnings, "warning")),
          checks};
}

}  // namespace

int doctor_command(const DoctorOptions& options) {
  std::vector<Output> outputs;
  if (options.json) outputs.push_back({"--json", *options.json});
  check_outputs(outputs, {});

  const reports::Checkup checkup = examine(options.device);
  if (std::ranges::none_of(outputs, is_standard_output)) {
    print(STDOUT_FILENO, reports::checkup_text(checkup, style_of(STDOUT_FILENO)));
  }
  for (const Output& output : outputs) write_output(output, reports::checkup_json(checkup));
  return checkup.ready ? kExitDone : kExitNoGpu;
}

}  // namespace gpudiag::cli
