#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "source/command_runner.hpp"
#include "source/source_files.hpp"

namespace gpudiag {

/// The value read at `stack` is one operand of a subtraction whose result the program uses.
struct ClockUse {
  StackId stack = 0;
  std::string subtraction;  ///< Any name that both operands share.
  bool closes = false;      ///< The later time, from which the earlier is taken.
  std::uint8_t depth = 0;   ///< Helpers that only return the value, such as `now()`.
  /// Tells apart timers that share code: the call site of the function, or the timer object.
  std::string owner;
  bool certain = true;

  auto operator<=>(const ClockUse&) const = default;
};

/// What the source says about some stacks.
struct ClockUses {
  std::set<ClockUse> uses;
  std::set<StackId> examined;  ///< Those without a use here are known to be no timer.
};

ClockUses find_python_clock_uses(const Trace& trace, std::span<const StackId> stacks,
                                 SourceFiles& sources, const CommandRunner& run);
ClockUses find_native_clock_uses(const Trace& trace, std::span<const StackId> stacks,
                                 SourceFiles& sources);

}  // namespace gpudiag
