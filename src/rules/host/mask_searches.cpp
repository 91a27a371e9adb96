#include "rules/host/mask_searches.hpp"

#include "analysis/timeline/transfers.hpp"
#include "knowledge/idioms.hpp"
#include "knowledge/name_cache.hpp"

namespace gpudiag::checks {
namespace {

// The calls of one operator around its download.
constexpr Index kNearby = 8;
// A large mask is counted by two kernels, and only the first is named for it.
constexpr int kCountingKernels = 2;

class SearchFinder {
 public:
  explicit SearchFinder(const Timeline& timeline)
      : timeline_(timeline),
        counts_(timeline.trace->strings, counts_mask),
        lists_(timeline.trace->strings, lists_mask) {}

  std::optional<Index> count_before(Index download) {
    int kernels = 0;
    for (Index back = 1; back <= std::min(download, kNearby) && kernels < kCountingKernels;
         ++back) {
      const Step& step = timeline_.steps[download - back];
      if (step.kind != CallKind::KernelLaunch || !step.launches()) continue;
      if (counts_(name_of(step))) return download - back;
      ++kernels;
    }
    return std::nullopt;
  }

  Index end_after(Index download) {
    Index end = download + 1;
    for (; end < timeline_.steps.size(); ++end) {
      const Step& step = timeline_.steps[end];
      if (step.launches() ? !lists_(name_of(step)) : step.kind != CallKind::StreamSync) break;
    }
    return end;
  }

 private:
  StringId name_of(const Step& launch) const { return timeline_.work[launch.work].op->name; }

  const Timeline& timeline_;
  NameCache<bool> counts_;
  NameCache<bool> lists_;
};

}  // namespace

MaskSearches::MaskSearches(const Context& context) {
  SearchFinder finder(context.timeline);
  for (const Step& step : context.steps()) {
    const Index index = context.timeline.index_of(step);
    const OpShape* transfer = transfer_of(context.timeline, step);
    if (transfer == nullptr || transfer->direction != CopyDirection::Download || holds(index))
      continue;
    if (const std::optional<Index> first = finder.count_before(index))
      searches_.push_back({*first, finder.end_after(index)});
  }
}

bool MaskSearches::holds(Index step) const {
  const auto search = std::ranges::upper_bound(searches_, step, {}, &IndexRange::last);
  return search != searches_.end() && search->first <= step;
}

}  // namespace gpudiag::checks
