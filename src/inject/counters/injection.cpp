// The library that CUDA loads into a target's second run. It watches the launches go by, and has
// the range profiler count the few that the launcher asked for.

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <tuple>

#include "capture/cupti_library.hpp"
#include "capture/driver_library.hpp"
#include "counters/range_profiler.hpp"

namespace gpudiag::counters {
namespace {

using capture::cupti;

// Another process may hold the counters for a moment, so a later launch gets another try.
constexpr int kMostFailures = 8;

template <class Function, class... Arguments>
bool call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  auto* function = driver != nullptr ? reinterpret_cast<Function*>(dlsym(driver, name)) : nullptr;
  return function != nullptr && function(arguments...) == CUDA_SUCCESS;
}

/// Blocks, threads in each, and the kernel's name.
using Shape = std::tuple<std::uint32_t, std::uint32_t, std::string>;

template <class Launch>
Shape shape_of(const Launch& launch, const char* name) {
  const double blocks = static_cast<double>(launch.gridDimX) * launch.gridDimY * launch.gridDimZ;
  return {static_cast<std::uint32_t>(std::min<double>(blocks, UINT32_MAX)),
          launch.blockDimX * launch.blockDimY * launch.blockDimZ, name};
}

/// Nothing for a call that is not the launch of one kernel.
std::optional<Shape> shape_of(CUpti_CallbackId call, const CUpti_CallbackData& data) {
  switch (call) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
      if (data.symbolName == nullptr) return std::nullopt;
      return shape_of(*static_cast<const cuLaunchKernel_params*>(data.functionParams),
                      data.symbolName);
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: {
      const auto* config = static_cast<const cuLaunchKernelEx_params*>(data.functionParams)->config;
      if (config == nullptr || data.symbolName == nullptr) return std::nullopt;
      return shape_of(*config, data.symbolName);
    }
    default: return std::nullopt;
  }
}

constexpr std::array kLaunches{CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                               CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
                               CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
                               CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
                               CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
                               CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz,
                               CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
                               CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz};
constexpr std::array kCaptureBegins{CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture,
                                    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_ptsz,
                                    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2,
                                    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz,
                                    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph,
                                    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz};
constexpr std::array kCaptureEnds{CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
                                  CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz};

bool is_among(CUpti_CallbackId call, const auto& calls) {
  return std::ranges::find(calls, static_cast<CUpti_driver_api_trace_cbid>(call)) != calls.end();
}

class Watcher {
 public:
  explicit Watcher(const std::string& folder)
      : replies_(folder + "/" + counter_protocol::kRepliesFile) {
    std::ifstream file(folder + "/" + counter_protocol::kRequestsFile);
    file.imbue(std::locale::classic());
    Shape shape;
    auto& [blocks, threads, name] = shape;
    std::uint64_t ordinal = 0;
    for (int line = 0; file >> ordinal >> blocks >> threads && getline(file >> std::ws, name);) {
      wanted_[shape].requests[ordinal] = line++;
    }
  }

  void enter(CUpti_CallbackId call, const CUpti_CallbackData& data) {
    const std::optional<Shape> shape = shape_of(call, data);
    Wanted* wanted = shape && captures_ == 0 ? count_launch(*shape) : nullptr;
    if (wanted == nullptr) {
      passing_ = std::shared_lock(turn_);
      return;
    }
    alone_ = std::unique_lock(turn_);
    CUdevice device = 0;
    // Waiting for the GPU would ruin a graph capture, in any thread.
    if (captures_ > 0 || !is_due(*wanted) || !wait_for_gpu() ||
        !call_driver<decltype(cuCtxGetDevice)>("cuCtxGetDevice", &device)) {
      return;
    }
    profiler_.emplace(data.context, device);
    counting_ = wanted;
  }

  void leave(CUpti_CallbackId call, const CUpti_CallbackData& data) {
    const std::shared_lock passing = std::move(passing_);
    const std::unique_lock alone = std::move(alone_);
    const bool succeeded = *static_cast<const CUresult*>(data.functionReturnValue) == CUDA_SUCCESS;
    if (succeeded && is_among(call, kCaptureBegins)) ++captures_;
    // A capture that the program has spoilt ends with an error.
    if (is_among(call, kCaptureEnds) && captures_ > 0) --captures_;
    if (!alone || !profiler_) return;
    try {
      if (succeeded && wait_for_gpu()) report(profiler_->finish());
    } catch (...) {
      profiler_.reset();
      throw;
    }
    profiler_.reset();
  }

  void report_failure(Obstacle obstacle, const std::string& detail) {
    failures_ += obstacle == Obstacle::Busy || obstacle == Obstacle::Other ? 1 : kMostFailures;
    reply(counter_protocol::kFailed, std::to_string(static_cast<int>(obstacle)) + " " + detail);
  }

 private:
  struct Wanted {
    std::uint64_t launches = 0;
    std::map<std::uint64_t, int> requests;  ///< From the ordinal to the line, until it is served.
  };

