#include "capture/nvtx_ranges.hpp"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <algorithm>

#include "capture/real_clock.hpp"
#include "capture/recorder.hpp"
#include "capture/thread_log.hpp"

namespace gpudiag::capture {
namespace {

using Attributes = const nvtxEventAttributes_t*;

constexpr std::size_t kMaxNameBytes = 512;

// A handle for a domain or a registered string is its string id, which leaves nothing to free.
template <class Handle>
Handle handle_of(StringId id) {
  return reinterpret_cast<Handle>(std::uintptr_t{id} + 1);  // NOLINT(performance-no-int-to-ptr)
}

StringId name_of(const char* text) {
  if (text == nullptr) return 0;
  return recorder.strings.intern(std::string_view(text).substr(0, kMaxNameBytes));
}

StringId name_of(const wchar_t* text) {
  std::array<char, kMaxNameBytes + 1> narrow{};
  for (std::size_t i = 0; text != nullptr && i < kMaxNameBytes && text[i] != 0; ++i) {
    narrow[i] = text[i] > 0 && text[i] < 0x80 ? static_cast<char>(text[i]) : '?';
  }
  return name_of(narrow.data());
}

StringId name_of(Attributes event) {
  if (event == nullptr) return 0;
  if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) return name_of(event->message.ascii);
  if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE) return name_of(event->message.unicode);
  const auto id = reinterpret_cast<std::uintptr_t>(event->message.registered) - 1;
  const bool registered = event->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
  return registered && id <= recorder.strings.count() ? static_cast<StringId>(id) : 0;
}

/// Runs `record` with this thread's log, unless nothing may be recorded here.
template <class Result, class Record>
Result with_log(Result otherwise, Record record) noexcept {
  const InsideTracer inside;
  ThreadLog* log = recorder.active && !inside.nested() ? this_thread_log() : nullptr;
  return log != nullptr ? record(*log) : otherwise;
}

void record(ThreadLog& log, const OpenRange& range) {
  const Nanos end = now();
  if (range.name != 0 && recorder.records_at(range.start) && recorder.records_at(end)) {
    log.push(Range{.start = range.start, .end = end, .thread = log.state.id, .name = range.name});
  }
}

template <class Name>
int push_in(nvtxDomainHandle_t domain, Name name) {
  return with_log(NVTX_NO_PUSH_POP_TRACKING, [&](ThreadLog& log) {
    auto& ranges = log.state.open_ranges;
    std::size_t& depth = log.state.range_depth;
    // Ranges this deep are ones that never get closed, which must not keep out the later ones.
    if (depth == ranges.size()) {
      const std::size_t outer_kept = ranges.size() / 8;
      std::shift_left(ranges.begin() + outer_kept, ranges.end(), 1);
      --depth;
    }
    ranges[depth] = {now(), domain, name_of(name)};
    return static_cast<int>(depth++);
  });
}

int pop_in(nvtxDomainHandle_t domain) {
  return with_log(NVTX_NO_PUSH_POP_TRACKING, [&](ThreadLog& log) {
    auto& ranges = log.state.open_ranges;
    std::size_t& depth = log.state.range_depth;

    // Each domain has a stack of its own, so the range to close need not be the last.
    for (std::size_t i = depth; i-- > 0;) {
      if (ranges[i].domain != domain) continue;
      record(log, ranges[i]);
      std::shift_left(ranges.begin() + i, ranges.begin() + depth, 1);
      return static_cast<int>(--depth);
    }
    return -1;
  });
}

/// A range that any thread may end. Old ones that never end are overwritten.
struct StartedRange {
  std::atomic<nvtxRangeId_t> id = 0;
  OpenRange range;
};
constinit std::array<StartedRange, 4096> started_ranges;
constinit std::atomic<nvtxRangeId_t> last_range_id = 0;

