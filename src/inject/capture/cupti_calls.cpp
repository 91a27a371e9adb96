#include "capture/cupti_calls.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "capture/autograd.hpp"
#include "capture/cupti_activity.hpp"
#include "capture/cupti_library.hpp"
#include "capture/kernel_codes.hpp"
#include "capture/native_stack.hpp"
#include "capture/python_sampler.hpp"
#include "capture/real_clock.hpp"
#include "capture/recorder.hpp"
#include "capture/session.hpp"
#include "capture/thread_log.hpp"
#include "trace/call_kind.hpp"

namespace gpudiag::capture {
namespace {

// Well above any CUPTI's last id, since the target may bring a newer one than this build knew.
constexpr CUpti_CallbackId kMaxCallbackId = 2048;

// Reading a thread's CPU time is a system call.
constexpr Nanos kCpuSamplePeriod = kMillisecond;

// CUPTI reports a few microseconds for a new buffer, but the launch that needed it takes far
// longer.
constexpr Nanos kOrdinaryLaunch = 10 * kMicrosecond;
constexpr Nanos kLaunchWithNewBuffer = 100 * kMicrosecond;

struct KnownCall {
  StringId name = 0;
  CallKind kind = CallKind::Other;
  bool per_thread_stream = false;
};

constinit std::array<KnownCall, kMaxCallbackId> runtime_calls;
constinit std::array<KnownCall, kMaxCallbackId> driver_calls;
constinit std::atomic<std::uint64_t> newest_correlation = 0;
constinit std::atomic<Nanos> latest_graph_launch = 0;
constinit std::atomic<Nanos> latest_other_launch = 0;
constinit std::array<std::atomic<bool>, CUDA_ERROR_UNKNOWN + 1> errors_seen{};
CUpti_SubscriberHandle subscriber = nullptr;

thread_local int call_depth = 0;

auto& calls_of(CUpti_CallbackDomain domain) {
  return domain == CUPTI_CB_DOMAIN_RUNTIME_API ? runtime_calls : driver_calls;
}

bool is_worth_recording(std::string_view name, CallKind kind) {
  // Libraries poll in tight loops.
  if (kind != CallKind::Other) return kind != CallKind::Query;
  constexpr auto kCanBeSlow = std::to_array<std::string_view>(
      {"GetDeviceProperties", "MemGetInfo", "StreamCreate", "DeviceReset", "GraphExecUpdate"});
  return std::ranges::any_of(kCanBeSlow, [&](auto part) { return name.find(part) != name.npos; });
}

StackId stack_of_call(ThreadState& thread, const NativeCall& call) {
  if (python_address() == nullptr) return thread.native_calls.stack_of(call);
  const StackId stack = python_call_path(thread.python_frames);
  return queues_work(call.kind) ? stack_through_autograd(stack) : stack;
}

/// A handle among a call's parameters, which the runtime and the driver put in the same order.
void* handle_at(const CUpti_CallbackData& data, int index) {
  return static_cast<void* const*>(data.functionParams)[index];
}

std::uint32_t stream_of(const KnownCall& call, const CUpti_CallbackData& data) {
  const bool first = call.kind == CallKind::StreamSync || call.kind == CallKind::StreamWait;
  if (!first && call.kind != CallKind::EventRecord) return kUnknownStream;
  std::uint32_t id = 0;
  const CUptiResult result =
      cupti.get_stream_id(data.context, static_cast<CUstream>(handle_at(data, first ? 0 : 1)),
                          call.per_thread_stream ? 1 : 0, &id);
  return result == CUPTI_SUCCESS ? id : kUnknownStream;
}

void note_event(ThreadLog& log, const KnownCall& call, const CUpti_CallbackData& data) {
  const auto note = [&](int index) {
    log.push(
        EventUse{data.correlationId, reinterpret_cast<std::uintptr_t>(handle_at(data, index))});
  };
  if (call.kind == CallKind::EventRecord || call.kind == CallKind::EventSync) note(0);
  if (call.kind == CallKind::StreamWait || call.kind == CallKind::EventElapsed) note(1);
  if (call.kind == CallKind::EventElapsed) note(2);
}

void note_error(ThreadLog& log, const KnownCall& call, int result, Nanos time) {
  // After a fault every call fails in the same way, and at exit the driver may be gone.
  if (result == log.state.last_result || result == CUDA_ERROR_DEINITIALIZED) return;
  const auto code = static_cast<std::uint32_t>(result);
  const StackId stack =
      python_address() != nullptr ? python_call_path(log.state.python_frames) : native_stack();
  log.push(CallError{time, log.state.id, call.name, stack, code});
  // Many programs abort at once, which would lose the one record that says why.
  if (errors_seen[code % errors_seen.size()].exchange(true)) return;
  wait_until_written();
  log.push(Overhead{time, now(), log.state.id, OverheadKind::Tracer});
}

void note_product(ThreadLog& log, const CUpti_CallbackData& data) {
  if (auto product = std::exchange(log.state.asked_product, std::nullopt)) {
    product->correlation = data.correlationId;
    log.push(*product);
  }
}

void note_module(const CUpti_ResourceData& data) noexcept {
  const InsideTracer inside;
  const auto* module = static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
  if (module == nullptr || module->pCubin == nullptr) return;
  try {
    kernel_codes().add_module({module->pCubin, module->cubinSize});
  } catch (const std::exception&) {
    return;  // Out of memory. These kernels' builds stay unknown.
  }
}

void sample_cpu_time(ThreadLog& log, Nanos time) {
  if (time - log.state.last_cpu_sample >= kCpuSamplePeriod) log.push_cpu_sample(time);
}

void on_enter(ThreadLog& log, const CUpti_CallbackData& data) {
  const Nanos start = now();
  *data.correlationData = static_cast<std::uint64_t>(start);
  if (call_depth++ > 0 || !recorder.records_at(start)) return;
  if (!std::exchange(log.state.uses_cuda, true)) watch_this_thread(log.state.id);
  log.release_clock_reads();
  sample_cpu_time(log, start);
}

void on_exit(ThreadLog& log, const KnownCall& call, CUpti_CallbackId id,
             const CUpti_CallbackData& data) {
  if (call_depth == 0) return;  // It began before its callback was enabled.
  const bool outermost = --call_depth == 0;
  const auto start = static_cast<Nanos>(*data.correlationData);
  const bool one_time_cost =
      call.kind == CallKind::ContextSetup || call.kind == CallKind::ModuleLoad;
  if ((!outermost && !one_time_cost) || !recorder.records_at(start)) return;
  const Nanos end = now();
  if (one_time_cost) {
    const bool context = call.kind == CallKind::ContextSetup;
    log.push(Overhead{start, end, log.state.id,
                      context ? OverheadKind::ContextCreation : OverheadKind::ModuleLoading});
  }
  // The driver call inside a runtime call has the same correlation id, and says nothing new.
  if (!outermost) return;
  if (take_buffer_request() && queues_work(call.kind) && end - start > kOrdinaryLaunch) {
    log.push(Overhead{start + kOrdinaryLaunch, std::min(end, start + kLaunchWithNewBuffer),
                      log.state.id, OverheadKind::Tracer});
  }
  const void* kernel = call.kind == CallKind::KernelLaunch ? data.symbolName : nullptr;
  const int result = *static_cast<const int*>(data.functionReturnValue);
  log.push(Call{.start = start,
                .end = end,
                .correlation = data.correlationId,
                .thread = log.state.id,
                .name = call.name,
                .stack = stack_of_call(log.state, {call.kind, id, kernel, end - start}),
                // A failed call may have been given a handle that CUPTI would crash on.
                .stream = result == 0 ? stream_of(call, data) : kUnknownStream});
  if (result == 0) {
    note_event(log, call, data);
  } else {
    note_error(log, call, result, end);
  }
  if (call.kind == CallKind::KernelLaunch) note_product(log, data);
  if (queues_work(call.kind)) {
    (call.kind == CallKind::GraphLaunch ? latest_graph_launch : latest_other_launch)
        .store(end, std::memory_order_relaxed);
  }
  log.state.last_result = result;
  note_anomaly_detection(log, end);
  if (data.correlationId > newest_correlation.load(std::memory_order_relaxed)) {
    newest_correlation.store(data.correlationId, std::memory_order_relaxed);
  }
  sample_cpu_time(log, end);
}

void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* raw) noexcept {
  if (!recorder.active.load(std::memory_order_relaxed)) return;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    note_module(*static_cast<const CUpti_ResourceData*>(raw));
  }
  const bool api = domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API;
  if (!api || id >= kMaxCallbackId) return;
  const InsideTracer inside;
  ThreadLog* log = inside.nested() ? nullptr : this_thread_log();
  if (log == nullptr) return;
  const auto& data = *static_cast<const CUpti_CallbackData*>(raw);
  if (data.callbackSite == CUPTI_API_ENTER) {
    on_enter(*log, data);
  } else {
    on_exit(*log, calls_of(domain)[id], id, data);
  }
}

}  // namespace

