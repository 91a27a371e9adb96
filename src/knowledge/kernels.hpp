#pragma once

// What a kernel's name, mangled or not, gives away.

#include <string>
#include <string_view>

namespace gpudiag {

struct KernelTraits {
  /// It exchanges data with other GPUs, so its time includes waiting for them.
  bool communication = false;
  bool matrix_product = false;
  /// A matrix product that runs on the ordinary cores.
  bool without_tensor_cores = false;
  bool double_precision = false;
  /// Its library makes a plan for each new shape, as cuDNN and cuFFT do.
  bool planned = false;
  bool attention = false;  ///< A fused kernel, whose work grows with the cache that it reads.
  /// It only converts between NCHW and NHWC.
  bool layout_conversion = false;
  /// PyTorch's fallback for operands that are not all dense in one order. Broadcasts use it too.
  bool general_elementwise = false;
};

/// This demangles the name, so ask through a NameCache where records repeat it.
KernelTraits classify_kernel(std::string_view name);

/// The `communication` trait alone.
bool is_communication_kernel(std::string_view name);

/// Short enough for a table: "vectorized_elementwise_kernel [MulFunctor]".
std::string readable_kernel_name(std::string_view name);

}  // namespace gpudiag