template <class Name>
nvtxRangeId_t start_in(nvtxDomainHandle_t domain, Name name) {
  return with_log(nvtxRangeId_t{0}, [&](ThreadLog&) {
    const nvtxRangeId_t id = ++last_range_id;
    StartedRange& slot = started_ranges[id % started_ranges.size()];
    slot.range = {now(), domain, name_of(name)};
    return slot.id = id;
  });
}

void end_in(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) {
  with_log(0, [&](ThreadLog& log) {
    StartedRange& slot = started_ranges[id % started_ranges.size()];
    if (id != 0 && slot.id.compare_exchange_strong(id, 0)) record(log, slot.range);
    return 0;
  });
}

template <class Name>
int push(Name name) {
  return push_in(nullptr, name);
}
int pop() { return pop_in(nullptr); }
template <class Name>
nvtxRangeId_t start(Name name) {
  return start_in(nullptr, name);
}
void end(nvtxRangeId_t id) { end_in(nullptr, id); }

template <class Name>
nvtxDomainHandle_t create_domain(Name name) {
  return handle_of<nvtxDomainHandle_t>(
      with_log(StringId{0}, [&](ThreadLog&) { return name_of(name); }));
}

template <class Name>
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, Name name) {
  return reinterpret_cast<nvtxStringHandle_t>(create_domain(name));
}

// A name inside a payload would need the payload's schema, so a range opened this way has none.
int push_with_payload(nvtxDomainHandle_t domain, const void* /*payload*/, std::size_t /*count*/) {
  return push_in(domain, Attributes());
}

int pop_with_payload(nvtxDomainHandle_t domain, const void* /*payload*/, std::size_t /*count*/) {
  return pop_in(domain);
}

void end_with_payload(nvtxDomainHandle_t domain, nvtxRangeId_t id, const void* /*payload*/,
                      std::size_t /*count*/) {
  end_in(domain, id);
}

class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &table_, &size_) == 0) size_ = 0;
  }

  template <class Function>
  void set(unsigned index, Function* function) const {
    if (index < size_ && table_[index] != nullptr) {
      *table_[index] = reinterpret_cast<NvtxFunctionPointer>(function);
    }
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned size_ = 0;
};

}  // namespace

bool attach_to_nvtx(const void* (*get_export_table)(unsigned)) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return false;

  const FunctionTable core(*callbacks, NVTX_CB_MODULE_CORE);
  core.set(NVTX_CBID_CORE_RangePushEx, push<Attributes>);
  core.set(NVTX_CBID_CORE_RangePushA, push<const char*>);
  core.set(NVTX_CBID_CORE_RangePushW, push<const wchar_t*>);
  core.set(NVTX_CBID_CORE_RangePop, pop);
  core.set(NVTX_CBID_CORE_RangeStartEx, start<Attributes>);
  core.set(NVTX_CBID_CORE_RangeStartA, start<const char*>);
  core.set(NVTX_CBID_CORE_RangeStartW, start<const wchar_t*>);
  core.set(NVTX_CBID_CORE_RangeEnd, end);

  const FunctionTable domains(*callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push_in<Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop_in);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, start_in<Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end_in);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, create_domain<const char*>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, create_domain<const wchar_t*>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<const char*>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<const wchar_t*>);
  return true;
}

void attach_to_nvtx_extension(const NvtxExtension& extension) {
  // From nvToolsExtPayload.h.
  constexpr std::uint16_t kPayloadModule = 2;
  constexpr std::size_t kPush = 3;
  constexpr std::size_t kPop = 4;
  constexpr std::size_t kEnd = 6;
  if (extension.module != kPayloadModule || extension.segment_count == 0) return;
  const NvtxExtension::Segment& segment = extension.segments[0];
  if (segment.function_count <= kEnd) return;
  segment.functions[kPush] = reinterpret_cast<std::intptr_t>(push_with_payload);
  segment.functions[kPop] = reinterpret_cast<std::intptr_t>(pop_with_payload);
  segment.functions[kEnd] = reinterpret_cast<std::intptr_t>(end_with_payload);
}

}  // namespace gpudiag::capture
