#include "trace/call_kind.hpp"

#include <array>
#include <utility>

namespace gpudiag {
namespace {

using Prefix = std::pair<std::string_view, CallKind>;

// Matched in order against the name without its "cuda", "cu" or "hip".
constexpr auto kPrefixes = std::to_array<Prefix>({
    {"LaunchKernel", CallKind::KernelLaunch},
    {"LaunchCooperativeKernel", CallKind::KernelLaunch},
    {"ModuleLaunchKernel", CallKind::KernelLaunch},
    {"ExtModuleLaunchKernel", CallKind::KernelLaunch},
    {"ExtLaunchKernel", CallKind::KernelLaunch},
    {"GraphLaunch", CallKind::GraphLaunch},
    {"Memset", CallKind::Memset},
    {"DeviceSynchronize", CallKind::DeviceSync},
    {"ThreadSynchronize", CallKind::DeviceSync},
    {"CtxSynchronize", CallKind::DeviceSync},
    {"StreamSynchronize", CallKind::StreamSync},
    {"EventSynchronize", CallKind::EventSync},
    {"EventRecord", CallKind::EventRecord},
    {"EventElapsedTime", CallKind::EventElapsed},
    {"StreamWaitEvent", CallKind::StreamWait},
    {"StreamQuery", CallKind::Query},
    {"EventQuery", CallKind::Query},
    {"MallocAsync", CallKind::PoolAllocate},
    {"MallocFromPoolAsync", CallKind::PoolAllocate},
    {"MemAllocAsync", CallKind::PoolAllocate},
    {"MemAllocFromPoolAsync", CallKind::PoolAllocate},
    {"FreeAsync", CallKind::PoolFree},
    {"MemFreeAsync", CallKind::PoolFree},
    {"MallocHost", CallKind::HostAllocate},
    {"HostAlloc", CallKind::HostAllocate},
    {"HostMalloc", CallKind::HostAllocate},
    {"HostRegister", CallKind::HostAllocate},
    {"MemAllocHost", CallKind::HostAllocate},
    {"MemHostAlloc", CallKind::HostAllocate},
    {"MemHostRegister", CallKind::HostAllocate},
    {"FreeHost", CallKind::HostFree},
    {"HostFree", CallKind::HostFree},
    {"HostUnregister", CallKind::HostFree},
    {"MemFreeHost", CallKind::HostFree},
    {"MemHostUnregister", CallKind::HostFree},
    {"Malloc", CallKind::Allocate},
    {"MemAlloc", CallKind::Allocate},
    {"MemCreate", CallKind::Allocate},
    {"MemMap", CallKind::Allocate},
    {"MemSetAccess", CallKind::Allocate},
    {"Free", CallKind::Free},
    {"MemFree", CallKind::Free},
    {"MemUnmap", CallKind::Free},
    {"MemRelease", CallKind::Free},
    {"ModuleLoad", CallKind::ModuleLoad},
    {"LibraryLoad", CallKind::ModuleLoad},
    {"LinkComplete", CallKind::ModuleLoad},
    {"LinkAdd", CallKind::ModuleLoad},
    {"ModuleUnload", CallKind::ModuleUnload},
    {"LibraryUnload", CallKind::ModuleUnload},
    {"DevicePrimaryCtxRetain", CallKind::ContextSetup},
    {"CtxCreate", CallKind::ContextSetup},
    {"Init", CallKind::ContextSetup},
    {"StreamBeginCapture", CallKind::GraphBuild},
    {"StreamEndCapture", CallKind::GraphBuild},
    {"GraphInstantiate", CallKind::GraphBuild},
});

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

std::string_view plain_call_name(std::string_view name) {
  for (auto cut = name.rfind('_'); cut != std::string_view::npos; cut = name.rfind('_')) {
    const std::string_view suffix = name.substr(cut + 1);
    const bool version = suffix.size() > 1 && suffix[0] == 'v' &&
                         suffix.find_first_not_of("0123456789", 1) == std::string_view::npos;
    if (!version && suffix != "ptsz" && suffix != "ptds") break;
    name = name.substr(0, cut);
  }
  return name;
}

CallKind call_kind(std::string_view name) {
  name = plain_call_name(name);
  if (!remove_prefix(name, "__cuda") && !remove_prefix(name, "cuda") &&
      !remove_prefix(name, "cu") && !remove_prefix(name, "hip")) {
    return CallKind::Other;
  }
  if (name == "Launch") return CallKind::KernelLaunch;
  if (name.starts_with("Memcpy")) {
    return name.ends_with("Async") ? CallKind::AsyncCopy : CallKind::Copy;
  }
  for (const auto& [prefix, kind] : kPrefixes) {
    if (name.starts_with(prefix)) return kind;
  }
  return CallKind::Other;
}

}  // namespace gpudiag
