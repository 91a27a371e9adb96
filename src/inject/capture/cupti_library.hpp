#pragma once

#include <cupti.h>

#include <cstdint>
#include <string>

namespace gpudiag::capture {

/// The CUPTI functions in use, found at run time.
struct Cupti {
  static constexpr std::uint32_t kOfCuda124 = 22;
  static constexpr std::uint32_t kOfCuda13 = 130'000;  ///< From here on, versions follow CUDA's.

  std::uint32_t version = 0;
  decltype(&cuptiGetTimestamp) get_timestamp = nullptr;
  decltype(&cuptiGetResultString) get_result_string = nullptr;
  decltype(&cuptiSubscribe) subscribe = nullptr;
  decltype(&cuptiEnableCallback) enable_callback = nullptr;
  decltype(&cuptiEnableAllDomains) enable_all_domains = nullptr;
  decltype(&cuptiGetCallbackName) get_callback_name = nullptr;
  decltype(&cuptiGetStreamIdEx) get_stream_id = nullptr;
  decltype(&cuptiSetThreadIdType) set_thread_id_type = nullptr;
  decltype(&cuptiActivityRegisterTimestampCallback) register_clock = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) register_buffers = nullptr;
  decltype(&cuptiActivityEnable) enable_activity = nullptr;
  decltype(&cuptiActivityDisable) disable_activity = nullptr;
  decltype(&cuptiActivityFlushAll) flush = nullptr;
  decltype(&cuptiActivityFlushPeriod) flush_period = nullptr;  ///< May be null.
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records = nullptr;

  std::string describe(CUptiResult result) const;
};

extern constinit Cupti cupti;

/// Fills `cupti` from the copy that the process has loaded, or else from the one it is most likely
/// to load later. Returns why that failed, or nothing.
std::string load_cupti();

/// The next step for a machine on which no CUPTI was found, or the one found does not work.
std::string advice_on_cupti();

/// Passes the target's own cuptiSubscribe on to the copy of CUPTI that it has loaded.
CUptiResult subscribe_for_target(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                                 void* data) noexcept;

}  // namespace gpudiag::capture
