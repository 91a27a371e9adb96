#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "source/command_runner.hpp"
#include "source/source_files.hpp"

namespace gpudiag {

/// Where people would look for a read's timer, and what the source calls it there.
struct Naming {
  std::uint8_t depth = 0;  ///< Frames of helpers that only keep time, such as `now()`.
  std::string label;       ///< A text that the program gives the timer, or prints before it.
  std::string variable;

  auto operator<=>(const Naming&) const = default;
};

/// The value read at `stack` is one operand of a subtraction whose result the program uses.
struct ClockUse {
  StackId stack = 0;
  std::string subtraction;  ///< Any name that both operands share.
  bool closes = false;      ///< The later time, from which the earlier is taken.
  /// Tells apart timers that share code: the call site of the function, or the timer object.
  std::string owner;
  bool certain = true;
  Naming naming;

  auto operator<=>(const ClockUse&) const = default;
};

/// What the source says about some stacks.
struct ClockUses {
  std::set<ClockUse> uses;
  std::set<StackId> examined;  ///< Those that are neither used nor unclear are no timer.
  /// Reads that may be part of a timer which could not be followed.
  std::vector<UnpairedRead> unclear;
};

ClockUses find_python_clock_uses(const Trace& trace, std::span<const StackId> stacks,
                                 SourceFiles& sources, const CommandRunner& run);
ClockUses find_native_clock_uses(const Trace& trace, std::span<const StackId> stacks,
                                 SourceFiles& sources);

}  // namespace gpudiag
