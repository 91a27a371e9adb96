#pragma once

// A PyTorch file gives a process's host side one "pid" and each of its GPUs another. Which of them
// belong together is known only at the end of the file.

#include <deque>
#include <string>
#include <vector>

#include "import/chrome/pytorch.hpp"
#include "import/chrome/rank_labels.hpp"

namespace gpudiag::importing {

/// The host's or the GPU's events under one "pid".
struct FilePart {
  std::string pid;
  RankLabel label;
  /// For a GPU's events in a file that lists process after process, the host part before them.
  FilePart* follows = nullptr;
  PytorchImporter importer;
};

/// Moves the rows of each process into one of its parts, and returns those parts.
std::vector<FilePart*> gather_processes(std::deque<FilePart>& parts);

}  // namespace gpudiag::importing
