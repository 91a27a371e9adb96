#include "analysis/names.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "trace/demangle.hpp"

namespace gpudiag {
namespace {

constexpr std::size_t kLongestName = 80;

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool same_letter(char any_case, char lower) {
  return std::tolower(static_cast<unsigned char>(any_case)) == lower;
}

bool starts_with_word(std::string_view text, std::string_view word) {
  return text.size() >= word.size() &&
         std::ranges::equal(text.substr(0, word.size()), word, same_letter) &&
         (text.size() == word.size() || !is_word_letter(text[word.size()]));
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
    if (!wrapper && (mentions(word, {"functor", "_kernel", "cutlass_"}) || word.ends_with("Ops"))) {
      return word;
    }
  }
  return {};
}

}  // namespace

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return std::search(text.begin(), text.end(), word.begin(), word.end(), same_letter) !=
           text.end();
  });
}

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

std::string readable_name(const Trace& trace, const OpShape& op) {
  if (op.kind == OpKind::Kernel) return readable_kernel_name(trace.strings[op.name]);
  if (op.kind == OpKind::Graph) return "CUDA graph";
  if (op.kind == OpKind::Memset) return "memset";
  const std::string memory = op.host_memory == HostMemory::Pageable ? " (pageable)" : "";
  if (op.direction == CopyDirection::Upload) return "upload" + memory;
  if (op.direction == CopyDirection::Download) return "download" + memory;
  return op.direction == CopyDirection::Peer ? "copy between GPUs" : "copy";
}

bool uses_xla(const Trace& trace) {
  for (StringId id = 0; id < trace.strings.size(); ++id) {
    if (trace.strings[id].starts_with("XlaModule")) return true;
  }
  return trace.format == Format::Jax;
}

bool is_communication_kernel(std::string_view name) {
  return mentions(name, {"nccl", "rccl", "nvshmem", "cross_device_reduce", "allreduce",
                         "all_reduce", "deep_ep", "msccl"});
}

bool is_communication_range(std::string_view name) {
  return mentions(
      name, {"nccl", "gloo:", "c10d::", "mpi_", "record_param_comms", "all_reduce", "allreduce",
             "all_gather", "allgather", "all_to_all", "alltoall", "reduce_scatter", "barrier"});
}

bool is_loader_range(std::string_view name) {
  return starts_with_word(name, "load") || starts_with_word(name, "loader") ||
         mentions(name, {"dataload", "data_load", "data load", "load_batch", "load_data",
                         "next_batch", "get_batch", "iteratorgetnext"});
}

bool is_setup_range(std::string_view name) { return starts_with_word(name, "setup"); }

bool is_planned_kernel(std::string_view name) {
  return mentions(name, {"cudnn", "_fprop", "_dgrad", "_wgrad", "convolve", "_fft", "nchwtonhwc"});
}

bool is_matrix_product(std::string_view name) {
  return mentions(name, {"gemm", "nvjet", "cutlass"});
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

}  // namespace gpudiag
