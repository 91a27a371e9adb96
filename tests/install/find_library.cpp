// find_library NAME VERSION SYMBOL prints the file in which the scenarios would find that symbol,
// under a driver of the version in DRIVER_VERSION and a card of the capability in CARD (90).

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "probes/harness/failure.hpp"
#include "probes/harness/shared_library.hpp"

cudaError_t cudaDriverGetVersion(int* version) {
  const char* text = std::getenv("DRIVER_VERSION");
  *version = text != nullptr ? std::stoi(text) : 0;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  const char* text = std::getenv("CARD");
  const int capability = text != nullptr ? std::stoi(text) : 90;
  *value = attribute == cudaDevAttrComputeCapabilityMajor ? capability / 10 : capability % 10;
  return cudaSuccess;
}

int main(int argc, char** argv) {
  using namespace gpudiag::probes;
  if (argc != 4) return EXIT_FAILURE;
  try {
    const SharedLibrary library(argv[1], std::stoi(argv[2]));
    Dl_info found{};
    dladdr(reinterpret_cast<void*>(library.function<void()>(argv[3])), &found);
    std::puts(found.dli_fname);
    return EXIT_SUCCESS;
  } catch (const Failure& failure) {
    std::puts(failure.what());
    return static_cast<int>(failure.status());
  }
}
