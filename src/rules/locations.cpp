#include "rules/locations.hpp"

#include "analysis/attribution/host_activity.hpp"
#include "trace/stacks.hpp"

namespace gpudiag {

void LineVotes::add(const Step& step, Nanos weight) {
  if (step.inferred) {
    add_sampled(step, weight);
  } else if (step.call->stack != 0) {
    votes_[step.call->stack] += std::max<Nanos>(weight, 1);
  }
}

void LineVotes::add_sampled(Interval stretch, Nanos weight) {
  const std::vector<StackId> stacks = stacks_during(timeline_, stretch);
  for (const StackId stack : stacks)
    votes_[stack] += std::max<Nanos>(weight / std::ssize(stacks), 1);
}

void LineVotes::add(const Work& work, Nanos weight) {
  if (work.step != kNoIndex) add(timeline_.steps[work.step], weight);
}

std::optional<Location> LineVotes::winner() const {
  const Trace& trace = *timeline_.trace;
  std::map<std::tuple<StringId, StringId, std::uint32_t>, Nanos> by_line;
  std::pair<Nanos, StackId> best{0, 0};
  for (const auto& [stack, votes] : votes_) {
    const std::vector<const Frame*> frames = user_frames(trace, stack);
    if (frames.empty()) continue;
    Nanos& total = by_line[{frames[0]->file, frames[0]->function, frames[0]->line}];
    total += votes;
    if (total > best.first) best = {total, stack};
  }
  return locate(trace, best.second);
}

std::optional<Location> launch_line(const Timeline& timeline, const Work& work) {
  LineVotes votes(timeline);
  for (const Work& other : timeline.work) {
    const bool same = other.op->name == work.op->name && other.op->kind == work.op->kind &&
                      other.op->blocks == work.op->blocks;
    if (same) votes.add(other, other.length());
  }
  return votes.winner();
}

}  // namespace gpudiag
