// The reader of C, C++ and CUDA source. The input is a file, and its lines say where clocks were
// read, since a source file that was edited after compiling can have anything on any line.

#include <algorithm>
#include <cstdlib>

#include "source/timers/clock_use.hpp"
#include "tests/fuzz/harness.hpp"
#include "trace/stacks.hpp"

namespace gpudiag {
namespace {

constexpr std::size_t kMostStacks = 24;

/// A line that mentions a clock reads it, called from the next lines that have a call.
std::vector<StackId> invent_stacks(std::string_view text, Trace& trace) {
  std::vector<std::uint32_t> reads;
  std::vector<std::uint32_t> calls;
  for (std::uint32_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const auto has = [&](std::string_view part) { return line.find(part) != line.npos; };
    if (has("now") || has("clock") || has("time") || has("@")) reads.push_back(number);
    if (has("(") || has("}")) calls.push_back(number);
  }
  const StringId file = trace.strings.intern("main.cu");
  const auto frame = [&](std::uint32_t line, StackId caller) {
    trace.frames.push_back({.file = file,
                            .line = line,
                            .caller = caller,
                            .kind = FrameKind::Native,
                            .user_code = true});
    return static_cast<StackId>(trace.frames.size() - 1);
  };
  std::vector<StackId> stacks;
  for (const std::uint32_t line : reads) {
    stacks.push_back(frame(line, 0));
    for (std::size_t back = 2; back <= std::min<std::size_t>(calls.size(), 6); ++back) {
      stacks.push_back(frame(line, frame(calls[calls.size() - back], frame(calls.back(), 0))));
    }
    if (stacks.size() >= kMostStacks) break;
  }
  return stacks;
}

}  // namespace
}  // namespace gpudiag

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gpudiag;
  const std::string text(test::as_text(data, size));
  // Every include is the same text, so that no input reaches the machine's files.
  SourceFiles sources([&](const std::string& path) {
    return path == "main.cu" || path == "again.hpp" ? text : std::string();
  });
  Trace trace;
  const std::vector<StackId> stacks = invent_stacks(text, trace);
  for (const ClockUse& use : find_native_clock_uses(trace, stacks, sources).uses) {
    if (use.naming.depth >= user_frames(trace, use.stack).size()) std::abort();
  }
  return 0;
}
