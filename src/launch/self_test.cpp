#include "launch/self_test.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <link.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <map>
#include <span>

#include "launch/loaded_library.hpp"
#include "launch/machine.hpp"
#include "system/temporary_folder.hpp"
#include "trace/error.hpp"
#include "trace/units.hpp"

namespace gpudiag {
namespace {

namespace fs = std::filesystem;

// Without persistence mode, starting a driver with eight cards can take half a minute.
constexpr Nanos kTimeLimit = 60 * kSecond;

// The child's log also holds whatever the driver prints.
constexpr std::string_view kFactPrefix = "gpudiag-fact ";

// The driver compiles PTX for whichever card it has, so this file needs no toolkit.
constexpr const char* kEmptyKernel = R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry gpudiag_self_test() { ret; }
)";

// From cuda.h and cupti_profiler_target.h.
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;
struct ProfilerStart {
  std::size_t size = sizeof(ProfilerStart);
  void* reserved = nullptr;
};
struct CounterAvailability {
  std::size_t size = sizeof(CounterAvailability);
  void* reserved = nullptr;
  void* context = nullptr;
  std::size_t image_bytes = 0;
  std::uint8_t* image = nullptr;
};

/// Flushed at once, since the next call may never return.
template <class Value>
void tell(std::string_view key, const Value& value) {
  fmt::print("\n{}{}={}\n", kFactPrefix, key, value);
  std::fflush(stdout);
}

/// A library whose first failed call ends the test.
class Tested {
 public:
  Tested(const std::string& name, const char* error_namer)
      : library_(name), error_namer_(error_namer) {
    if (!library_.failure().empty()) throw FailedCall{"dlopen", 0, library_.failure()};
  }

  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    const int code = library_.call(function, arguments...);
    if (code == 0) return;
    if (code == LoadedLibrary::kNoSuchFunction)
      throw FailedCall{function, code, "no such function"};
    const char* name = nullptr;
    library_.call(error_namer_, code, &name);
    throw FailedCall{function, code, name != nullptr ? name : fmt::format("error {}", code)};
  }

 private:
  LoadedLibrary library_;
  const char* error_namer_;
};

void tell_loaded_cupti() {
  std::string path;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* found) {
        if (!fs::path(info->dlpi_name).filename().native().starts_with("libcupti")) return 0;
        *static_cast<std::string*>(found) = info->dlpi_name;
        return 1;
      },
      &path);
  if (path.empty()) return;
  std::uint32_t version = 0;
  LoadedLibrary(path).call("cuptiGetVersion", &version);
  tell("cupti_path", fs::path(path).lexically_normal().native());
  tell("cupti_version", version);
}

void tell_device(const Tested& cuda, int device) {
  std::array<char, 256> name{};
  cuda.call("cuDeviceGetName", name.data(), static_cast<int>(name.size()), device);
  tell("device_name", name.data());
  std::array<unsigned char, 16> uuid{};
  cuda.call("cuDeviceGetUuid", uuid.data(), device);
  const auto hex = [&](std::size_t first, std::size_t count) {
    return fmt::format("{:02x}", fmt::join(std::span(uuid).subspan(first, count), ""));
  };
  tell("device_uuid",
       fmt::format("GPU-{}-{}-{}-{}-{}", hex(0, 4), hex(4, 2), hex(6, 2), hex(8, 2), hex(10, 6)));
  int major = 0;
  int minor = 0;
  cuda.call("cuDeviceGetAttribute", &major, kCapabilityMajor, device);
  cuda.call("cuDeviceGetAttribute", &minor, kCapabilityMinor, device);
  tell("compute_capability", major * 10 + minor);
}

void start_cuda(const Tested& cuda, int ordinal) {
  int number = 0;
  cuda.call("cuDriverGetVersion", &number);
  tell("cuda_version", number);
  cuda.call("cuInit", 0U);
  cuda.call("cuDeviceGetCount", &number);
  tell("device_count", number);
  int device = 0;
  cuda.call("cuDeviceGet", &device, ordinal);
  tell_device(cuda, device);
  void* context = nullptr;
  cuda.call("cuDevicePrimaryCtxRetain", &context, device);
  cuda.call("cuCtxSetCurrent", context);
}

