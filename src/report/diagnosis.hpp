#pragma once

#include <memory>
#include <vector>

#include "report/report.hpp"

namespace gpudiag {

struct Job;
struct Timeline;

/// A report, with what it was made from.
struct Diagnosis {
  Report report;
  std::shared_ptr<const Recording> recording;
  /// One for each of report.devices; they point into `recording`.
  std::vector<std::shared_ptr<const Timeline>> timelines;
  std::shared_ptr<const Job> job;  ///< Of those timelines.
};

/// What becomes of the recording's calls and ops, which take as much memory as the timelines.
enum class RawRows : std::uint8_t { Keep, Drop };

}  // namespace gpudiag
