#include <map>

#include "knowledge/idioms.hpp"
#include "report/summary.hpp"
#include "rules/rule.hpp"

namespace gpudiag::checks {
namespace {

constexpr Advice kDeviceFix{
    .cuda =
        "Allocate once outside the loop and reuse the buffer, or use cudaMallocAsync and "
        "cudaFreeAsync.",
    .pytorch =
        "Remove torch.cuda.empty_cache() from the loop. If there is no such call, memory is nearly "
        "full: use a smaller batch, or PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
    .jax = "Use JAX's default allocator: unset XLA_PYTHON_CLIENT_ALLOCATOR.",
    .cupy = "Leave CuPy's memory pool on, and do not call free_all_blocks() in the loop."};
constexpr std::string_view kPinnedFix =
    "Allocate the pinned buffer once, outside the loop, and reuse it.";
constexpr std::string_view kThrustFix =
    "Thrust allocates scratch memory or a vector here in each call. Make vectors outside the loop, "
    "and give algorithms a caching allocator, as in thrust::cuda::par(allocator).";

// Less is noise, and a kernel that changes by more is doing other work.
constexpr double kLeastSlowdown = 1.03;
constexpr double kMostSlowdown = 1.3;

bool frees(const Step& step) {
  return step.kind == CallKind::Free || step.kind == CallKind::HostFree;
}

struct KernelTimes {
  Nanos total = 0;
  std::int64_t count = 0;
};

std::map<const OpShape*, KernelTimes> kernel_times(std::span<const Work> all) {
  std::map<const OpShape*, KernelTimes> times;
  for (const Work& work : all) {
    if (!work.is_kernel()) continue;
    KernelTimes& same = times[work.op];
    same = {same.total + work.length(), same.count + 1};
  }
  return times;
}

/// How many times as long the steady kernels take as they did before the loop first freed memory.
/// 1 unless the trace shows a slowdown that the card's clock does not explain.
double slowdown_since_first_free(const Context& context) {
  const Timeline& timeline = context.timeline;
  const bool throttled =
      std::ranges::any_of(context.trace.device_samples, [&](const DeviceSample& sample) {
        return sample.device == timeline.device.id && context.phase.time.holds(sample.time) &&
               (sample.throttle_reasons & kThrottled) != 0;
      });
  const auto loop = std::span(timeline.steps).subspan(context.phase.iterations[0].steps.first);
  const auto first_free = std::ranges::find_if(loop, [&](const Step& step) {
    return step.kind == CallKind::Free && !context.in_setup(step);
  });
  if (throttled || first_free == loop.end()) return 1;
  const auto early =
      kernel_times(std::span(timeline.work).first(timeline.work_at(first_free->end)));
  Nanos slowed = 0;
  Nanos unslowed = 0;
  for (const auto& [shape, steady] : kernel_times(context.work())) {
    const auto first = early.find(shape);
    const Nanos expected =
        first == early.end() ? 0 : first->second.total / first->second.count * steady.count;
    const double change = ratio(steady.total, expected);
    slowed += steady.total;
    unslowed += change >= 1 / kMostSlowdown && change <= kMostSlowdown ? expected : steady.total;
  }
  const double slowdown = ratio(slowed, unslowed);
  return slowdown >= kLeastSlowdown ? slowdown : 1;
}

/// A pool allocates only because something made it free. But a destructor has no line of its own.
std::optional<Location> line_to_change(const LineVotes& free_lines,
                                       const LineVotes& allocation_lines) {
  const std::optional<Location> line = free_lines.winner();
  const bool ends_scope = line && line->text.starts_with('}');
  return ends_scope ? allocation_lines.winner().value_or(*line) : line;
}

Findings check(const Context& context) {
  const auto churns = [&](const Step& step) {
    return manages_memory(step.kind) && !context.in_setup(step);
  };
  std::int64_t allocations = 0;
  std::int64_t releases = 0;
  Nanos allocating = 0;
  Nanos freeing = 0;
  Nanos waiting = 0;
  Nanos pinned = 0;
  LineVotes free_lines(context.timeline);
  LineVotes allocation_lines(context.timeline);
  for (const Step& step : context.steps()) {
    if (!churns(step)) continue;
    ++(frees(step) ? releases : allocations);
    (frees(step) ? freeing : allocating) += step.length() - step.wait;
    waiting += step.wait;
    if (step.kind == CallKind::HostAllocate || step.kind == CallKind::HostFree)
      pinned += step.length() - step.wait;
    (frees(step) ? free_lines : allocation_lines).add(step);
  }
  if (std::min(allocations, releases) < kRecurring || context.phase.iterations.empty()) return {};

  const Nanos idle = context.account.idle_for(IdleCause::Allocation).total();
  const bool mostly_pinned = 2 * pinned > allocating + freeing;
  Finding finding{
      .title = fmt::format("{} memory is allocated and freed in the loop",
                           mostly_pinned ? "Pinned" : "GPU"),
      .observation =
          fmt::format("{}, freed again each time, left the GPU idle for {} of the time.",
                      context.rate(allocations, "allocation"), format_share(context.share(idle))),
      .explanation = fmt::format(
          "An allocation costs {} and a free {}. A free also waits for all queued work, "
          "here {} on average, so the host never gets ahead of the GPU.",
          format_time(allocating / allocations), format_time(freeing / releases),
          format_time(waiting / releases)),
      .fix = std::string(mostly_pinned ? kPinnedFix : context.in_framework(kDeviceFix)),
      .location = line_to_change(free_lines, allocation_lines),
      .evidence = {{"allocations", allocations},
                   {"frees", releases},
                   {"allocate_ns", allocating},
                   {"free_own_ns", freeing},
                   {"free_wait_ns", waiting}},
      .cost_ns = idle,
      .focus = context.focus_on(IdleCause::Allocation)};
  if (!mostly_pinned && finding.location && uses_thrust(finding.location->text))
    finding.fix = kThrustFix;
  const double slowdown = slowdown_since_first_free(context);
  if (slowdown > 1) {
    finding.explanation +=
        fmt::format(" The kernels also take {} longer than they did before the first free.",
                    format_share(slowdown - 1));
    finding.evidence.push_back({"kernel_slowdown", slowdown});
  }
  const bool worth_it = context.weigh(finding, context.idle_share(IdleCause::Allocation),
                                      [&](const Step& step, StepPlan& plan) {
                                        if (churns(step)) plan.remove();
                                        if (step.kind == CallKind::KernelLaunch)
                                          plan.gpu_time = scaled(plan.gpu_time, 1 / slowdown);
                                      });
  if (!worth_it) return {};
  return one_finding(std::move(finding), context.claim_gaps(IdleCause::Allocation));
}

constexpr RuleText kText{
    .id = "allocation-churn",
    .summary = "Memory is allocated and freed in every iteration",
    .what =
        "The loop asks the driver for memory and gives it back, again and again. Frameworks keep "
        "freed memory in a pool to avoid this, but torch.cuda.empty_cache() throws that pool "
        "away.",
    .why =
        "cudaMalloc and cudaFree can each take a millisecond, and cudaFree also waits for all the "
        "GPU's queued work. The GPU idles meanwhile.",
    .before = R"(
for batch in batches:
    train(batch)
    torch.cuda.empty_cache())",
    .after = R"(
for batch in batches:
    train(batch)  # Reuses the last step's memory)",
    .ignore = "When another program on the same card needs the memory between your steps.",
    .presentation = {.hint = "The GPU idles while the CPU allocates and frees memory.",
                     .chart = Chart::Breakdown}};

}  // namespace

Rule allocation_churn() { return {.text = kText, .check = check}; }

}  // namespace gpudiag::checks
