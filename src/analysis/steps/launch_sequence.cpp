// Any launch that happens once per iteration cuts the sequence into pieces of about equal length.
// Each kind of launch is tried as such an anchor, and the one that explains the most wins.

#include "analysis/steps/launch_sequence.hpp"

#include <unordered_map>

#include "analysis/statistics.hpp"
#include "analysis/timeline/transfers.hpp"

namespace gpudiag {
namespace {

constexpr std::size_t kFewestIterations = 3;
constexpr std::size_t kFewestTimedIterations = 10;
constexpr double kLengthTolerance = 0.25;  // Logging, or another algorithm for another shape.
constexpr double kLeastCoverage = 0.5;
constexpr double kBreakShare = 0.3;  // Of an anchor's stretch: something else ran in between.

// A short evaluation after training is not what a longer run would have more of.
constexpr double kAnyWeight = 0.25;

// A few tiny launches in a row, beside work that never repeats, are not the program's loop.
constexpr double kNegligible = 0.05;
constexpr std::size_t kFewLaunches = 50;

// Of its launches, the share that the last iteration has in common with an ordinary one.
constexpr double kSameWork = 0.7;

// Choosing between nested loops.
constexpr double kSameStretch = 0.6;
constexpr double kExplainsAsMuch = 0.8;
constexpr double kExplainsMore = 1.1;
constexpr std::size_t kFewestOuterIterations = 5;
constexpr double kFewRepeats = 8;    // Micro-batches, or a short inner loop.
constexpr double kMostLayers = 128;  // More repeats than this are steps of an epoch.
constexpr double kWholeStep = 0.97;  // Coverage that leaves nothing for an outer loop but logging.
constexpr std::size_t kShortestWholeStep = 8;
constexpr double kEvenSpread = 1.5;

struct Anchor {
  std::span<const Index> positions;  // From its first regular piece to the end of its last
  std::size_t period = 0;
  std::size_t regular_launches = 0;
  Nanos time = 0;
  Nanos kernel_time = 0;
  bool marks_step = false;  // A kernel, or the upload of a batch; not a read-back for a log
  bool uploads = false;
  std::size_t odd_pieces = 0;  // Those not exactly as long as the period
  bool even = false;           // Its pieces keep the GPU equally busy
  Index leading = kNoIndex;    // A first iteration that launched more than the others

  Index first() const { return positions.front(); }
  Index last() const { return positions.back(); }
  double coverage() const { return ratio(regular_launches, last() - first()); }
  std::size_t overlap(const Anchor& other) const {
    const Index from = std::max(first(), other.first());
    return std::max(std::min(last(), other.last()), from) - from;
  }
};

bool computes(const OpShape& op) { return op.kind == OpKind::Kernel || op.kind == OpKind::Graph; }

Nanos kernel_time_of(const Work& work) { return computes(*work.op) ? work.length() : 0; }

/// Launches are numbered from 0. There can be millions, so little is kept for each.
class Sequence {
 public:
  explicit Sequence(const Timeline& timeline) : timeline_(timeline) {
    const std::size_t count = std::ranges::count_if(timeline.steps, &Step::launches);
    steps_.reserve(count);
    kernel_time_marks_.reserve(count / kLaunchesPerMark + 1);
    Nanos kernel_time = 0;
    for (const Step& step : timeline.steps) {
      if (!step.launches()) continue;
      if (steps_.size() % kLaunchesPerMark == 0) kernel_time_marks_.push_back(kernel_time);
      steps_.push_back(timeline.index_of(step));
      kernel_time += kernel_time_of(timeline.work[step.work]);
    }
    group_launches();
  }

  /// They point into this sequence.
  std::vector<Anchor> anchors() const {
    std::vector<Anchor> found;
    for (const Groups* groups : {&by_kind_, &by_shape_}) {
      for (const auto& [key, group] : *groups) add_anchors(group.positions, found);
    }
    // The maps' order must not decide a tie.
    std::ranges::sort(found, {}, [](const Anchor& anchor) {
      return std::tuple(anchor.period, -static_cast<std::int64_t>(anchor.regular_launches),
                        anchor.first(), anchor.last());
    });
    return found;
  }