void run_kernel(const Tested& cuda) {
  void* module = nullptr;
  void* kernel = nullptr;
  void* none = nullptr;
  cuda.call("cuModuleLoadData", &module, kEmptyKernel);
  cuda.call("cuModuleGetFunction", &kernel, module, "gpudiag_self_test");
  cuda.call("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, none, none, none);
  cuda.call("cuCtxSynchronize");
}

void ask_for_counters(const Tested& cupti) {
  ProfilerStart start;
  cupti.call("cuptiProfilerInitialize", &start);
  CounterAvailability availability;
  cupti.call("cuptiProfilerGetCounterAvailability", &availability);  // Gives only the size.
  std::vector<std::uint8_t> image(availability.image_bytes);
  availability.image = image.data();
  cupti.call("cuptiProfilerGetCounterAvailability", &availability);
}

SelfTest read_facts(const fs::path& log, const ProcessResult& result) {
  std::map<std::string, std::string> facts;
  std::ifstream file(log);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(kFactPrefix)) continue;
    const std::size_t equals = line.find('=');
    facts[line.substr(kFactPrefix.size(), equals - kFactPrefix.size())] = line.substr(equals + 1);
  }
  const auto number = [&](const char* key) {
    return static_cast<int>(std::strtol(facts[key].c_str(), nullptr, 10));
  };
  SelfTest test{.cuda_version = number("cuda_version"),
                .device_count = number("device_count"),
                .device_name = facts["device_name"],
                .device_uuid = facts["device_uuid"],
                .compute_capability = number("compute_capability"),
                .cupti_path = facts["cupti_path"],
                .cupti_version = number("cupti_version"),
                .traced = {result}};
  if (facts.contains("failed_function")) {
    test.failure = {facts["failed_function"], number("failed_code"), facts["failed_message"]};
  } else if (result.timed_out) {
    test.failure = {"", 0, "the test process hung for " + format_time(kTimeLimit)};
  } else if (result.exit_status != 0) {
    test.failure = {"", 0,
                    fmt::format("the test process ended with status {}", result.exit_status)};
  }
  return test;
}

SelfTest run_child(std::vector<std::string> arguments,
                   const std::optional<CaptureOptions>& capture) {
  const TemporaryFolder scratch;
  if (scratch.path().empty()) throw InputError("cannot create a temporary folder; set TMPDIR");
  arguments.insert(arguments.begin(),
                   {fs::read_symlink("/proc/self/exe").native(), std::string(kSelfTestArgument)});
  const ProcessOptions process{arguments, {}, scratch.path() / "log", kTimeLimit};
  TracedRun run = capture ? run_traced(process, *capture) : TracedRun{run_process(process)};
  SelfTest test = read_facts(*process.log_file, run.result);
  test.traced = std::move(run);
  return test;
}

}  // namespace

int self_test_main(const std::vector<std::string>& arguments) {
  try {
    const Tested cuda("libcuda.so.1", "cuGetErrorName");
    std::optional<Tested> cupti;
    if (arguments.size() > 1) cupti.emplace(arguments[1], "cuptiGetResultString");
    start_cuda(cuda, arguments.empty() ? 0 : std::stoi(arguments[0]));
    tell_loaded_cupti();
    if (cupti) {
      ask_for_counters(*cupti);
    } else {
      run_kernel(cuda);
    }
    return 0;
  } catch (const FailedCall& failed) {
    tell("failed_code", failed.code);
    tell("failed_message", failed.message);
    tell("failed_function", failed.function);
    return 1;
  }
}

SelfTest try_kernel(int device) { return run_child({std::to_string(device)}, std::nullopt); }

SelfTest try_capture(int device) {
  return run_child({std::to_string(device)}, CaptureOptions{capture_library()});
}

SelfTest try_counters(int device, const std::string& cupti_path) {
  return run_child({std::to_string(device), cupti_path}, std::nullopt);
}

}  // namespace gpudiag
