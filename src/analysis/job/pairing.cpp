#include "analysis/job/pairing.hpp"

#include <set>
#include <tuple>

#include "analysis/statistics.hpp"

namespace gpudiag {
namespace {

// The last hop of a ring and the error of the timestamps; on the host, waking a thread too.
constexpr Nanos kKernelSlack = 50 * kMicrosecond;
constexpr Nanos kHostSlack = 5 * kMillisecond;
// The slack stays this many times below the collectives' spacing, or strangers would meet by
// chance.
constexpr Nanos kSpacingOverSlack = 8;
// Over a network, a long transfer drains on some ranks before others.
constexpr Nanos kLengthOverTail = 4;

// Bounds on the search for the clocks' offset, which keep it independent of the lanes' length.
constexpr std::ptrdiff_t kMostSamples = 32;
constexpr std::ptrdiff_t kMostRepeatsApart = 128;

// Quartz clocks drift apart by tens of parts in a million. Few samples cannot tell that from noise.
constexpr double kMostDrift = 200e-6;
constexpr std::size_t kFewestSamplesForDrift = 8;

Nanos distance(Nanos a, Nanos b) { return a > b ? a - b : b - a; }

/// Two entries that may be the same collective.
struct Candidate {
  const Participation* theirs = nullptr;
  const Participation* own = nullptr;

  Nanos apart(const ClockMap& clock) const { return distance(theirs->end, clock(own->end)); }
};

Nanos spread_of(std::span<const Candidate> candidates, const ClockMap& clock) {
  std::vector<Nanos> distances;
  distances.reserve(candidates.size());
  for (const Candidate& pair : candidates) distances.push_back(pair.apart(clock));
  return median(std::move(distances));
}

/// A line through the differences of the ends, which a few wrong pairs do not move.
ClockMap fit_clock(std::span<const Candidate> candidates) {
  const auto level = [](std::span<const Candidate> part, double drift) {
    ClockMap clock{part[part.size() / 2].own->end, 0, drift};
    std::vector<Nanos> differences;
    for (const Candidate& pair : part)
      differences.push_back(pair.theirs->end - clock(pair.own->end));
    clock.offset = median(std::move(differences));
    return clock;
  };
  const ClockMap constant = level(candidates, 0);
  if (candidates.size() < kFewestSamplesForDrift) return constant;
  const ClockMap early = level(candidates.first(candidates.size() / 2), 0);
  const ClockMap late = level(candidates.last(candidates.size() / 2), 0);
  const double drift = ratio(late.offset - early.offset, late.at - early.at);
  const ClockMap drifting = level(candidates, std::clamp(drift, -kMostDrift, kMostDrift));
  return spread_of(candidates, drifting) < spread_of(candidates, constant) ? drifting : constant;
}

class Pairer {
 public:
  Pairer(const IndexedLane& reference, const IndexedLane& lane)
      : reference_(reference), lane_(lane), slack_(std::min(reference.slack, lane.slack)) {}

  /// Tries the lanes against each other at many shifts, since profiles start at different points.
  std::optional<Pairing> find_clock() const {
    std::vector<Trial> trials;
    for (const std::ptrdiff_t shift : likely_shifts()) {
      if (const auto trial = try_shift(shift)) trials.push_back(*trial);
    }
    if (trials.empty()) return std::nullopt;
    // A regular loop fits about as well whole steps apart, and then the plainest reading wins.
    const Nanos about_best = 2 * std::ranges::min(trials, {}, &Trial::spread).spread + kMicrosecond;
    const Trial best = std::ranges::max(trials, {}, [&](const Trial& trial) {
      return std::tuple(trial.spread <= about_best, trial.clocks_agree, trial.overlap);
    });
    return Pairing{.clock = best.clock, .clocks_agree = best.clocks_agree};
  }

  /// Fills in the pairs. False if too few are found.
  bool pair(Pairing& pairing) const {
    for (const auto& [signature, own] : lane_.by_signature) {
      const auto theirs = reference_.by_signature.find(signature);
      if (theirs != reference_.by_signature.end()) pair_alike(theirs->second, own, pairing);
    }
    if (2 * pairing.pairs.size() <= anchors_in_common_time(pairing.clock)) return false;
    std::ranges::sort(pairing.pairs);
    std::vector<Candidate> found;
    found.reserve(pairing.pairs.size());
    for (const auto& [theirs, own] : pairing.pairs) {
      found.push_back({&reference_.entries[theirs], &lane_.entries[own]});
    }
    pairing.spread = spread_of(found, pairing.clock);
    pairing.clock = fit_clock(found);
    for (std::size_t i = 0, anchors = pairing.pairs.size(); i < anchors; ++i) {
      pair_rooted_after(pairing.pairs[i], pairing);
    }
    pair_rooted_before(pairing.pairs.front(), pairing);
    return true;
  }