  Boundaries boundaries(const Anchor& anchor) const {
    // The anchor may sit anywhere in the loop's body, so walk back to where the repetition begins.
    const std::span<const Index> at = anchor.positions;
    Index lead = 0;
    while (lead + 1 < at[1] - at[0] && lead < at[0] &&
           kind_of(at[0] - lead - 1) == kind_of(at[1] - lead - 1)) {
      ++lead;
    }
    std::vector<Index> starts;
    if (anchor.leading != kNoIndex)
      starts.push_back(anchor.leading - std::min(lead, anchor.leading));
    for (const Index position : at) {
      // An anchor that comes twice in quick succession does not start two iterations.
      const bool early = position != at[0] && ratio(position - lead - starts.back(),
                                                    anchor.period) < 1 - kLengthTolerance;
      if (!early) starts.push_back(position - lead);
    }
    const std::size_t end = starts.back() + anchor.period;
    if (end <= steps_.size() && kind_of(end - 1) == kind_of(starts.back() - 1)) {
      starts.push_back(static_cast<Index>(end));
    }
    drop_strange_end(starts);
    Boundaries steps;
    for (const Index start : std::span(starts).first(starts.size() - 1)) {
      steps.push_back(steps_[start]);
    }
    // As many calls follow the last iteration's last launch as followed the one before.
    const Index after = starts.back();
    const Index trailing = steps.back() - steps_[starts[starts.size() - 2] - 1];
    const std::size_t limit = after < steps_.size() ? steps_[after] : timeline_.steps.size();
    steps.push_back(static_cast<Index>(std::min<std::size_t>(steps_[after - 1] + trailing, limit)));
    return steps;
  }

  /// Whether one of the program's timers runs in the middle of an anchor's stretch.
  bool is_timed(const Anchor& anchor) const {
    const Index middle = steps_[anchor.positions[anchor.positions.size() / 2]];
    return std::ranges::any_of(timeline_.timed_spans, [&](const TimedSpan& span) {
      return span.pair->certain && span.steps.first <= middle && middle < span.steps.last;
    });
  }

 private:
  static constexpr Index kLaunchesPerMark = 4;

  struct Group {
    std::size_t count = 0;
    std::vector<Index> positions;
  };
  using Groups = std::unordered_map<std::uint64_t, Group>;

  /// The kernel, or the direction of the copy.
  std::uint64_t kind_of(Index launch) const {
    const OpShape& op = *work_of(launch).op;
    return std::uint64_t{op.name} << 16 |
           static_cast<unsigned>(timeline_.steps[steps_[launch]].kind) << 8 |
           static_cast<unsigned>(op.direction);
  }

  /// The same with its size.
  std::uint64_t shape_of(Index launch) const {
    const OpShape& op = *work_of(launch).op;
    return (kind_of(launch) + 1) * 0x9E3779B97F4A7C15 + (computes(op) ? op.blocks : op.bytes);
  }

  Nanos kernel_time_before(Index launch) const {
    Nanos time = kernel_time_marks_[launch / kLaunchesPerMark];
    for (Index i = launch - launch % kLaunchesPerMark; i < launch; ++i)
      time += kernel_time_of(work_of(i));
    return time;
  }

  void group_launches() {
    for (Index i = 0; i < steps_.size(); ++i) {
      ++by_kind_[kind_of(i)].count;
      ++by_shape_[shape_of(i)].count;
    }
    const auto add = [](Group& group, Index launch) {
      group.positions.reserve(group.count);
      group.positions.push_back(launch);
    };
    for (Index i = 0; i < steps_.size(); ++i) {
      Group& kind = by_kind_[kind_of(i)];
      Group& shape = by_shape_[shape_of(i)];
      add(kind, i);
      // A kind's only shape would give the same anchors again.
      if (shape.count < kind.count) add(shape, i);
    }
  }

