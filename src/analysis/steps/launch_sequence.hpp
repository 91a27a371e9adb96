#pragma once

// A timeline's launches in order, and the ways in which they repeat. Any launch that happens once
// per iteration cuts the sequence into pieces of about equal length, and is called an anchor.

#include <unordered_map>

#include "analysis/statistics.hpp"
#include "analysis/steps/loops.hpp"

namespace gpudiag {

/// How much a piece's length may vary: logging, or another algorithm for another shape.
constexpr double kLengthTolerance = 0.25;

struct Anchor {
  /// What happens there.
  enum class Role : std::uint8_t {
    Other,  ///< Such as a read-back for a log.
    Kernel,
    Upload,  ///< Of a batch.
    Join,    ///< The host has waited for several streams.
    Optimizer,
  };

  std::span<const Index> positions;  ///< From its first regular piece to the end of its last.
  Role role = Role::Other;
  std::size_t period = 0;
  std::size_t regular_launches = 0;
  Nanos time = 0;
  Nanos kernel_time = 0;
  std::size_t odd_pieces = 0;  ///< Those not exactly as long as the period.
  bool even = false;           ///< Its pieces keep the GPU equally busy.
  bool grows = false;          ///< Each piece is a little longer than the one before.
  Index leading = kNoIndex;    ///< A first iteration that launched more than the others.

  Index first() const { return positions.front(); }
  Index last() const { return positions.back(); }
  double coverage() const { return ratio(regular_launches, last() - first()); }
  std::size_t overlap(const Anchor& other) const {
    const Index from = std::max(first(), other.first());
    return std::max(std::min(last(), other.last()), from) - from;
  }
};

/// Launches are numbered from 0. There can be millions, so little is kept for each.
class Sequence {
 public:
  explicit Sequence(const Timeline& timeline);

  /// The shortest period first. They point into this sequence.
  std::vector<Anchor> anchors() const;

  Boundaries boundaries(const Anchor& anchor) const;

  /// Whether one of the program's timers runs in the middle of an anchor's stretch.
  bool is_timed(const Anchor& anchor) const;

  /// Whether the stacks show that another line launches what comes `distance` after the anchor.
  bool has_own_line(const Anchor& anchor, std::size_t distance) const;

  /// How many streams run kernels in the `count` launches from the middle of an anchor's stretch.
  std::size_t kernel_streams(const Anchor& anchor, std::size_t count) const;

 private:
  struct Group {
    std::size_t count = 0;
    std::vector<Index> positions;
  };
  using Groups = std::unordered_map<std::uint64_t, Group>;

  const Step& step_of(Index launch) const { return timeline_.steps[steps_[launch]]; }
  const Work& work_of(Index launch) const { return timeline_.work[step_of(launch).work]; }
  /// The kernel, the graph, or the direction of the copy.
  std::uint64_t kind_of(Index launch) const;
  /// The same with its size.
  std::uint64_t shape_of(Index launch) const;
  Anchor::Role role_of(Index launch) const;
  Nanos kernel_time_of(const Step& launch) const;
  Nanos kernel_time_before(Index launch) const;
  void group_launches();
  void group_joins();
  void group_optimizer_updates();
  void add_anchors(std::span<const Index> at, Anchor::Role role, std::vector<Anchor>& found) const;
  bool alike(IndexRange one, IndexRange other) const;
  void drop_strange_end(std::vector<Index>& starts) const;

  const Timeline& timeline_;
  std::vector<Index> steps_;
  std::vector<Nanos> kernel_time_marks_;  ///< The kernel time before every few launches.
  Groups by_kind_;
  Groups by_shape_;
  Groups joins_;    ///< The launch after each wait, by the kind of wait.
  Groups updates_;  ///< The launch after each of the optimizer's updates, by the shapes in it.
};

}  // namespace gpudiag
