#include "analysis/job/matching.hpp"

#include <array>
#include <deque>
#include <map>

#include <set>

#include "analysis/job/pairing.hpp"

namespace gpudiag {
namespace {

// A stream can serve several groups, and a group's first rank may have the shortest profile. So
// what one round leaves over gets another.
constexpr int kMostRounds = 3;

// Where a trace names no groups, a lane is tried against this many of the latest that are like it.
constexpr int kMostAttempts = 32;
constexpr std::size_t kMostGroupsLookedAt = 4096;

/// Lanes of different ranks, each paired with the first of them.
struct Group {
  IndexedLane reference;
  std::vector<std::vector<Member>> partners;  ///< For each entry of the reference.
  std::set<Index> timelines;
  std::map<int, const Trace*> ranks;
};

class Round {
 public:
  Round(const Timelines& timelines, Clocks& clocks) : timelines_(timelines), clocks_(clocks) {}

  void add(IndexedLane lane) {
    if (lane.anchors.empty()) return;
    std::vector<Group*>& peers = by_name_[{lane.on_host, lane.group}];
    auto [group, pairing] = best_group(peers, lane);
    if (group != nullptr) {
      join(*group, lane, pairing);
      return;
    }
    group = &groups_.emplace_back(Group{std::move(lane)});
    group->partners.resize(group->reference.entries.size());
    enrol(*group, group->reference.timeline);
    peers.push_back(group);
  }

  /// Adds the matches to `collectives`, and returns the lanes with what found no partner.
  std::vector<Lane> finish(std::vector<Collective>& collectives) {
    for (Group& group : groups_) {
      std::vector<bool> matched;
      for (std::size_t i = 0; i < group.partners.size(); ++i) {
        matched.push_back(!group.partners[i].empty());
        if (!matched.back()) continue;
        const Participation& entry = group.reference.entries[i];
        group.partners[i].push_back(entry);
        collectives.push_back({entry.op, std::move(group.partners[i])});
      }
      keep_unmatched(group.reference, matched);
    }
    std::ranges::stable_sort(
        left_over_, {}, [](const Lane& lane) { return std::pair(lane.on_host, lane.timeline); });
    return std::move(left_over_);
  }

 private:
  const Trace& trace_of(Index timeline) const { return *timelines_[timeline]->trace; }

  /// A second trace of one rank is another stretch of its run, and no partner.
  bool has_room(const Group& group, Index timeline) const {
    const Trace& trace = trace_of(timeline);
    const auto same_rank = trace.rank ? group.ranks.find(*trace.rank) : group.ranks.end();
    return !group.timelines.contains(timeline) &&
           (same_rank == group.ranks.end() || same_rank->second == &trace);
  }

  void enrol(Group& group, Index timeline) const {
    const Trace& trace = trace_of(timeline);
    group.timelines.insert(timeline);
    if (trace.rank) group.ranks[*trace.rank] = &trace;
  }

  std::pair<Group*, Pairing> best_group(const std::vector<Group*>& groups,
                                        const IndexedLane& lane) const {
    std::pair<Group*, Pairing> best;
    int attempts = 0;
    const auto latest = std::span(groups).last(std::min(groups.size(), kMostGroupsLookedAt));
    for (auto next = latest.rbegin(); next != latest.rend() && attempts < kMostAttempts; ++next) {
      const IndexedLane& reference = (*next)->reference;
      if (!has_room(**next, lane.timeline) || !has_something_alike(reference, lane)) continue;
      ++attempts;
      auto pairing =
          pair_lanes(reference, lane, clocks_.between(lane.timeline, reference.timeline));
      const auto doubt = [](const Pairing& each) {
        return std::pair(!each.clocks_agree, each.spread);
      };
      if (pairing && (best.first == nullptr || doubt(*pairing) < doubt(best.second))) {
        best = {*next, std::move(*pairing)};
      }
    }
    return best;
  }

  static bool has_something_alike(const IndexedLane& reference, const IndexedLane& lane) {
    const std::size_t count = lane.anchors.size();
    return std::ranges::any_of(
        std::array{std::size_t{0}, count / 2, count - 1}, [&](std::size_t position) {
          return reference.by_signature.contains(lane.anchor(position).signature);
        });
  }

  void join(Group& group, const Lane& lane, const Pairing& pairing) {
    enrol(group, lane.timeline);
    if (!clocks_.between(lane.timeline, group.reference.timeline)) {
      clocks_.link(lane.timeline, group.reference.timeline, pairing.clock);
    }
    std::vector<bool> matched(lane.entries.size());
    for (const auto& [theirs, own] : pairing.pairs) {
      if (matched[own]) continue;
      matched[own] = true;
      group.partners[theirs].push_back(lane.entries[own]);
    }
    keep_unmatched(lane, matched);
  }

  void keep_unmatched(const Lane& lane, const std::vector<bool>& matched) {
    Lane& rest = left_over_.emplace_back(Lane{lane.timeline, lane.group, lane.on_host});
    for (std::size_t i = 0; i < matched.size(); ++i) {
      if (!matched[i]) rest.entries.push_back(lane.entries[i]);
    }
  }

  const Timelines& timelines_;
  Clocks& clocks_;
  std::deque<Group> groups_;
  std::map<std::pair<bool, std::string_view>, std::vector<Group*>> by_name_;
  std::vector<Lane> left_over_;
};

}  // namespace

std::vector<Collective> match_lanes(const Timelines& timelines, std::vector<Lane> lanes,
                                    Clocks& clocks) {
  std::vector<Collective> collectives;
  for (int count = 0; count < kMostRounds; ++count) {
    Round round(timelines, clocks);
    for (Lane& lane : lanes) round.add(IndexedLane(std::move(lane)));
    const std::size_t before = collectives.size();
    lanes = round.finish(collectives);
    if (collectives.size() == before) break;
  }
  return collectives;
}

}  // namespace gpudiag
