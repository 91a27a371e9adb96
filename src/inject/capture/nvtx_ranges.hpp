#pragma once

// The library is its own NVTX tool. Unlike CUPTI's, it sees ranges that open before CUDA starts.

namespace gpudiag::capture {

/// Fills the function tables of one copy of NVTX in the target. False if it has none to fill.
bool attach_to_nvtx(const void* (*get_export_table)(unsigned));

}  // namespace gpudiag::capture
