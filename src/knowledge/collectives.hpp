#pragma once

// Which operation between ranks a name stands for.

#include <cstdint>
#include <string_view>

#include "trace/trace.hpp"

namespace gpudiag {

enum class CollectiveOp : std::uint8_t {
  Unknown,
  AllReduce,
  AllGather,
  ReduceScatter,
  AllToAll,
  Barrier,
  Broadcast,
  Reduce,
  GatherOrScatter,
  PointToPoint,
};

/// Data flows from or to one rank, so some ranks can finish before others have begun.
constexpr bool has_root(CollectiveOp op) {
  return op == CollectiveOp::Broadcast || op == CollectiveOp::Reduce ||
         op == CollectiveOp::GatherOrScatter;
}

/// Whether every rank passes the same number of elements.
constexpr bool has_equal_sizes(CollectiveOp op) {
  return op == CollectiveOp::AllReduce || op == CollectiveOp::Broadcast ||
         op == CollectiveOp::Reduce;
}

/// From an operation's own name, in any spelling: "all_reduce", "_allgather_base".
CollectiveOp collective_named(std::string_view operation);

/// For a communication kernel. NCCL runs an all-to-all in its point-to-point kernel.
CollectiveOp collective_of_kernel(std::string_view kernel);

/// For a range in which a communication kernel is launched: "nccl:all_to_all".
CollectiveOp collective_launched_in(std::string_view range);

/// For a range that lasts as long as a collective on the host: "gloo:all_reduce", "MPI_Barrier".
CollectiveOp collective_run_in(std::string_view range);

/// The collective that a sampled Python stack is inside.
CollectiveOp collective_of_stack(const Trace& trace, StackId stack);

/// Whether any stack shows that the process is one rank of several.
bool shows_distributed_code(const Trace& trace);

}  // namespace gpudiag
