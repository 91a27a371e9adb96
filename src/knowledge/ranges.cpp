#include "knowledge/ranges.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "knowledge/name.hpp"

namespace gpudiag {
namespace {

using knowledge::is_word_letter;
using knowledge::Name;

constexpr auto kIterationNames = std::to_array<std::string_view>(
    {"profilerstep", "iteration", "trainstep", "trainingstep", "step", "iter", "batch"});
constexpr std::size_t kConventionalNames = 2;

/// A framework spells its own ranges one way, so here the case matters.
bool starts_with_exactly(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

}  // namespace

RangeTraits classify_range(std::string_view name) {
  const Name range(name);
  return {
      // Inductor also names a range after each of its kernels.
      .communication =
          !range.starts_with({"triton_"}) &&
          (range.mentions({"nccl", "gloo:", "c10d::", "record_param_comms", "barrier"}) ||
           range.has_word_starting({"mpi_", "all_reduce", "allreduce", "all_gather", "allgather",
                                    "all_to_all", "alltoall", "reduce_scatter"})),
      .loading = range.has_first_word({"load", "loader"}) ||
                 range.mentions({"dataload", "data_load", "data load", "load_batch", "load_data",
                                 "next_batch", "get_batch", "iteratorgetnext"}),
      .setup = range.has_first_word({"setup"}),
      .compilation = range.mentions({"backend_compile", "xlacompile", "_compile.compile_inner"}),
      .optimizer = range.starts_with({"optimizer.step", "optimizer_step"}),
  };
}

std::optional<IterationName> iteration_name(std::string_view name) {
  const std::string letters = knowledge::lower_case_letters(name.substr(0, name.find('=')));
  const std::size_t rank = std::ranges::find(kIterationNames, letters) - kIterationNames.begin();
  if (rank == kIterationNames.size()) return std::nullopt;
  return IterationName{rank, rank < kConventionalNames};
}

std::optional<std::uint64_t> step_number(std::string_view name) {
  constexpr std::string_view kPrefix = "ProfilerStep#";
  if (!name.starts_with(kPrefix)) return std::nullopt;
  std::uint64_t number = 0;
  const auto result =
      std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), number);
  return result.ec == std::errc() ? std::optional(number) : std::nullopt;
}

std::optional<double> declared_number(std::string_view name, std::string_view key) {
  for (auto at = name.find(key); at != std::string_view::npos; at = name.find(key, at + 1)) {
    const std::string_view rest = name.substr(at + key.size());
    if ((at > 0 && is_word_letter(name[at - 1])) || !rest.starts_with('=')) continue;
    std::uint64_t value = 0;
    std::from_chars(rest.data() + 1, rest.data() + rest.size(), value);
    if (value > 0) return static_cast<double>(value);
  }
  return std::nullopt;
}

bool is_pytorch_annotation(std::string_view name) {
  return starts_with_exactly(
      name, {"ProfilerStep", "enumerate(DataLoader)", "enumerate(DataPipe)", "Optimizer.",
             "DistributedDataParallel.", "DataParallel.", "FullyShardedDataParallel.",
             "FSDP::", "nccl:", "gloo:", "## "});
}

JaxSpan classify_jax_span(std::string_view name) {
  if (name.starts_with("ProfilerStep#")) return JaxSpan::Step;
  if (starts_with_exactly(name, {"PjitFunction(", "JaxCompiledFunction(", "PmapFunction(",
                                 "np.asarray(jax.Array)"})) {
    return JaxSpan::Dispatch;
  }
  if (name.starts_with("backend_compile")) return JaxSpan::Compilation;
  // Any name with "::" is taken for one of XLA's C++ functions.
  const bool internal =
      name.find("::") != std::string_view::npos ||
      starts_with_exactly(name, {"PJRT_", "PjRt", "DevicePut", "BatchedCopyToDevice", "batched_",
                                 "shard_args", "Wait for ", "<UNKNOWN>"});
  return internal ? JaxSpan::Internal : JaxSpan::Unknown;
}

}  // namespace gpudiag
