#pragma once

// What the name of an annotation or an operator gives away.

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpudiag {

struct RangeTraits {
  bool communication = false;
  bool loading = false;  ///< Of a batch.
  bool setup = false;    ///< The program itself calls it so.
  bool compilation = false;
  bool optimizer = false;  ///< Its update, once in each step.
};

RangeTraits classify_range(std::string_view name);

/// A name that programs give to one pass through their loop.
struct IterationName {
  std::size_t rank = 0;  ///< Where a trace has several such names, the lowest is the likeliest.
  /// It means an iteration by convention. A name such as "step" may also mean something else.
  bool conventional = false;

  auto operator<=>(const IterationName&) const = default;
};

std::optional<IterationName> iteration_name(std::string_view name);

/// The N of "ProfilerStep#N", which counts the job's steps from its very first.
std::optional<std::uint64_t> step_number(std::string_view name);

/// The N of a word KEY=N in a range's name.
std::optional<double> declared_number(std::string_view name, std::string_view key);

/// Whether a range that PyTorch files among its operators is really an annotation.
bool is_pytorch_annotation(std::string_view name);

/// What a host span of JAX's profiler is.
enum class JaxSpan : std::uint8_t {
  Step,
  Dispatch,  ///< Python enters JAX's runtime, to run a computation or to wait for a result.
  Compilation,
  Internal,
  Unknown,
};

JaxSpan classify_jax_span(std::string_view name);

}  // namespace gpudiag
