#include "analysis/attribution/launching_framework.hpp"

#include <map>
#include <set>

#include "analysis/timeline/intervals.hpp"
#include "knowledge/kernels.hpp"
#include "knowledge/name_cache.hpp"

namespace gpudiag {
namespace {

using Guess = std::optional<Framework>;

/// Tells whose a piece of work is: by its name, its launch's stack, or the range around its launch.
class Owners {
 public:
  explicit Owners(const Timeline& timeline)
      : timeline_(timeline),
        of_kernel_(timeline.trace->strings, framework_of_kernel),
        of_file_(timeline.trace->strings, framework_of_file) {
    NameCache<Guess> of_range(timeline.trace->strings, framework_of_range);
    for (const Range& range : timeline.trace->ranges) {
      if (const Guess owner = of_range(range.name))
        ranges_[*owner].push_back({range.start, range.end});
    }
    for (auto& [owner, ranges] : ranges_) ranges = merged(std::move(ranges));
  }

  Guess of(const Work& work) {
    if (const Guess owner = of_kernel_(work.op->name)) return owner;
    if (work.step == kNoIndex) return std::nullopt;
    const Step& launch = timeline_.steps[work.step];
    if (const Guess owner = of_stack(launch.call->stack)) return owner;
    for (const auto& [owner, ranges] : ranges_) {
      if (!overlapping(ranges, launch).empty()) return owner;
    }
    return std::nullopt;
  }

  /// The framework that the stacks show anywhere, if they show only one.
  Guess only_one_seen() {
    std::set<Framework> seen;
    for (const Frame& frame : timeline_.trace->frames) {
      if (const Guess owner = of_file_(frame.file)) seen.insert(*owner);
    }
    return seen.size() == 1 ? Guess(*seen.begin()) : std::nullopt;
  }

 private:
  /// What lies outside the user's line, such as a loader that calls it, launched nothing.
  Guess of_stack(StackId stack) {
    const std::vector<Frame>& frames = timeline_.trace->frames;
    for (; stack != 0 && !frames[stack].user_code; stack = frames[stack].caller) {
      if (const Guess owner = of_file_(frames[stack].file)) return owner;
    }
    return std::nullopt;
  }

  const Timeline& timeline_;
  NameCache<Guess> of_kernel_;
  NameCache<Guess> of_file_;
  std::map<Framework, std::vector<Interval>> ranges_;
};

/// Copies, and the kernels of cuBLAS and cuDNN, look the same whoever asks for them.
bool runs_only_library_work(const Timeline& timeline) {
  NameCache<KernelTraits> traits(timeline.trace->strings, classify_kernel);
  return std::ranges::all_of(timeline.work, [&](const Work& work) {
    return !work.is_kernel() || traits(work.op->name).matrix_product ||
           traits(work.op->name).planned;
  });
}

}  // namespace

Framework launching_framework(const Timeline& timeline) {
  Owners owners(timeline);
  // Copies only break a tie, since a loader of another framework may make them.
  std::map<Framework, std::pair<Nanos, Nanos>> computing_and_copying;
  for (const Work& work : timeline.work) {
    const Guess owner = owners.of(work);
    if (!owner) continue;
    auto& [computing, copying] = computing_and_copying[*owner];
    (work.op->kind == OpKind::Copy ? copying : computing) += work.length();
  }
  if (!computing_and_copying.empty()) {
    return std::ranges::max_element(computing_and_copying, {},
                                    [](const auto& each) { return each.second; })
        ->first;
  }
  if (const Guess owner = framework_of_format(timeline.trace->format)) return *owner;
  const Guess seen = owners.only_one_seen();
  return seen && runs_only_library_work(timeline) ? *seen : Framework::Cuda;
}

}  // namespace gpudiag