 private:
  struct Trial {
    ClockMap clock;
    bool clocks_agree = false;
    Nanos spread = 0;
    std::ptrdiff_t overlap = 0;
  };

  /// Where other evidence says that two belong together, it is enough that they overlap.
  bool end_together(Candidate pair, const ClockMap& clock, bool vouched_for) const {
    const Nanos shorter = std::min(pair.theirs->length(), pair.own->length());
    return pair.apart(clock) <= slack_ + (vouched_for ? shorter : shorter / kLengthOverTail);
  }

  /// A shift is the position among the reference's anchors minus that among the lane's.
  std::set<std::ptrdiff_t> likely_shifts() const {
    std::set<std::ptrdiff_t> shifts;
    const std::ptrdiff_t count = std::ssize(lane_.anchors);
    for (const std::ptrdiff_t position : {std::ptrdiff_t{0}, count / 2, count - 1}) {
      const Participation& probe = lane_.anchor(position);
      const auto found = reference_.by_signature.find(probe.signature);
      if (found == reference_.by_signature.end()) continue;
      const std::vector<Index>& alike = found->second;
      const auto add_around = [&](auto place, std::ptrdiff_t reach) {
        const auto last = place + std::min(reach, alike.end() - place);
        for (place -= std::min(reach, place - alike.begin()); place != last; ++place) {
          shifts.insert(std::ptrdiff_t{*place} - position);
        }
      };
      const auto end_of = [&](Index other) { return reference_.anchor(other).end; };
      add_around(std::ranges::lower_bound(alike, static_cast<Index>(position)), kMostRepeatsApart);
      add_around(std::ranges::lower_bound(alike, probe.end, {}, end_of), 1);
    }
    return shifts;
  }

  std::optional<Trial> try_shift(std::ptrdiff_t shift) const {
    const std::ptrdiff_t own_count = std::ssize(lane_.anchors);
    const std::ptrdiff_t their_count = std::ssize(reference_.anchors);
    const std::ptrdiff_t first = std::max<std::ptrdiff_t>(0, -shift);
    const std::ptrdiff_t overlap = std::min(own_count, their_count - shift) - first;
    const std::ptrdiff_t samples = std::min(overlap, kMostSamples);
    std::vector<Candidate> alike;
    for (std::ptrdiff_t sample = 0; sample < samples; ++sample) {
      const std::ptrdiff_t position = first + sample * overlap / samples;
      const Candidate pair{&reference_.anchor(position + shift), &lane_.anchor(position)};
      if (pair.theirs->signature == pair.own->signature) alike.push_back(pair);
    }
    // A clear majority, beyond the one pair that any offset can be made to fit.
    const std::ptrdiff_t needed = std::min(samples, samples / 2 + 2);
    if (std::ssize(alike) < needed) return std::nullopt;

    Trial trial{.clock = fit_clock(alike), .overlap = overlap};
    trial.clocks_agree = distance(trial.clock.offset, 0) <= slack_;
    const bool numbered = alike.front().own->numbered;
    const bool long_enough = overlap >= (own_count == their_count && shift == 0 ? 2 : 3) &&
                             2 * overlap >= std::min(own_count, their_count);
    const auto fits = [&](Candidate pair) { return end_together(pair, trial.clock, numbered); };
    if (!(long_enough || numbered || trial.clocks_agree) ||
        std::ranges::count_if(alike, fits) < needed) {
      return std::nullopt;
    }
    trial.spread = spread_of(alike, trial.clock);
    return trial;
  }

