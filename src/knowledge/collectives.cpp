#include "knowledge/collectives.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "knowledge/name.hpp"

namespace gpudiag {
namespace {

constexpr std::string_view kTorchCollectives = "torch/distributed/distributed_c10d.py";

// Matched in order against a name's letters, so a word comes before any that is a part of it.
constexpr auto kOperations = std::to_array<std::pair<std::string_view, CollectiveOp>>({
    {"allreduce", CollectiveOp::AllReduce},
    {"allgather", CollectiveOp::AllGather},
    {"reducescatter", CollectiveOp::ReduceScatter},
    {"alltoall", CollectiveOp::AllToAll},
    {"barrier", CollectiveOp::Barrier},
    {"broadcast", CollectiveOp::Broadcast},
    {"bcast", CollectiveOp::Broadcast},
    {"reduce", CollectiveOp::Reduce},
    {"gather", CollectiveOp::GatherOrScatter},
    {"scatter", CollectiveOp::GatherOrScatter},
    {"send", CollectiveOp::PointToPoint},
    {"recv", CollectiveOp::PointToPoint},
});

CollectiveOp named_after(std::string_view prefix, std::string_view name) {
  return name.starts_with(prefix) ? collective_named(name.substr(prefix.size()))
                                  : CollectiveOp::Unknown;
}

}  // namespace

// Only the start counts, which leaves out calls that do not wait, such as MPI_Iallreduce.
CollectiveOp collective_named(std::string_view operation) {
  const std::string letters = knowledge::lower_case_letters(operation);
  for (const auto& [word, op] : kOperations) {
    if (letters.starts_with(word)) return op;
  }
  return CollectiveOp::Unknown;
}

CollectiveOp collective_of_kernel(std::string_view kernel) {
  const std::string letters = knowledge::lower_case_letters(kernel.substr(0, kernel.find('(')));
  const auto has = [&](std::string_view word) { return letters.find(word) != std::string::npos; };
  if (has("crossdevicereduce") || has("quickreduce")) return CollectiveOp::AllReduce;
  for (const auto& [word, op] : kOperations) {
    if (has(word)) return op;
  }
  return CollectiveOp::Unknown;
}

CollectiveOp collective_launched_in(std::string_view range) { return named_after("nccl", range); }

CollectiveOp collective_run_in(std::string_view range) {
  return named_after(range.starts_with("MPI_") ? "MPI_" : "gloo:", range);
}

CollectiveOp collective_of_stack(const Trace& trace, StackId stack) {
  for (; stack != 0 && !trace.frames[stack].user_code; stack = trace.frames[stack].caller) {
    const Frame& frame = trace.frames[stack];
    if (!trace.strings[frame.file].ends_with(kTorchCollectives)) continue;
    const CollectiveOp op = collective_named(trace.strings[frame.function]);
    if (op != CollectiveOp::Unknown) return op;
  }
  return CollectiveOp::Unknown;
}

bool shows_distributed_code(const Trace& trace) {
  return std::ranges::any_of(trace.frames, [&](const Frame& frame) {
    return trace.strings[frame.file].ends_with(kTorchCollectives);
  });
}

}  // namespace gpudiag
