#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "trace/trace.hpp"

namespace gpudiag {

/// To add one, also give it a profile in frameworks.cpp and a wording in Advice.
enum class Framework : std::uint8_t { Cuda, Pytorch, Jax, Cupy };

struct FrameworkProfile {
  Framework framework = Framework::Cuda;

  // How it is recognised.
  std::optional<Format> trace_format;          ///< That its own profiler writes.
  std::vector<std::string_view> kernel_marks;  ///< Parts of its kernels' names.
  /// Whether its compiler named a kernel, after the operators that went into it.
  bool (*generated)(std::string_view kernel) = nullptr;
  std::vector<std::string_view> paths;  ///< Parts of its files' paths.
  std::string_view launch_range;        ///< The start of the range around its launches, if any.

  // What rules need to know of it.
  std::string_view host_profilers = "py-spy or cProfile";  ///< Completes "Profile it with ...".
  /// A read-back is handed from thread to thread, which takes longer than its CUDA calls.
  bool hands_over_readbacks = false;
};

const FrameworkProfile& profile_of(Framework framework);

/// Each is nothing where the name is no framework's own, as with a kernel of cuBLAS.
std::optional<Framework> framework_of_kernel(std::string_view name);
std::optional<Framework> framework_of_file(std::string_view path);
std::optional<Framework> framework_of_range(std::string_view name);
std::optional<Framework> framework_of_format(Format format);

bool is_generated_kernel(std::string_view name);

/// Whether any of the work comes from XLA, which is JAX's compiler and runtime.
bool uses_xla(const Trace& trace);

/// The same next step in each framework's terms. Where one is empty, the CUDA wording serves.
struct Advice {
  std::string_view cuda;
  std::string_view pytorch;
  std::string_view jax;
  std::string_view cupy;

  std::string_view for_framework(Framework framework) const;
};

}  // namespace gpudiag
