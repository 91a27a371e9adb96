#include "knowledge/idioms.hpp"

#include "knowledge/kernels.hpp"
#include "knowledge/library_calls.hpp"
#include "knowledge/stack_search.hpp"

namespace gpudiag {

using knowledge::any_frame;
using knowledge::in_library;
using knowledge::Name;

TorchKernel classify_torch_kernel(std::string_view name) {
  const Name kernel(name);
  if (kernel.mentions({"multi_tensor_apply"})) return TorchKernel::MultiTensor;
  if (kernel.mentions({"catarraybatchedcopy"})) return TorchKernel::Concatenation;
  if (kernel.mentions({"softmax"}) || classify_kernel(name).attention)
    return TorchKernel::Attention;
  if (kernel.mentions({"elementwise_kernel", "reduce_kernel"})) return TorchKernel::PerTensor;
  return TorchKernel::Other;
}

bool uses_thrust(std::string_view line) { return Name(line).mentions({"thrust::"}); }

bool counts_mask(std::string_view kernel) { return Name(kernel).mentions({"nonzeroop"}); }

bool lists_mask(std::string_view kernel) {
  return Name(kernel).mentions({"devicecompactinit", "deviceselectsweep", "write_indices"});
}

bool is_in_text_generation(const Trace& trace, StackId stack) {
  return any_frame(trace, stack, [&](const Frame& frame) {
    return trace.strings[frame.file].ends_with("transformers/generation/utils.py");
  });
}

bool is_in_static_cache(const Trace& trace, StackId stack) {
  return any_frame(trace, stack, [&](const Frame& frame) {
    return trace.strings[frame.file].ends_with("transformers/cache_utils.py") &&
           name_of(trace, frame).starts_with("Static");
  });
}

bool is_xla_loop(std::string_view range) {
  return range.starts_with("while.") ||
         (range.starts_with("Thunk:") && Name(range).mentions({"/while", "hlo_op=while"}));
}

bool is_in_numba_launch(const Trace& trace, StackId stack) {
  return in_library(trace, stack,
                    {"numba/cuda/dispatcher", "numba/cuda/args", "numba/cuda/vectorizers",
                     "numba/cuda/deviceufunc", "numba/np/ufunc/deviceufunc"});
}

bool is_in_triton_launch(const Trace& trace, StackId stack) {
  return in_library(trace, stack, {"triton/runtime/", "triton/backends/"});
}

std::optional<CudaBinding> binding_of(const Trace& trace, StackId stack) {
  if (in_library(trace, stack, {"/numba/"})) return CudaBinding{"numba.cuda.pinned_array"};
  if (in_library(trace, stack, {"/pycuda/"})) return CudaBinding{"pycuda.driver.pagelocked_empty"};
  return std::nullopt;
}

}  // namespace gpudiag
