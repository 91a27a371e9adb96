#pragma once

// What the names of kernels and ranges give away.

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/timeline/descriptions.hpp"
#include "trace/trace.hpp"

namespace gpudiag {

/// Whether `text` holds one of the lower-case `words`, in any case.
bool mentions(std::string_view text, std::initializer_list<std::string_view> words);

/// Short enough for a table: "vectorized_elementwise_kernel [MulFunctor]".
std::string readable_kernel_name(std::string_view name);

/// The same for a kernel, and otherwise what the work is: "upload (pageable)".
std::string readable_name(const Trace& trace, const OpShape& op);

/// Whether the work comes from XLA, which is JAX's compiler and runtime.
bool uses_xla(const Trace& trace);

bool is_communication_kernel(std::string_view name);
bool is_communication_range(std::string_view name);
bool is_loader_range(std::string_view name);
bool is_setup_range(std::string_view name);

/// A kernel of a library that makes a plan for each new shape, such as cuDNN or cuFFT.
bool is_planned_kernel(std::string_view name);
bool is_matrix_product(std::string_view name);

/// The N of a word KEY=N in a range's name.
std::optional<double> declared_number(std::string_view name, std::string_view key);

}  // namespace gpudiag