  /// Pairs by time and not by count, so a lost record spoils only its own collective.
  void pair_alike(std::span<const Index> theirs, std::span<const Index> own,
                  Pairing& pairing) const {
    const ClockMap& clock = pairing.clock;
    const auto at = [&](std::size_t i, std::size_t j) {
      return Candidate{&reference_.anchor(theirs[i]), &lane_.anchor(own[j])};
    };
    for (std::size_t i = 0, j = 0; i < theirs.size() && j < own.size();) {
      const Candidate pair = at(i, j);
      const bool theirs_first = pair.theirs->end < clock(pair.own->end);
      // The one that ends first may have a successor that ends nearer to the other.
      const std::size_t next_i = theirs_first ? i + 1 : i;
      const std::size_t next_j = theirs_first ? j : j + 1;
      const bool nearest = next_i == theirs.size() || next_j == own.size() ||
                           pair.apart(clock) <= at(next_i, next_j).apart(clock);
      if (nearest && end_together(pair, clock, !lane_.group.empty())) {
        pairing.pairs.emplace_back(reference_.anchors[theirs[i++]], lane_.anchors[own[j++]]);
      } else {
        i = next_i;
        j = next_j;
      }
    }
  }

  /// The lesser of the two lanes' counts.
  std::size_t anchors_in_common_time(const ClockMap& clock) const {
    const auto within = [](const IndexedLane& lane, const IndexedLane& other,
                           const ClockMap& to_lane) {
      const auto end_of = [&](Index entry) { return lane.entries[entry].end; };
      const auto first =
          std::ranges::lower_bound(lane.anchors, to_lane(other.entries.front().end), {}, end_of);
      return std::ranges::upper_bound(first, lane.anchors.end(), to_lane(other.entries.back().end),
                                      {}, end_of) -
             first;
    };
    return std::min(within(reference_, lane_, clock), within(lane_, reference_, clock.inverse()));
  }

  /// Collectives with a root need not end together, so they are counted off from a pair that did.
  void pair_rooted_after(std::pair<Index, Index> anchor, Pairing& pairing) const {
    const auto run_after = [](const Lane& lane, Index entry) {
      Index last = entry + 1;
      while (last < lane.entries.size() && has_root(lane.entries[last].op)) ++last;
      return std::pair(last - entry - 1, last == lane.entries.size());
    };
    const auto [their_run, theirs_cut] = run_after(reference_, anchor.first);
    const auto [own_run, own_cut] = run_after(lane_, anchor.second);
    // Only the end of a recording explains a run that is shorter than the other.
    if (their_run != own_run && !(their_run < own_run ? theirs_cut : own_cut)) return;
    for (Index i = 1; i <= std::min(their_run, own_run); ++i) {
      if (!pair_rooted(anchor.first + i, anchor.second + i, pairing)) return;
    }
  }

  void pair_rooted_before(std::pair<Index, Index> anchor, Pairing& pairing) const {
    for (Index i = 1; i <= std::min(anchor.first, anchor.second); ++i) {
      if (!pair_rooted(anchor.first - i, anchor.second - i, pairing)) return;
    }
  }

  bool pair_rooted(Index theirs, Index own, Pairing& pairing) const {
    const Participation& entry = lane_.entries[own];
    if (!has_root(entry.op) || entry.signature != reference_.entries[theirs].signature)
      return false;
    pairing.pairs.emplace_back(theirs, own);
    return true;
  }

  const IndexedLane& reference_;
  const IndexedLane& lane_;
  Nanos slack_;
};

}  // namespace

IndexedLane::IndexedLane(Lane lane)
    : Lane(std::move(lane)), slack(on_host ? kHostSlack : kKernelSlack) {
  std::vector<Nanos> spacings;
  for (Index i = 0; i < entries.size(); ++i) {
    if (has_root(entries[i].op)) continue;
    std::vector<Index>& alike = by_signature[entries[i].signature];
    if (!alike.empty()) spacings.push_back(entries[i].end - anchor(alike.back()).end);
    alike.push_back(static_cast<Index>(anchors.size()));
    anchors.push_back(i);
  }
  if (!spacings.empty()) slack = std::min(slack, median(std::move(spacings)) / kSpacingOverSlack);
}

std::optional<Pairing> pair_lanes(const IndexedLane& reference, const IndexedLane& lane,
                                  const std::optional<ClockMap>& known_clock) {
  if (reference.anchors.empty() || lane.anchors.empty()) return std::nullopt;
  const Pairer pairer(reference, lane);
  std::optional<Pairing> pairing =
      known_clock ? Pairing{.clock = *known_clock, .clocks_agree = true} : pairer.find_clock();
  return pairing && pairer.pair(*pairing) ? pairing : std::nullopt;
}

}  // namespace gpudiag