CUptiResult subscribe_to_calls() {
  const CUptiResult result = cupti.subscribe(&subscriber, on_callback, nullptr);
  // At once, since a module is loaded only once, however late the recording begins.
  if (result == CUPTI_SUCCESS) {
    cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                          CUPTI_CBID_RESOURCE_MODULE_LOADED);
  }
  return result;
}

bool enable_calls() {
  // The runtime launches through the driver, so watching both would only double the callbacks.
  bool sees_driver_launches = false;
  bool sees_launches = false;
  for (const auto domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API}) {
    for (CUpti_CallbackId id = 1; id < kMaxCallbackId; ++id) {
      const char* raw_name = nullptr;
      if (cupti.get_callback_name(domain, id, &raw_name) != CUPTI_SUCCESS || raw_name == nullptr) {
        continue;
      }
      std::string_view name = plain_call_name(raw_name);
      if (name.starts_with("__")) name.remove_prefix(2);  // What <<<>>> calls since CUDA 13.
      const CallKind kind = call_kind(name);
      if (!is_worth_recording(name, kind)) continue;
      const bool launch = kind == CallKind::KernelLaunch;
      if (launch && domain == CUPTI_CB_DOMAIN_RUNTIME_API && sees_driver_launches) continue;
      calls_of(domain)[id] = {recorder.strings.intern(name), kind,
                              std::strstr(raw_name, "_ptsz") != nullptr};
      if (cupti.enable_callback(1, subscriber, domain, id) != CUPTI_SUCCESS || !launch) continue;
      sees_launches = true;
      sees_driver_launches = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    }
  }
  return sees_launches;
}

void disable_calls() { cupti.enable_all_domains(0, subscriber); }

std::uint64_t last_correlation() { return newest_correlation; }

LatestLaunches latest_launches() { return {latest_graph_launch, latest_other_launch}; }

}  // namespace gpudiag::capture