  static bool wait_for_gpu() { return call_driver<decltype(cuCtxSynchronize)>("cuCtxSynchronize"); }

  bool is_due(const Wanted& wanted) {
    const std::scoped_lock lock(wanted_mutex_);
    return failures_ < kMostFailures && !wanted.requests.empty() &&
           wanted.requests.begin()->first < wanted.launches;
  }

  /// Returns the shape's entry if this launch is one to profile.
  Wanted* count_launch(const Shape& shape) {
    const auto found = wanted_.find(shape);
    if (found == wanted_.end()) return nullptr;
    {
      const std::scoped_lock lock(wanted_mutex_);
      ++found->second.launches;
    }
    return is_due(found->second) ? &found->second : nullptr;
  }

  void report(const counter_protocol::Values& values) {
    const std::scoped_lock lock(wanted_mutex_);
    std::string text = std::to_string(counting_->requests.begin()->second);
    counting_->requests.erase(counting_->requests.begin());
    // Whole numbers are spelt alike in every locale.
    for (const double value : values) text += " " + std::to_string(value > 0 ? llround(value) : 0);
    reply(counter_protocol::kCounted, text);
  }

  /// One write at once, so that processes can share the file and a crash loses nothing.
  void reply(const std::string& kind, const std::string& text) const {
    const std::string line = kind + " " + text + "\n";
    const int file = open(replies_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) return;
    std::ignore = write(file, line.data(), line.size());
    close(file);
  }

  std::string replies_;
  std::map<Shape, Wanted> wanted_;
  std::mutex wanted_mutex_;
  std::atomic<int> captures_ = 0;
  std::atomic<int> failures_ = 0;

  // The profiler takes every kernel in the context, so other threads' launches wait for it.
  std::shared_mutex turn_;
  static inline thread_local std::shared_lock<std::shared_mutex> passing_;
  static inline thread_local std::unique_lock<std::shared_mutex> alone_;
  std::optional<RangeProfiler> profiler_;
  Wanted* counting_ = nullptr;
};

/// Nothing may be thrown into the target, nor its errno changed.
void guarded(Watcher& watcher, const auto& action) noexcept {
  const int error = errno;
  try {
    try {
      action();
    } catch (const Failure& failure) {
      watcher.report_failure(failure.obstacle, failure.what());
    }
  } catch (const std::exception&) {
    // Out of memory, with no way to say so. The launcher notices what is missing.
    errno = error;
  }
  errno = error;
}

void on_call(void* state, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId call, const void* raw) {
  // The driver and the profiler make calls of their own inside the target's.
  static thread_local int depth = 0;
  auto& watcher = *static_cast<Watcher*>(state);
  const auto& data = *static_cast<const CUpti_CallbackData*>(raw);
  if (data.callbackSite == CUPTI_API_ENTER) {
    if (++depth == 1) guarded(watcher, [&] { watcher.enter(call, data); });
  } else if (depth > 0) {
    if (depth == 1) guarded(watcher, [&] { watcher.leave(call, data); });
    --depth;
  }
}

void subscribe(Watcher& watcher) {
  const std::string problem = capture::load_cupti();
  // The other functions are the tracer's.
  if (cupti.subscribe == nullptr || cupti.enable_callback == nullptr ||
      cupti.get_result_string == nullptr) {
    throw Failure(Obstacle::NoCupti, problem);
  }
  CUpti_SubscriberHandle subscriber = nullptr;
  if (const auto result = cupti.subscribe(&subscriber, on_call, &watcher);
      result != CUPTI_SUCCESS) {
    throw Failure(
        result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? Obstacle::Busy : Obstacle::Other,
        "cuptiSubscribe gave " + cupti.describe(result));
  }
  const auto watch = [&](const auto& calls) {
    // An older CUPTI refuses the calls that it does not know, which its target cannot make either.
    for (const auto call : calls) {
      cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, call);
    }
  };
  watch(kLaunches);
  watch(kCaptureBegins);
  watch(kCaptureEnds);
}

}  // namespace
}  // namespace gpudiag::counters

// The search for CUPTI needs this much of the capture library's view of the driver.
int gpudiag::capture::driver_version() {
  int version = 0;
  counters::call_driver<decltype(cuDriverGetVersion)>("cuDriverGetVersion", &version);
  return version;
}

// NOLINTNEXTLINE(readability-identifier-naming): the name that CUDA looks for.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() noexcept {
  using namespace gpudiag;
  const char* folder = std::getenv(counter_protocol::kFolderVariable);
  if (folder == nullptr) return 1;
  try {
    // Never destroyed: the target may still launch while it exits.
    static auto& watcher = *new counters::Watcher(folder);
    static std::once_flag once;
    std::call_once(once, [] { counters::guarded(watcher, [] { counters::subscribe(watcher); }); });
  } catch (const std::exception&) {
    return 1;  // CUDA must start all the same.
  }
  return 1;
}
