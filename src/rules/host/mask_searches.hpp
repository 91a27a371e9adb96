#pragma once

#include "rules/rule.hpp"

namespace gpudiag::checks {

/// The calls by which PyTorch finds the entries of a boolean mask, in order. Each search counts
/// them, reads that count back and lists their indices.
class MaskSearches {
 public:
  explicit MaskSearches(const Context& context);

  bool holds(Index step) const;

 private:
  std::vector<IndexRange> searches_;
};

}  // namespace gpudiag::checks
