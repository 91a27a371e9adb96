#include "analysis/steps/loops.hpp"

#include <map>

#include "analysis/steps/launch_sequence.hpp"

namespace gpudiag {
namespace {

using Role = Anchor::Role;

constexpr std::size_t kFewestTimedIterations = 10;
// A short evaluation after training is not what a longer run would have more of.
constexpr double kAnyWeight = 0.25;
// A few tiny launches in a row, beside work that never repeats, are not the program's loop.
constexpr double kNegligible = 0.05;
constexpr std::size_t kFewLaunches = 50;

// Choosing between nested loops.
constexpr double kSameStretch = 0.6;
constexpr double kExplainsAsMuch = 0.8;
constexpr double kExplainsMore = 1.1;
constexpr std::size_t kFewestOuterIterations = 5;
constexpr double kFewRepeats = 8;    // Micro-batches, or a short inner loop.
constexpr double kWholeStep = 0.97;  // Coverage that leaves nothing for an outer loop but logging.
constexpr std::size_t kShortestWholeStep = 8;
constexpr double kTinyKernel = 3 * kMicrosecond;
constexpr double kHalf = 0.5;
constexpr double kNearlyAll = 0.9;

/// A few kernels that do the lesser part of the work are a detail of the step, however many. So are
/// those that take no longer than an empty one, beside any work to speak of.
bool is_detail(const Anchor& inner, const Anchor& outer) {
  const bool tiny = ratio(inner.kernel_time, inner.regular_launches) < kTinyKernel;
  const double share = ratio(inner.kernel_time, outer.kernel_time);
  return inner.period < kShortestWholeStep &&
         (outer.grows || (outer.kernel_time > 0 && share < (tiny ? kNearlyAll : kHalf)));
}

/// Whether `outer` is what the program's author would call a step, rather than `inner`.
bool is_better_level(const Sequence& sequence, const Anchor& outer, const Anchor& inner) {
  const double repeats = ratio(outer.period, inner.period);
  if (outer.role == Role::Join) {
    // Each stream does the same, and the step is over when the host has waited for them all.
    return repeats <= kMostLayers && outer.positions.size() >= kFewestOuterIterations &&
           sequence.kernel_streams(inner, inner.period) == 1 &&
           sequence.kernel_streams(outer, outer.period) > 1;
  }
  const bool explains_more = outer.regular_launches > kExplainsMore * inner.regular_launches;
  if (repeats < 1 + kLengthTolerance) {
    // They are the same loop, which the anchor with fewer odd pieces cuts more cleanly.
    return explains_more || (outer.role == inner.role && 2 * outer.odd_pieces < inner.odd_pieces &&
                             outer.regular_launches >= inner.regular_launches);
  }
  // A kernel's variant can come round with an address's alignment, which is no loop.
  if (inner.even && 2 * inner.odd_pieces < outer.positions.size() && !explains_more &&
      !sequence.has_own_line(outer, inner.period)) {
    return false;
  }
  if (outer.positions.size() < kFewestOuterIterations && !explains_more) return false;
  if (repeats <= kFewRepeats) return true;
  if (outer.role == Role::Other) return false;
  const bool detail = is_detail(inner, outer);
  const bool whole_step = inner.coverage() >= kWholeStep && inner.period >= kShortestWholeStep;
  return inner.role == Role::Other || detail ||
         (repeats <= kMostLayers && (outer.role == Role::Upload || !whole_step));
}

/// The optimizer's anchor with the commonest period: two optimizers may share some kernels, and
/// one may run others only now and then.
const Anchor* optimizer_among(const std::vector<const Anchor*>& anchors) {
  std::map<std::size_t, std::size_t> votes;
  for (const Anchor* anchor : anchors)
    votes[anchor->period] += anchor->role == Role::Optimizer ? 1 : 0;
  const Anchor* best = nullptr;
  for (const Anchor* anchor : anchors) {
    if (anchor->role != Role::Optimizer) continue;
    const auto rank = [&](const Anchor* each) {
      return std::pair(votes[each->period], each->regular_launches);
    };
    if (best == nullptr || rank(anchor) > rank(best)) best = anchor;
  }
  return best;
}

/// Whether an iteration at `level` has a batch of its own, or a whole model's layers in it.
bool is_step(const Anchor& level, const std::vector<const Anchor*>& rivals) {
  constexpr double kFewestLayers = 3;
  return level.role == Role::Join || std::ranges::any_of(rivals, [&](const Anchor* other) {
           const double repeats = ratio(level.period, other->period);
           return (other->role == Role::Upload && std::abs(repeats - 1) <= kLengthTolerance) ||
                  (repeats >= kFewestLayers && other->period >= kShortestWholeStep);
         });
}

struct Level {
  const Anchor* anchor = nullptr;
  bool is_step = false;
};

/// Among the anchors for the same stretch as `sample`, the one for the loop's own level.
Level best_level(const Sequence& sequence, const std::vector<Anchor>& anchors,
                 const Anchor& sample) {
  std::vector<const Anchor*> rivals;
  std::size_t most = 0;
  for (const Anchor& anchor : anchors) {
    const Index longer = std::max(anchor.last() - anchor.first(), sample.last() - sample.first());
    if (ratio(anchor.overlap(sample), longer) < kSameStretch) continue;
    rivals.push_back(&anchor);
    most = std::max(most, anchor.regular_launches);
  }
  if (const Anchor* optimizer = optimizer_among(rivals)) return {optimizer, true};
  const Anchor* best = nullptr;
  for (const Anchor* anchor : rivals) {
    // An anchor accounts for one more iteration than it has pieces.
    if (anchor->regular_launches + anchor->period < kExplainsAsMuch * most) continue;
    if (best != nullptr ? is_better_level(sequence, *anchor, *best) : anchor->role != Role::Join) {
      best = anchor;
    }
  }
  if (best == nullptr) best = &sample;
  return {best, is_step(*best, rivals)};
}

/// A library that does nothing but copy is saving a model or moving it, which happens once.
bool moves_a_model(const Timeline& timeline, const Sequence& sequence, const Anchor& anchor) {
  if (anchor.kernel_time > 0) return false;
  const StackId stack = timeline.steps[sequence.boundaries(anchor).front()].call->stack;
  const Frame& frame = timeline.trace->frames[stack];
  return stack != 0 && frame.kind == FrameKind::Python && !frame.user_code;
}

}  // namespace

Loops find_loops(const Timeline& timeline) {
  const Sequence sequence(timeline);
  std::vector<Anchor> anchors = sequence.anchors();
  if (std::ranges::any_of(anchors, [](const Anchor& anchor) { return anchor.kernel_time > 0; })) {
    std::erase_if(anchors,
                  [&](const Anchor& anchor) { return moves_a_model(timeline, sequence, anchor); });
  }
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
  const Level steady = best_level(sequence, anchors, *last);

  const Anchor* earlier = nullptr;
  for (const Anchor& anchor : anchors) {
    const bool heavier = earlier == nullptr || anchor.time > earlier->time;
    if (has_weight(anchor) && anchor.last() < steady.anchor->first() && heavier) earlier = &anchor;
  }
  const auto loop_at = [&](const Level& level) {
    return Loop{sequence.boundaries(*level.anchor), level.is_step};
  };
  return {loop_at(steady),
          earlier != nullptr ? loop_at(best_level(sequence, anchors, *earlier)) : Loop()};
}

}  // namespace gpudiag
