#pragma once

#include <deque>
#include <string_view>

#include "import/tables/trace_builder.hpp"

namespace gpudiag::importing {

/// Gives each call the Python stack that was active when it began.
class PythonStacks {
 public:
  /// A "python_function" event, named like "train.py(12): step".
  void add_function(Interval interval, ThreadId thread, std::string_view name);

  /// An operator's "Call stack": frames of that form, innermost first, between semicolons.
  void add_operator_stack(Interval interval, ThreadId thread, std::string_view frames);

  /// Takes the spans of another part of the same process.
  void absorb(const PythonStacks& other);

  /// Needs the calls sorted by thread, then start. Only the frames that calls use are stored.
  void assign(TraceBuilder& builder);

  struct Span {
    Nanos start = 0;
    Nanos end = 0;
    ThreadId thread = 0;
    StringId text = 0;
  };

 private:
  StringTable texts_;
  std::deque<Span> functions_;
  std::deque<Span> operator_stacks_;
};

}  // namespace gpudiag::importing
