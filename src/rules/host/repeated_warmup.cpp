#include <map>
#include <numeric>
#include <set>

#include "analysis/attribution/host_activity.hpp"
#include "analysis/attribution/recompile_limit.hpp"
#include "analysis/timeline/trials.hpp"
#include "knowledge/kernels.hpp"
#include "knowledge/name_cache.hpp"
#include "report/summary.hpp"
#include "rules/host/setup_advice.hpp"
#include "rules/rule.hpp"

namespace gpudiag::checks {
namespace {

// Costs that have died down by the last part of the loop were warm-up after all.
constexpr double kLastPart = 0.6;

constexpr double kMost = 0.5;
constexpr double kNearlyAll = 0.9;

bool is_setup(const OneTimeCost& cost) {
  return cost.cause != OneTimeCause::Tracer && cost.cause != OneTimeCause::Allocation;
}

Nanos setup_time(const Timeline& timeline, Interval window) {
  Nanos total = 0;
  for (const OneTimeCost& cost : overlapping(timeline.one_time_costs, window)) {
    total += is_setup(cost) ? cost.overlap(window) : 0;
  }
  return total;
}

/// On the host: launches can be far ahead of the iteration's time on the GPU.
Interval host_time(const Timeline& timeline, IndexRange steps) {
  if (steps.size() == 0) return {};
  return {timeline.silence_before(steps.first).start, timeline.steps[steps.last - 1].end};
}

/// Whether most of these iterations launch another amount of work than any before them.
bool sizes_change(const Timeline& timeline, std::span<const Iteration* const> iterations) {
  std::set<std::uint64_t> sizes;
  for (const Iteration* iteration : iterations) {
    std::uint64_t size = 0;
    for (const Step& step : iteration->steps.of(timeline.steps)) {
      if (!launches_for_program(timeline, step)) continue;
      const OpShape& op = *timeline.work[step.work].op;
      size += op.blocks + op.bytes;
    }
    sizes.insert(size);
  }
  return ratio(sizes.size() - 1, iterations.size() - 1) > kMost;
}

/// Who did the set-up of a phase, and for which line.
class SetupSources {
 public:
  explicit SetupSources(const Context& context) : context_(context), lines_(context.timeline) {
    const Timeline& timeline = context.timeline;
    NameCache<KernelTraits> traits(context.trace.strings, classify_kernel);
    Nanos unexplained = 0;
    int kernels_since = 0;
    for (const Step& step : context.steps()) {
      const Interval stretch{timeline.silence_before(timeline.index_of(step)).start, step.end};
      const Nanos time = setup_time(timeline, stretch);
      if (time > 0) {
        add(step, stretch, time);
        unexplained += time;
        kernels_since = 0;
      }
      if (!launches_for_program(timeline, step) || !timeline.work[step.work].is_kernel()) continue;
      const bool planned = traits(timeline.work[step.work].op->name).planned;
      if (planned) before_planned_ += unexplained;
      if (planned || ++kernels_since > kHelperKernels) unexplained = 0;
    }
  }

  bool before_planned_kernels() const { return ratio(before_planned_, total_) > kMost; }

  bool tunes_in_python() const {
    return std::ranges::any_of(
        stacks_, [&](const auto& each) { return is_in_autotuner(context_.trace, each.first); });
  }

  /// From the stacks. Without them, only XLA and torch.compile give themselves away.
  std::optional<Compiler> compiler(OneTimeCause cause) const {
    std::map<Compiler, Nanos> votes;
    for (const auto& [stack, time] : stacks_) {
      if (const auto compiler = compiler_of(context_.trace, stack)) votes[*compiler] += time;
    }
    if (const auto* best = heaviest(votes); best && ratio(best->second, total_) >= kNotInPassing)
      return best->first;
    if (cause != OneTimeCause::Jit) return std::nullopt;
    if (context_.framework == Framework::Jax) return Compiler::Xla;
    const bool generated = std::ranges::any_of(context_.totals, [&](const WorkTotal& total) {
      return is_generated_kernel(context_.timeline.text(total.longest->op->name));
    });
    return generated && !before_planned_kernels() ? std::optional(Compiler::Dynamo) : std::nullopt;
  }

  std::optional<Location> location(bool compiles) const {
    std::map<StackId, Nanos> sites;
    for (const auto& [stack, time] : stacks_) sites[compile_site(context_.trace, stack)] += time;
    sites.erase(0);
    if (!compiles || sites.empty()) return lines_.winner();
    return locate(context_.trace, heaviest(sites)->first);
  }

