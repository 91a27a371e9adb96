#pragma once

// The signs of ways to use a framework that have a cure of their own.

#include <optional>
#include <string_view>

#include "trace/trace.hpp"

namespace gpudiag {

/// What one of PyTorch's own kernels is for.
enum class TorchKernel : std::uint8_t {
  Other,
  PerTensor,    ///< It has a torch._foreach counterpart: elementwise work, or a reduction.
  MultiTensor,  ///< It is such a counterpart, or a fused optimizer.
  Concatenation,
  Attention,  ///< Fused, or the softmax of one that is written out.
};

TorchKernel classify_torch_kernel(std::string_view name);

/// Whether a line of source calls Thrust.
bool uses_thrust(std::string_view line);

/// Whether a kernel counts a mask's entries, which PyTorch then reads to size its result.
bool counts_mask(std::string_view kernel);
/// Whether a kernel is one of those that then list the entries' indices.
bool lists_mask(std::string_view kernel);

/// Whether a stack is inside a library's loop over tokens, or inside a cache of fixed size.
bool is_in_text_generation(const Trace& trace, StackId stack);
bool is_in_static_cache(const Trace& trace, StackId stack);

/// Whether a range is XLA running a scan, fori_loop or while_loop, or a part of one.
bool is_xla_loop(std::string_view range);

/// Whether a stack is inside Numba's launch of a kernel or a ufunc, which copies host arrays.
bool is_in_numba_launch(const Trace& trace, StackId stack);

bool is_in_triton_launch(const Trace& trace, StackId stack);

/// A Python package through which the user launches kernels of their own.
struct CudaBinding {
  std::string_view pinned_allocator;
};

std::optional<CudaBinding> binding_of(const Trace& trace, StackId stack);

}  // namespace gpudiag
