#include "knowledge/kernels.hpp"

#include <algorithm>

#include "knowledge/frameworks.hpp"
#include "knowledge/name.hpp"
#include "trace/demangle.hpp"

namespace gpudiag {
namespace {

using knowledge::is_word_letter;
using knowledge::Name;

constexpr std::size_t kLongestName = 80;

/// A collective in the name proves nothing: a compiler names a local kernel after the operators
/// around it, and "all-reduce" is also said of a warp or a block. So only known libraries and
/// algorithms count, and only in the function's own name.
bool communicates(const std::string& demangled) {
  if (is_generated_kernel(demangled)) return false;
  const std::string function = plain_function_name(demangled);
  const std::string letters = knowledge::lower_case_letters(function);
  return Name(function).has_word_starting(
             {"nccl", "rccl", "msccl", "nvshmem", "rocshmem", "deep_ep", "userbuffers_"}) ||
         Name(letters).mentions({
             "crossdevicereduce",
             "customallreduce",
             "quickreduce",  // vLLM and SGLang
             "oneshotallreduce",
             "twoshotallreduce",
             "multimemall",  // PyTorch and TensorRT-LLM
             "allreduceoneshot",
             "allreducetwoshot",
             "allreducefusionkernel",       // FlashInfer
             "streamexecutorgpuallreduce",  // XLA
             "ringallreduce",
         });
}

/// PyTorch runs most operators through a few generic kernels, whose template arguments name the
/// work.
std::string_view operation_in(std::string_view arguments) {
  while (!arguments.empty()) {
    const auto length = std::ranges::find_if_not(arguments, is_word_letter) - arguments.begin();
    const std::string_view word = arguments.substr(0, length);
    arguments.remove_prefix(std::max<std::size_t>(word.size(), 1));
    const bool wrapper = word.ends_with("naryFunctor") || word.starts_with("gpu_kernel") ||
                         word == "ReduceOp" || word.starts_with("distribution_nullary");
    if (wrapper) continue;
    if (Name(word).mentions({"functor", "_kernel", "cutlass_"}) || word.ends_with("Ops")) {
      return word;
    }
  }
  return {};
}

}  // namespace

KernelTraits classify_kernel(std::string_view name) {
  const std::string demangled = demangle(name);
  const Name kernel(demangled);
  const bool product = kernel.mentions({"gemm", "nvjet", "cutlass"});
  return {
      .communication = communicates(demangled),
      .matrix_product = product,
      .without_tensor_cores = product && kernel.has_word_starting({"sgemm", "simt", "ffma"}),
      // PyTorch's kernels often take a double scalar, so only a leading element type counts.
      .double_precision =
          kernel.has_word_starting({"dgemm", "zgemm", "d884gemm", "f64f64", "float64"}) ||
          kernel.mentions({"<double"}),
      .planned = kernel.mentions(
          {"cudnn", "_fprop", "_dgrad", "_wgrad", "convolve", "_fft", "nchwtonhwc"}),
      .attention =
          kernel.mentions({"attention", "flash_fwd", "fmha", "sdpa", "flashinfer", "_attn"}),
      .layout_conversion = kernel.mentions({"nchwtonhwc", "nhwctonchw"}),
      .general_elementwise = kernel.mentions({"elementwise_kernel"}) &&
                             kernel.mentions({"gpu_kernel_impl"}) &&
                             !kernel.mentions({"vectorized", "unrolled"}),
  };
}

bool is_communication_kernel(std::string_view name) { return communicates(demangle(name)); }

std::string readable_kernel_name(std::string_view name) {
  if (name.empty()) return "unnamed kernel";
  const std::string full = demangle(name);
  std::string plain = plain_function_name(full);
  if (const auto scope = plain.rfind("::"); scope != std::string::npos) plain.erase(0, scope + 2);
  if (const auto arguments = full.find('<'); arguments != std::string::npos) {
    const std::string_view operation = operation_in(std::string_view(full).substr(arguments));
    if (!operation.empty() && operation != plain) plain += " [" + std::string(operation) + "]";
  }
  return plain.size() > kLongestName ? plain.substr(0, kLongestName - 3) + "..." : plain;
}

}  // namespace gpudiag
