#include "capture/driver_library.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <string>

#include "capture/recorder.hpp"

namespace gpudiag::capture {
namespace {

template <class Function, class... Arguments>
bool call(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  auto* function = driver != nullptr ? reinterpret_cast<Function*>(dlsym(driver, name)) : nullptr;
  return function != nullptr && function(arguments...) == CUDA_SUCCESS;
}

std::string spell(const CUuuid& uuid) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "GPU-";
  for (int i = 0; i < 16; ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<unsigned char>(uuid.bytes[i]);
    text += {kDigits[byte >> 4], kDigits[byte & 15]};
  }
  return text;
}

Device query_device(int ordinal) {
  CUdevice handle = 0;
  call<decltype(cuDeviceGet)>("cuDeviceGet", &handle, ordinal);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    call<decltype(cuDeviceGetAttribute)>("cuDeviceGetAttribute", &value, which, handle);
    return static_cast<std::uint32_t>(value);
  };
  std::array<char, 256> name{};
  call<decltype(cuDeviceGetName)>("cuDeviceGetName", name.data(), 255, handle);
  CUuuid uuid{};
  call<decltype(cuDeviceGetUuid)>("cuDeviceGetUuid", &uuid, handle);
  std::size_t memory = 0;
  call<decltype(cuDeviceTotalMem)>("cuDeviceTotalMem_v2", &memory, handle);
  const std::uint64_t memory_hz = attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) * 1000ULL;
  const std::uint64_t bus_bytes = attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  return {.id = static_cast<std::uint16_t>(ordinal),
          .name = recorder.strings.intern(name.data()),
          .uuid = recorder.strings.intern(spell(uuid)),
          .compute_major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
          .compute_minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .sm_count = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .max_threads_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .max_sm_clock_mhz = attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000,
          .memory_bytes = memory,
          .memory_bytes_per_second = 2 * memory_hz * bus_bytes,  // Double data rate
          .l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)};
}

}  // namespace

int driver_version() {
  int version = 0;
  call<decltype(cuDriverGetVersion)>("cuDriverGetVersion", &version);
  return version;
}

std::string describe_error(std::uint32_t code) {
  const char* name = nullptr;
  const char* words = nullptr;
  const auto error = static_cast<CUresult>(code);
  const bool known = call<decltype(cuGetErrorName)>("cuGetErrorName", error, &name) &&
                     call<decltype(cuGetErrorString)>("cuGetErrorString", error, &words);
  return known ? std::string(name) + ": " + words : "";
}

std::vector<Device> query_devices() {
  int count = 0;
  if (!call<decltype(cuDeviceGetCount)>("cuDeviceGetCount", &count)) return {};
  std::vector<Device> devices;
  devices.reserve(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) devices.push_back(query_device(ordinal));
  return devices;
}

}  // namespace gpudiag::capture
