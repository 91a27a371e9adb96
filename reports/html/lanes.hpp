#pragma once

// A device's timeline as rows of labelled boxes, for the still picture and the interactive one.

#include <string>
#include <vector>

#include "analysis/timeline/timeline.hpp"
#include "report/diagnosis.hpp"

namespace gpudiag::reports::html {

enum class Kind : std::uint8_t {
  Iteration,
  Timer,
  WrongTimer,
  Setup,
  Range,
  Function,
  Launch,
  Call,
  Wait,
  Queue,
  Kernel,
  Copy,
  Communication,
  Idle,
};
constexpr std::size_t kKinds = static_cast<std::size_t>(Kind::Idle) + 1;

struct KindStyle {
  std::string_view ink;      ///< The style sheet's class, by which the script knows the kind too.
  std::string_view meaning;  ///< For the legend; empty where the lane's name says it all.
};
KindStyle style_of(Kind kind);

/// What many slices share.
struct Label {
  Kind kind = Kind::Call;
  std::string name;
  std::string detail;

  bool operator==(const Label&) const = default;
};

struct Slice : Interval {
  Index label = 0;
  Index launch = 0;  ///< Shared by a call and the work that it queued; 0 is none.
  /// An iteration's number, a timer's true time, a call's wait, a copy's bytes or the queue's
  /// depth. For merged slices, the time that they cover; but for the queue, its greatest depth.
  std::int64_t value = 0;
  Index count = 1;  ///< More than 1 for merged slices.
};

enum class Side : std::uint8_t { Cpu, Queue, Gpu };

struct Lane {
  Side side = Side::Cpu;
  std::string name;
  std::vector<Slice> slices;  ///< By start.
};

struct Lanes {
  Interval span;
  std::vector<Label> labels;
  std::vector<Lane> lanes;             ///< From top to bottom.
  std::vector<std::string> omissions;  ///< Whole sentences.
};

Lanes build_lanes(const Diagnosis& diagnosis, std::size_t device, bool with_functions = true);

}  // namespace gpudiag::reports::html
