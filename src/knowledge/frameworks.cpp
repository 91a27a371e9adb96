#include "knowledge/frameworks.hpp"

#include <algorithm>
#include <array>

#include "knowledge/name.hpp"

namespace gpudiag {
namespace {

using knowledge::Name;

/// "triton_poi_fused_add_0"
bool is_inductor_kernel(std::string_view kernel) {
  return kernel.starts_with("triton_") && Name(kernel).mentions({"_fused"});
}

/// "loop_add_fusion_2", "fusion_17", "wrapped_transpose"
bool is_xla_kernel(std::string_view kernel) {
  if (kernel.find_first_of(":(< ") != std::string_view::npos) return false;
  const std::string_view stem = kernel.substr(0, kernel.find_last_not_of("0123456789_.") + 1);
  const bool emitted = stem.starts_with("loop_") || stem.starts_with("input_");
  return (emitted && stem.ends_with("_fusion")) || stem == "fusion" ||
         stem.starts_with("gemm_fusion") || stem.starts_with("wrapped_");
}

/// In the order of Framework.
const std::vector<FrameworkProfile>& profiles() {
  static const std::vector<FrameworkProfile> all{
      // These packages launch kernels that the user wrote, in CUDA's own terms.
      {.framework = Framework::Cuda,
       .paths = {"-packages/numba/", "-packages/numba_cuda/", "-packages/pycuda/"},
       .host_profilers = "perf, say"},
      {.framework = Framework::Pytorch,
       .trace_format = Format::Pytorch,
       .kernel_marks = {"at::native", "2at6native"},
       .generated = is_inductor_kernel,
       .paths = {"-packages/torch/", "-packages/triton/"}},
      {.framework = Framework::Jax,
       .trace_format = Format::Jax,
       .generated = is_xla_kernel,
       .paths = {"-packages/jax/", "-packages/jaxlib/", "-packages/jax_plugins/"},
       .launch_range = "XlaModule",
       .hands_over_readbacks = true},
      {.framework = Framework::Cupy,
       .kernel_marks = {"cupy_"},
       .paths = {"-packages/cupy/", "-packages/cupyx/", "-packages/cupy_backends/"}},
  };
  return all;
}

template <class Test>
std::optional<Framework> first_profile(Test test) {
  const auto found = std::ranges::find_if(profiles(), test);
  return found == profiles().end() ? std::nullopt : std::optional(found->framework);
}

bool holds_any(std::string_view text, const std::vector<std::string_view>& parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

bool generated_by(const FrameworkProfile& profile, std::string_view kernel) {
  return profile.generated != nullptr && profile.generated(kernel);
}

}  // namespace

const FrameworkProfile& profile_of(Framework framework) {
  return profiles()[static_cast<std::size_t>(framework)];
}

std::optional<Framework> framework_of_kernel(std::string_view name) {
  return first_profile([&](const FrameworkProfile& profile) {
    return holds_any(name, profile.kernel_marks) || generated_by(profile, name);
  });
}

std::optional<Framework> framework_of_file(std::string_view path) {
  return first_profile(
      [&](const FrameworkProfile& profile) { return holds_any(path, profile.paths); });
}

std::optional<Framework> framework_of_range(std::string_view name) {
  return first_profile([&](const FrameworkProfile& profile) {
    return !profile.launch_range.empty() && name.starts_with(profile.launch_range);
  });
}

std::optional<Framework> framework_of_format(Format format) {
  return first_profile(
      [&](const FrameworkProfile& profile) { return profile.trace_format == format; });
}

bool is_generated_kernel(std::string_view name) {
  return std::ranges::any_of(profiles(),
                             [&](const auto& each) { return generated_by(each, name); });
}

bool uses_xla(const Trace& trace) {
  const std::string_view range = profile_of(Framework::Jax).launch_range;
  for (StringId id = 0; id < trace.strings.size(); ++id) {
    if (trace.strings[id].starts_with(range)) return true;
  }
  return trace.format == Format::Jax;
}

std::string_view Advice::for_framework(Framework framework) const {
  const std::string_view own =
      std::array{cuda, pytorch, jax, cupy}[static_cast<std::size_t>(framework)];
  return own.empty() ? cuda : own;
}

}  // namespace gpudiag
