#pragma once

// The library is its own NVTX tool. Unlike CUPTI's, it sees ranges that open before CUDA starts.

#include <cstddef>
#include <cstdint>

namespace gpudiag::capture {

/// Fills the function tables of one copy of NVTX in the target. False if it has none to fill.
bool attach_to_nvtx(const void* (*get_export_table)(unsigned));

/// What an NVTX extension hands to a tool. Older toolkits have no header for it.
struct NvtxExtension {
  struct Segment {
    std::size_t id;
    std::size_t function_count;
    std::intptr_t* functions;
  };
  std::uint16_t nvtx_version;
  std::uint16_t size;
  std::uint16_t module;
  std::uint16_t compatibility;
  std::size_t segment_count;
  const Segment* segments;
};

/// Follows the ranges that are opened or closed with a payload, as NCCL closes its own.
void attach_to_nvtx_extension(const NvtxExtension& extension);

}  // namespace gpudiag::capture
