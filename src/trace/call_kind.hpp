#pragma once

#include <cstdint>
#include <string_view>

namespace gpudiag {

enum class CallKind : std::uint8_t {
  Other,  ///< Bookkeeping such as cudaGetDevice, of interest only when it is slow.
  KernelLaunch,
  GraphLaunch,
  Copy,  ///< Returns when the copy is done.
  AsyncCopy,
  Memset,
  DeviceSync,
  StreamSync,
  EventSync,
  EventRecord,
  EventElapsed,
  StreamWait,
  Query,
  Allocate,
  Free,
  HostAllocate,
  HostFree,
  PoolAllocate,
  PoolFree,
  ModuleLoad,
  ModuleUnload,
  ContextSetup,
  GraphBuild,
};

/// Drops version and per-thread-stream suffixes: "cudaMemcpyAsync_ptsz_v7000" is "cudaMemcpyAsync".
std::string_view plain_call_name(std::string_view name);

/// What a call of the CUDA runtime, the CUDA driver or HIP does.
CallKind call_kind(std::string_view name);

/// Of the calls that build a graph, the one after which launches are captured and not run.
inline bool begins_capture(std::string_view name) {
  return name.find("StreamBeginCapture") != std::string_view::npos;
}

constexpr bool queues_work(CallKind kind) {
  return kind >= CallKind::KernelLaunch && kind <= CallKind::Memset;
}
constexpr bool synchronizes(CallKind kind) {
  return kind >= CallKind::DeviceSync && kind <= CallKind::EventSync;
}
constexpr bool uses_event(CallKind kind) {
  return kind == CallKind::EventRecord || kind == CallKind::EventSync ||
         kind == CallKind::StreamWait;
}

/// It returns only once every stream has finished.
constexpr bool waits_for_device(CallKind kind) {
  return kind == CallKind::DeviceSync || kind == CallKind::Free || kind == CallKind::HostFree;
}

constexpr bool manages_memory(CallKind kind) {
  return kind >= CallKind::Allocate && kind <= CallKind::HostFree;
}

}  // namespace gpudiag
