// A libcuda.so.1 with two cards and no GPU.

#include "driver.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <mutex>

FakeDriver fake_driver;

void fake_start_cuda() {
  static std::once_flag once;
  std::call_once(once, [] {
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    void* tool = path != nullptr ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : nullptr;
    if (tool != nullptr) reinterpret_cast<int (*)()>(dlsym(tool, "InitializeInjection"))();
  });
}

void fake_call(FakeCall call) {
  fake_start_cuda();
  // The real driver reads the clock all the time, and none of that is the program's timer.
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  if (fake_driver.tool != nullptr) fake_driver.tool(call);
}

void fake_launch() { fake_call(kFakeLaunch); }

CUresult cuDriverGetVersion(int* version) {
  *version = fake_setting("FAKE_DRIVER_VERSION", CUDA_VERSION);
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = "CUDA_ERROR_LAUNCH_FAILED";
  return error == CUDA_ERROR_LAUNCH_FAILED ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult /*error*/, const char** words) {
  *words = "unspecified launch failure";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = 2;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  std::snprintf(name, size, "Fake card %d", device);
  return CUDA_SUCCESS;
}

// CUDA 13 renames it, and the driver keeps both names.
#undef cuDeviceGetUuid
extern "C" CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  std::memset(uuid->bytes, 0xA0 + device, sizeof uuid->bytes);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  *value = 0;
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    *value = fake_setting("FAKE_CARD_MAJOR");
  if (which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *value = 132;
  if (which == CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *value = 3'000'000;
  if (which == CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) *value = 4096;
  return CUDA_SUCCESS;
}