  void add_anchors(std::span<const Index> at, std::vector<Anchor>& found) const {
    if (at.size() < kFewestIterations) return;
    std::vector<Index> lengths;
    for (std::size_t i = 1; i < at.size(); ++i) lengths.push_back(at[i] - at[i - 1]);
    const std::size_t period = quantile(lengths, 0.5);
    const auto regular = [&](Index length) {
      return std::abs(ratio(length, period) - 1) <= kLengthTolerance;
    };
    const auto longest = std::ranges::max_element(lengths);
    if (!regular(*longest) && *longest > kBreakShare * (at.back() - at.front())) {
      const std::size_t cut = longest - lengths.begin() + 1;
      add_anchors(at.first(cut), found);
      add_anchors(at.subspan(cut), found);
      return;
    }
    const std::size_t first = std::ranges::find_if(lengths, regular) - lengths.begin();
    const std::size_t last =
        lengths.rend() - std::find_if(lengths.rbegin(), lengths.rend(), regular);
    Anchor anchor{.positions = at.subspan(first, last + 1 - first), .period = period};
    if (anchor.positions.size() < kFewestIterations) return;
    if (first > 0 && lengths[first - 1] > period) anchor.leading = at[first - 1];
    anchor.uploads = is_batch_upload(*work_of(at[0]).op);
    anchor.marks_step = anchor.uploads || computes(*work_of(at[0]).op);
    std::vector<Nanos> times;
    std::vector<Nanos> kernel_times;
    for (std::size_t i = first; i < last; ++i) {
      anchor.odd_pieces += lengths[i] != period ? 1 : 0;
      if (!regular(lengths[i])) continue;
      anchor.regular_launches += lengths[i];
      kernel_times.push_back(kernel_time_before(at[i + 1]) - kernel_time_before(at[i]));
      anchor.kernel_time += kernel_times.back();
      times.push_back(completion(at[i + 1]) - completion(at[i]));
    }
    anchor.even = ratio(quantile(kernel_times, 0.9), quantile(kernel_times, 0.1)) < kEvenSpread;
    // By the median, so that a loop of first uses does not weigh what their set-up costs.
    const auto count = static_cast<Nanos>(times.size());
    anchor.time = std::max(median(std::move(times)) * count, anchor.kernel_time);
    if (anchor.coverage() >= kLeastCoverage) found.push_back(anchor);
  }

  const Work& work_of(Index launch) const {
    return timeline_.work[timeline_.steps[steps_[launch]].work];
  }
  Nanos completion(Index launch) const { return work_of(launch).end; }

  /// Whether a piece launches what another does. A library may choose other kernels for each shape,
  /// so this only tells something where neighbours are alike.
  bool alike(IndexRange one, IndexRange other) const {
    std::unordered_map<std::uint64_t, int> unmatched;
    for (Index i = other.first; i < other.last; ++i) ++unmatched[kind_of(i)];
    std::size_t shared = 0;
    for (Index i = one.first; i < one.last; ++i) shared += unmatched[kind_of(i)]-- > 0 ? 1 : 0;
    return ratio(shared, one.size()) >= kSameWork;
  }

  /// What follows a loop, such as an evaluation, can have about as many launches by chance.
  void drop_strange_end(std::vector<Index>& starts) const {
    const auto piece = [&](std::size_t i) { return IndexRange{starts[i], starts[i + 1]}; };
    const std::size_t middle = starts.size() / 2 - 1;
    if (starts.size() < kFewestOuterIterations || !alike(piece(middle), piece(middle + 1))) return;
    while (starts.size() > middle + 3 && !alike(piece(starts.size() - 2), piece(middle))) {
      starts.pop_back();
    }
  }