 private:
  // A plan may begin with kernels that only pack its input.
  static constexpr int kHelperKernels = 2;
  // Many calls and samples have no stack, or only a part of one.
  static constexpr double kNotInPassing = 0.2;

  template <class Key>
  static const std::pair<const Key, Nanos>* heaviest(const std::map<Key, Nanos>& votes) {
    const auto best = std::ranges::max_element(votes, {}, [](auto& each) { return each.second; });
    return best != votes.end() ? &*best : nullptr;
  }

  void add(const Step& step, Interval stretch, Nanos time) {
    total_ += time;
    lines_.add(step, time);
    lines_.add_sampled(stretch, time);
    stacks_[step.call->stack] += time;
    const std::vector<StackId> sampled = stacks_during(context_.timeline, stretch);
    for (const StackId stack : sampled) stacks_[stack] += time / std::ssize(sampled);
  }

  const Context& context_;
  LineVotes lines_;
  std::map<StackId, Nanos> stacks_;
  Nanos total_ = 0;
  Nanos before_planned_ = 0;
};

Findings check_recurring(const Context& context) {
  const Timeline& timeline = context.timeline;
  const auto iterations = context.phase.steady_iterations();
  RecurringSum cost;
  std::vector<const Iteration*> paying;
  for (const Iteration& iteration : iterations) {
    const Nanos time = setup_time(timeline, host_time(timeline, iteration.steps));
    if (ratio(time, iteration.length()) < kWorthAMention) continue;
    cost.add(time);
    paying.push_back(&iteration);
  }
  if (cost.count() < kRecurring ||
      ratio(paying.back() - iterations.data() + 1, iterations.size()) < kLastPart)
    return {};

  OneTimeTotals totals = one_time_totals(timeline, host_time(timeline, context.phase.steps));
  const auto total_of = [&](OneTimeCause cause) -> Nanos& {
    return totals[static_cast<std::size_t>(cause)];
  };
  total_of(OneTimeCause::Tracer) = total_of(OneTimeCause::Allocation) = 0;
  const auto main = static_cast<OneTimeCause>(std::ranges::max_element(totals) - totals.begin());
  const SetupSources sources(context);
  const std::optional<Compiler> compiler = sources.compiler(main);
  const bool tunes_in_python = sources.tunes_in_python();
  const SetupAdvice advice = advice_on({.cause = main,
                                        .framework = context.framework,
                                        .compiler = compiler,
                                        .tunes_in_python = tunes_in_python,
                                        .before_planned_kernels = sources.before_planned_kernels(),
                                        .sizes_change = sizes_change(timeline, paying)});
  const bool one_cause =
      ratio(total_of(main), std::reduce(totals.begin(), totals.end())) >= kNearlyAll;
  const std::string paid_for =
      fmt::format("{}{}", one_cause ? "" : "set-up, chiefly ", name_of(main).label);
  Finding finding{
      .title = std::string(advice.title),
      .observation = fmt::format("{} of {} paid about {} for {}, {} of the time in all.",
                                 cost.count(), count_of(std::ssize(iterations), "iteration"),
                                 format_time(cost.total() / cost.count()), paid_for,
                                 format_share(std::min(1.0, context.share(cost.total())))),
      .explanation = fmt::format("{} In total: {}.", advice.reason, list_parts(itemise(totals))),
      .fix = std::string(advice.fix),
      .location = sources.location(compiler.has_value() || tunes_in_python),
      .evidence = {{"cause", std::string(name_of(main).id)}, {"iterations", cost.count()}},
      .cost_ns = cost.total(),
      .focus = context.focus_at(paying.back()->start)};
  const Nanos one_off = cost.total() - cost.recurring();
  const bool worth_it = context.weigh(
      finding, ratio(cost.recurring(), context.phase.time.length() - one_off),
      [&](const Step& step, StepPlan& plan) {
        plan.think -= std::min(
            plan.think, setup_time(timeline, timeline.silence_before(timeline.index_of(step))));
        plan.own -= std::min(plan.own, setup_time(timeline, step));
        const auto tuning = overlapping(timeline.one_time_costs, step);
        const bool trial = (!tuning.empty() && tuning.back().cause == OneTimeCause::Autotuning) ||
                           (step.launches() && !launches_for_program(timeline, step));
        // A plan that is kept needs no new workspace either, and its code stays loaded.
        if (trial || manages_memory(step.kind) || step.kind == CallKind::ModuleUnload)
          plan.remove();
      });
  if (!worth_it) return {};
  explain_larger_saving(finding, context.share(cost.total()),
                        "the set-up also allocates and unloads, and keeps the host from getting "
                        "ahead of the GPU");
  // The allocations and trial kernels of a new plan are part of making it.
  const auto is_trial = [&](const Work& work) {
    if (work.step == kNoIndex) return false;
    const Step& launch = timeline.steps[work.step];
    return context.in_setup(launch) || !launches_for_program(timeline, launch);
  };
  const auto waits_for_setup = [&](const Work& work) {
    return work.idle_cause == IdleCause::OneTimeCost || work.idle_cause == IdleCause::Allocation ||
           is_trial(work);
  };
  return one_finding(std::move(finding), context.claim(waits_for_setup, is_trial), Depth::Root);
}

/// The compilations are over, but what they were for is lost for the rest of the run.
Findings check_limit(const Context& context) {
  const std::optional<RecompileLimit> limit = find_recompile_limit(context.timeline);
  if (!limit) return {};
  const auto is_eager = [&](const Work& work) {
    return std::ranges::binary_search(limit->eager_launches, work.step);
  };
  Claim claim = context.claim(
      [&](const Work& work) {
        return is_eager(work) && (work.idle_cause == IdleCause::Launching ||
                                  work.idle_cause == IdleCause::Scheduling ||
                                  work.idle_cause == IdleCause::OneTimeCost);
      },
      is_eager);
  const Nanos eager = total_length(claim.time);
  Finding finding{
      .title = "torch.compile recompiled a function until it gave up",
      .observation = fmt::format("It was compiled {} times, which took {} after the first. Since "
                                 "then it runs uncompiled, for {} of the steady time.",
                                 limit->compilations, format_time(limit->recompile_time),
                                 format_share(context.share(eager))),
      .explanation =
          "Compiled code is guarded by the shapes and the Python values that it was made for, and "
          "each call that fails the guards compiles again. At "
          "torch._dynamo.config.recompile_limit, "
          "Dynamo stops compiling and runs the function eagerly.",
      .fix =
          "Keep what changes from call to call out of the guards: pass a number as a tensor, "
          "leave a string out, and use dynamic=True for a shape. TORCH_LOGS=recompiles names "
          "the guard that fails. Raise recompile_limit only if there are just a few more cases.",
      .location = locate(context.trace, limit->site),
      .evidence = {{"cause", std::string(name_of(OneTimeCause::Jit).id)},
                   {"iterations", limit->compilations},
                   {"eager_ns", eager}},
      .cost_ns = limit->recompile_time + eager,
      .focus = {0, limit->recompiling.start, limit->recompiling.end}};
  // The trace does not show how fast the whole run would be if compiled, so there is no prediction.
  if (!set_severity(finding, context.share(finding.cost_ns))) return {};
  Findings findings = one_finding(std::move(finding), std::move(claim), Depth::Root);
  findings[0].lasts = true;
  return findings;
}

Findings check(const Context& context) {
  Findings findings = check_recurring(context);
  return findings.empty() ? check_limit(context) : findings;
}

constexpr RuleText kText{
    .id = "repeated-warmup",
    .summary = "Autotuning, compilation or planning happens again and again",
    .what =
        "Compilers and libraries prepare once for each case that they meet, and keep the result. "
        "Here the loop keeps bringing new cases: a new input shape, a changing Python number "
        "under torch.compile, a new tl.constexpr in Triton, or a new function object in JAX.",
    .why =
        "Compiling, or trying out algorithms, takes from milliseconds to many seconds, and is "
        "meant to be repaid by thousands of fast steps. When it comes back in every step, it is "
        "most of the run.",
    .before = R"(
torch.backends.cudnn.benchmark = True  # Tries algorithms for each shape
for x in clips:  # Each has another length
    y = model(x))",
    .after = R"(
torch.backends.cudnn.benchmark = True
for x in clips:
    y = model(F.pad(x, (0, -x.shape[-1] % 256)))  # Only a few lengths)",
    .ignore =
        "When there are only so many cases, and the real run is long enough to have seen them all "
        "early on. Trace a longer run to find out.",
    .presentation = {.hint = "The set-up row fills again and again, and the GPU idles meanwhile.",
                     .chart = Chart::Breakdown}};

}  // namespace

Rule repeated_warmup() { return {.text = kText, .check = check, .steady_only = true}; }

}  // namespace gpudiag::checks
