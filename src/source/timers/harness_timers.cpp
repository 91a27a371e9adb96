#include "source/timers/harness_timers.hpp"

#include <algorithm>
#include <map>

#include "source/timers/reads_in_order.hpp"

namespace gpudiag {
namespace {

// Where `_t0 = _timer()` and `_t1 = _timer()` end in timeit's template.
constexpr std::uint32_t kTemplateColumn = 18;

/// A template has the user's set-up and statement pasted in, which may read the clock too.
bool is_own_read(const Trace& trace, const Frame& frame) {
  const bool in_template = trace.strings[frame.file].starts_with('<');
  return !in_template || frame.column == 0 || frame.column == kTemplateColumn;
}

/// The user's frame that called the harness. A library's own use of timeit, as in an autotuner, has
/// none.
const Frame* user_of(const Trace& trace, StackId stack) {
  const bool is_timeit = trace.strings[trace.frames[stack].file] == "<timeit-src>";
  for (stack = trace.frames[stack].caller; stack != 0; stack = trace.frames[stack].caller) {
    if (trace.frames[stack].user_code) return &trace.frames[stack];
    if (is_timeit && !trace.strings[trace.frames[stack].file].ends_with("/timeit.py")) break;
  }
  return nullptr;
}

}  // namespace

void pair_harness_reads(Trace& trace, std::span<const StackId> stacks) {
  std::map<StackId, const Frame*> users;
  std::map<StackId, std::vector<StackId>> by_caller;
  for (const StackId stack : stacks) {
    const Frame* user = user_of(trace, stack);
    if (user == nullptr || !is_own_read(trace, trace.frames[stack])) continue;
    users[stack] = user;
    by_caller[trace.frames[stack].caller].push_back(stack);
  }
  // A harness calibrates and warms up first, and reports only what it times after that.
  std::map<const Frame*, StackId> last_caller;
  if (users.empty()) return;
  for_each_read(trace, [&](const ClockRead& read) {
    if (const auto user = users.find(read.stack); user != users.end()) {
      last_caller[user->second] = trace.frames[read.stack].caller;
    }
  });
  for (const auto& [user, caller] : last_caller) {
    const std::vector<StackId>& reads = by_caller[caller];
    const auto [open, close] =
        std::ranges::minmax(reads, {}, [&](StackId stack) { return trace.frames[stack].line; });
    if (open == close) continue;
    const bool has_name = !trace.strings[user->function].starts_with('<');
    trace.timer_pairs.push_back({.open = open,
                                 .close = close,
                                 .certain = reads.size() == 2,
                                 .label = has_name ? user->function : 0});
  }
}

}  // namespace gpudiag
