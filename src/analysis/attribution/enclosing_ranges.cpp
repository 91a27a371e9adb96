#include "analysis/attribution/enclosing_ranges.hpp"

#include <map>
#include <set>

#include "knowledge/ranges.hpp"

namespace gpudiag {

std::vector<const Range*> enclosing_ranges(const Timeline& timeline, IndexRange steps,
                                           const std::function<bool(const Range&)>& wanted) {
  std::vector<const Range*> found(steps.size());
  if (found.empty()) return found;
  const Interval window{timeline.steps[steps.first].start, timeline.steps[steps.last - 1].start};
  std::vector<const Range*> ranges;
  for (const Range& range : timeline.trace->ranges) {
    if (range.end >= window.start && range.start <= window.end && wanted(range))
      ranges.push_back(&range);
  }
  std::ranges::stable_sort(ranges, {},
                           [](const Range* range) { return std::pair(range->start, -range->end); });

  std::map<ThreadId, std::vector<const Range*>> open;
  auto next = ranges.begin();
  for (const Step& step : steps.of(timeline.steps)) {
    for (; next != ranges.end() && (*next)->start <= step.start; ++next) {
      if ((*next)->end > step.start) open[(*next)->thread].push_back(*next);
    }
    std::vector<const Range*>& stack = open[step.call->thread];
    while (!stack.empty() && stack.back()->end <= step.start) stack.pop_back();
    if (!stack.empty()) found[timeline.index_of(step) - steps.first] = stack.back();
  }
  return found;
}

std::vector<DeclaredWork> declared_work(const Timeline& timeline, IndexRange steps,
                                        std::string_view key) {
  const auto amount_of = [&](const Range& range) {
    return range.kind == RangeKind::Annotation ? declared_number(timeline.text(range.name), key)
                                               : std::nullopt;
  };
  const std::vector<const Range*> ranges = enclosing_ranges(
      timeline, steps, [&](const Range& range) { return amount_of(range).has_value(); });
  std::map<StringId, DeclaredWork> by_name;
  std::set<const Range*> counted;
  for (Index i = 0; i < steps.size(); ++i) {
    const Step& step = timeline.steps[steps.first + i];
    if (ranges[i] == nullptr || !step.launches()) continue;
    DeclaredWork& declared = by_name[ranges[i]->name];
    if (counted.insert(ranges[i]).second) {
      declared.amount += amount_of(*ranges[i]).value_or(0);
      ++declared.ranges;
    }
    const Work& work = timeline.work[step.work];
    declared.gpu_time += timeline.gpu_time_of(step).length();
    if (declared.longest == nullptr || work.length() > declared.longest->length())
      declared.longest = &work;
  }
  std::vector<DeclaredWork> totals;
  totals.reserve(by_name.size());
  for (const auto& [name, declared] : by_name) totals.push_back(declared);
  std::ranges::stable_sort(totals, std::greater(), &DeclaredWork::gpu_time);
  return totals;
}

}  // namespace gpudiag
