#include "analysis/timeline/transfers.hpp"

#include "analysis/timeline/passes.hpp"

namespace gpudiag {
namespace {

// An input, a label and a mask in a row are ordinary; more than that could be one copy.
constexpr std::size_t kShortestRun = 6;

}  // namespace

const OpShape* transfer_of(const Timeline& timeline, const Step& step) {
  const Step* copy = &step;
  if (step.kind == CallKind::StreamSync && copy != timeline.steps.data()) --copy;
  const OpShape* op = copy->launches() && copy->kind != CallKind::GraphLaunch
                          ? timeline.work[copy->work].op
                          : nullptr;
  if (step.inferred) op = timeline.work[step.awaited].op;
  return op != nullptr && crosses_bus(*op) ? op : nullptr;
}

void mark_small_copies(Timeline& timeline) {
  std::vector<Step*> run;
  std::size_t copies = 0;
  const auto end_run = [&] {
    for (Step* step : run) step->small_copy = copies >= kShortestRun;
    run.clear();
    copies = 0;
  };
  for (Step& step : timeline.steps) {
    const OpShape* transfer = transfer_of(timeline, step);
    if (transfer != nullptr && is_small_transfer(*transfer)) {
      run.push_back(&step);
      copies += step.launches() ? 1 : 0;
    } else if (step.launches()) {
      end_run();
    }
  }
  end_run();
}

}  // namespace gpudiag
