#pragma once

// How the tools that merge PyTorch traces mark each event's rank.

#include <optional>
#include <string_view>
#include <vector>

#include "import/chrome/event.hpp"

namespace gpudiag::importing {

/// A rank's number, or its place on each axis of a grid of ranks. Empty if there is no mark.
using RankLabel = std::vector<int>;

RankLabel label_in_number(std::string_view digits);

/// From a pid or a process's name: "RANK 1 - GPU", "python_rank1", "[TP01-DP00] 4711".
RankLabel label_in_text(std::string_view text);

struct PrefixedName {
  RankLabel label;
  std::string_view name;
};

/// Splits an event's name of the form "[R1] cudaLaunchKernel".
std::optional<PrefixedName> split_rank_prefix(std::string_view name);

/// The id that the process had before any merge; 0 if there is none.
std::uint32_t process_id_of(const Event& event);

}  // namespace gpudiag::importing
