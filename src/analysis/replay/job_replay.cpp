// Replays the ranks together. Each runs until it joins a collective, which ends as much later than
// in the trace as its last member now arrives. Only such differences count, so no common clock
// does.

#include <utility>

#include "analysis/replay/replayer.hpp"
#include "analysis/statistics.hpp"

namespace gpudiag {
namespace {

/// A rank's part in a collective, at the step that it holds up.
struct Stop {
  Index step = 0;
  std::size_t collective = 0;
  const Member* member = nullptr;
};

struct Rank {
  std::optional<Replayer> replayer;  ///< None for a rank that is left out.
  std::vector<Stop> stops;           ///< In the order in which it reaches them.
  std::size_t next_stop = 0;
  bool has_arrived = false;    ///< At the next stop.
  Replayer::Lateness imposed;  ///< By the collectives so far at its next step.
};

struct Meeting {
  Nanos shortest = kMaxTime;  ///< Among the members inside the replayed stretch.
  int awaited = 0;            ///< Members that have yet to arrive.
  std::optional<Nanos> lateness;
};

class JobReplay {
 public:
  JobReplay(const Job& job, Index judged, const JobEdit& edit, bool as_traced)
      : edit_(edit),
        judged_(judged),
        ranks_(job.timelines.size()),
        meetings_(job.collectives.size()) {
    const Timeline& lead = *job.timelines[judged];
    start_ = replay_start(lead, lead.steady);
    std::vector<IndexRange> windows;
    for (Index i = 0; i < ranks_.size(); ++i) {
      const Timeline& timeline = *job.timelines[i];
      const bool aligned = job.clock_offsets[i] && job.clock_offsets[judged];
      const Nanos shift =
          aligned ? job.clock_offsets[judged].value_or(0) - job.clock_offsets[i].value_or(0) : 0;
      windows.push_back(
          i == judged ? lead.steady.steps
          : aligned
              ? IndexRange{timeline.step_at(start_ + shift),
                           timeline.step_at(lead.steps[lead.steady.steps.last - 1].end + shift)}
              : IndexRange());
      windows[i].last = std::max(windows[i].first, windows[i].last);
      if (std::ranges::count(edit.never_last, i) > 0) continue;
      ranks_[i].replayer.emplace(timeline, windows[i], start_ + shift,
                                 as_traced ? Edit() : without_tracer(timeline));
    }
    add_stops(job, windows);
  }

  Nanos length() {
    while (true) {
      bool moved = false;
      for (Rank& rank : ranks_) moved = run(rank) || moved;
      if (moved) continue;
      // Ranks can reach the collectives of different groups in different orders.
      const auto stuck = std::ranges::find_if(ranks_, &Rank::has_arrived);
      if (stuck == ranks_.end()) break;
      meetings_[stuck->stops[stuck->next_stop].collective].awaited = 0;
    }
    std::optional<Replayer>& judged = ranks_[judged_].replayer;
    return judged ? judged->finish(start_).both() : 0;
  }

 private:
  void add_stops(const Job& job, const std::vector<IndexRange>& windows) {
    for (std::size_t i = 0; i < job.collectives.size(); ++i) {
      for (const Member& member : job.collectives[i].members) {
        const Timeline& timeline = *job.timelines[member.timeline];
        const Index step = member.on_host() ? member.step : timeline.work[member.work].step;
        if (step < windows[member.timeline].first || step >= windows[member.timeline].last)
          continue;
        meetings_[i].shortest = std::min(meetings_[i].shortest, member.length());
        if (!ranks_[member.timeline].replayer) continue;
        ++meetings_[i].awaited;
        ranks_[member.timeline].stops.push_back({step, i, &member});
      }
    }
    for (Rank& rank : ranks_) {
      std::ranges::stable_sort(
          rank.stops, {}, [](const Stop& stop) { return std::pair(stop.step, stop.member->end); });
    }
  }

  /// Until the rank has to wait for another. False if it could not move at all.
  bool run(Rank& rank) {
    if (!rank.replayer) return false;
    Replayer& replayer = *rank.replayer;
    bool moved = false;
    for (; rank.next_stop < rank.stops.size(); ++rank.next_stop, moved = true) {
      const Stop& stop = rank.stops[rank.next_stop];
      while (replayer.next() < stop.step) replayer.advance(std::exchange(rank.imposed, {}));
      Meeting& meeting = meetings_[stop.collective];
      std::optional<Nanos>& imposed = stop.member->on_host() ? rank.imposed.host : rank.imposed.gpu;
      if (!std::exchange(rank.has_arrived, true)) {
        const Replayer::Lateness own = replayer.lateness();
        const Nanos arrival =
            imposed.value_or((stop.member->on_host() ? own.host : own.gpu).value_or(0)) -
            (stop.member->length() - meeting.shortest);
        meeting.lateness = std::max(meeting.lateness.value_or(arrival), arrival);
        --meeting.awaited;
        moved = true;
      }
      if (meeting.awaited > 0) return moved;
      imposed = meeting.lateness.value_or(0) - scaled(meeting.shortest, 1 - edit_.transfer_left);
      rank.has_arrived = false;
    }
    if (!replayer.done()) replayer.advance(std::exchange(rank.imposed, {}));
    return moved;
  }

  JobEdit edit_;
  Index judged_;
  Nanos start_ = 0;
  std::vector<Rank> ranks_;
  std::vector<Meeting> meetings_;
};

}  // namespace

std::optional<double> predict_saving(const Job& job, Index timeline, const JobEdit& edit) {
  const Phase& phase = job.timelines[timeline]->steady;
  if (phase.steps.size() == 0 || std::ranges::count(edit.never_last, timeline) > 0)
    return std::nullopt;
  return saving_of(phase, JobReplay(job, timeline, {}, true).length(),
                   JobReplay(job, timeline, {}, false).length(),
                   JobReplay(job, timeline, edit, false).length());
}

}  // namespace gpudiag
