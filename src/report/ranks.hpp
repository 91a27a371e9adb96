#pragma once

// The ranks of a job side by side.

#include <cstddef>
#include <vector>

#include "trace/records.hpp"

namespace gpudiag {

struct Job;
struct Report;

/// How a rank spent a short stretch, in shares of it. The rest is idle.
struct RankSlice {
  float compute = 0;        ///< Any work but communication, whatever runs beside it.
  float waiting = 0;        ///< In a collective that another rank has yet to join.
  float communication = 0;  ///< The rest of a collective.
};

struct RankLane {
  std::size_t device = 0;  ///< Index into Report::devices.
  bool aligned = false;    ///< Otherwise its clock is unknown, and its first work is put at time 0.
  std::vector<RankSlice> slices;  ///< Equal parts of the view.
};

struct RankView {
  bool whole_run = false;  ///< Otherwise a few iterations from the middle of the steady state.
  Nanos start = 0;         ///< From the first work of any aligned rank.
  Nanos length = 0;
  std::vector<RankLane> lanes;  ///< Of many ranks, those that wait least and most are among them.
};

/// Fills in the devices' figures of communication and, if there are several, Report::rank_views.
/// The report must have a device for each of the job's timelines.
void describe_ranks(const Job& job, Report& report);

}  // namespace gpudiag