  const Timeline& timeline_;
  std::vector<Index> steps_;
  std::vector<Nanos> kernel_time_marks_;  ///< The kernel time before every few launches.
  Groups by_kind_;
  Groups by_shape_;
};

/// Whether `outer` is what the program's author would call a step, rather than `inner`.
bool is_better_level(const Anchor& outer, const Anchor& inner) {
  const double repeats = ratio(outer.period, inner.period);
  const bool explains_more = outer.regular_launches > kExplainsMore * inner.regular_launches;
  if (repeats < 1 + kLengthTolerance) return explains_more;
  // A kernel's variant can come round with an address's alignment, which is no loop.
  if (inner.even && 2 * inner.odd_pieces < outer.positions.size() && !explains_more) return false;
  if (outer.positions.size() < kFewestOuterIterations && !explains_more) return false;
  if (repeats <= kFewRepeats || (outer.marks_step && !inner.marks_step)) return true;
  const bool whole_step = inner.coverage() >= kWholeStep && inner.period >= kShortestWholeStep;
  return outer.marks_step && repeats <= kMostLayers && (outer.uploads || !whole_step);
}

/// Among the anchors for the same stretch as `sample`, the one for the loop's own level.
Anchor best_level(const std::vector<Anchor>& anchors, const Anchor& sample) {
  std::vector<const Anchor*> rivals;
  std::size_t most = 0;
  for (const Anchor& anchor : anchors) {
    const Index longer = std::max(anchor.last() - anchor.first(), sample.last() - sample.first());
    if (ratio(anchor.overlap(sample), longer) < kSameStretch) continue;
    rivals.push_back(&anchor);
    // An anchor accounts for one more iteration than it has pieces.
    most = std::max(most, anchor.regular_launches);
  }
  const Anchor* best = nullptr;
  for (const Anchor* anchor : rivals) {
    if (anchor->regular_launches + anchor->period < kExplainsAsMuch * most) continue;
    if (best == nullptr || is_better_level(*anchor, *best)) best = anchor;
  }
  return best != nullptr ? *best : sample;
}

}  // namespace

Loops find_loops(const Timeline& timeline) {
  const Sequence sequence(timeline);
  const std::vector<Anchor> anchors = sequence.anchors();
  if (anchors.empty()) return {};
  const Nanos most_time = std::ranges::max_element(anchors, {}, &Anchor::time)->time;
  const Nanos most_kernel_time =
      std::ranges::max_element(anchors, {}, &Anchor::kernel_time)->kernel_time;
  // Loading a model can take longer than using it, but it keeps the kernels far less busy.
  const auto has_weight = [&](const Anchor& anchor) {
    return anchor.time >= scaled(most_time, kAnyWeight) ||
           ratio(anchor.kernel_time, most_kernel_time) >= kAnyWeight;
  };
  const Anchor* last = &*std::ranges::max_element(anchors, {}, &Anchor::time);
  if (ratio(most_time, timeline.busy) < kNegligible && last->regular_launches < kFewLaunches) {
    return {};
  }
  for (const Anchor& anchor : anchors) {
    if (has_weight(anchor) && anchor.last() > last->last()) last = &anchor;
  }
  // However short, the loop that the program times is the one that its author cares about.
  if (!sequence.is_timed(*last)) {
    const Index end = last->last();
    for (const Anchor& anchor : anchors) {
      const bool better = last->last() == end || anchor.time > last->time;
      if (anchor.first() > end && anchor.positions.size() >= kFewestTimedIterations && better &&
          sequence.is_timed(anchor)) {
        last = &anchor;
      }
    }
  }
  const Anchor steady = best_level(anchors, *last);

  const Anchor* earlier = nullptr;
  for (const Anchor& anchor : anchors) {
    const bool heavier = earlier == nullptr || anchor.time > earlier->time;
    if (has_weight(anchor) && anchor.last() < steady.first() && heavier) earlier = &anchor;
  }
  return {sequence.boundaries(steady),
          earlier != nullptr ? sequence.boundaries(best_level(anchors, *earlier)) : Boundaries()};
}

}  // namespace gpudiag
