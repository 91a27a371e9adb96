#include <map>

#include "analysis/attribution/host_activity.hpp"
#include "analysis/timeline/work_name.hpp"
#include "knowledge/kernels.hpp"
#include "rules/rule.hpp"

namespace gpudiag::checks {
namespace {

// Growth must show from each part of the run to the next, which a single change of pace does not.
constexpr std::size_t kParts = 5;
constexpr std::size_t kFewestIterations = 3 * kParts;
constexpr double kLeastRise = 0.05;  // Of the whole growth.
constexpr std::size_t kFewestRises = 3;
// A host's own pace drifts by up to half, and a throttled card loses less.
constexpr double kLeastGrowth = 1.5;
constexpr double kLeastGrowthInAll = 1.25;
constexpr double kMoreLaunches = 1.2;

using Part = std::span<const Iteration>;

Nanos median_length(Part part) {
  std::vector<Nanos> lengths;
  for (const Iteration& iteration : part) lengths.push_back(iteration.length());
  return median(std::move(lengths));
}

bool grows_throughout(const std::array<Nanos, kParts>& medians) {
  const Nanos growth = medians.back() - medians.front();
  std::size_t rises = 0;
  for (std::size_t i = 1; i < kParts; ++i) {
    const double rise = ratio(medians[i] - medians[i - 1], growth);
    if (rise <= -2 * kLeastRise) return false;
    rises += rise >= kLeastRise ? 1 : 0;
  }
  return ratio(medians.back(), medians.front()) >= kLeastGrowth && rises >= kFewestRises;
}

/// What one part's iterations hold on average.
struct Contents {
  struct Kernel {
    double launches = 0;
    double time = 0;
    const Work* last = nullptr;
  };

  Contents(const Timeline& timeline, Part part)
      : work(IndexRange{timeline.work_at(part.front().start), timeline.work_at(part.back().end)}.of(
            timeline.work)) {
    const double each = ratio(1, part.size());
    for (const Work& one : work) {
      Kernel& kernel = kernels[{one.op->name, one.op->direction}];
      kernel = {kernel.launches + each, kernel.time + each * static_cast<double>(one.busy()), &one};
      launches += each;
      busy += each * static_cast<double>(one.busy());
    }
  }

  /// How much more of `figure` each kernel has here than in `early`; the largest, with its kernel.
  std::pair<Kernel, Kernel> most_grown(const Contents& early, double Kernel::* figure) const {
    std::pair<Kernel, Kernel> best;
    for (const auto& [name, now] : kernels) {
      const auto found = early.kernels.find(name);
      const Kernel then = found != early.kernels.end() ? found->second : Kernel();
      if (best.second.last == nullptr ||
          now.*figure - then.*figure > best.second.*figure - best.first.*figure)
        best = {then, now};
    }
    return best;
  }

  std::span<const Work> work;
  std::map<std::pair<StringId, CopyDirection>, Kernel> kernels;
  double launches = 0;
  double busy = 0;
};

std::string time_of(double nanoseconds) { return format_time(std::llround(nanoseconds)); }

std::optional<Location> line_of(const Timeline& timeline, const Contents& late,
                                const Work& example) {
  LineVotes lines(timeline);
  for (const Work& work : late.work) {
    if (work.op->name == example.op->name && work.op->direction == example.op->direction)
      lines.add(work, work.length());
  }
  const std::optional<Location> line = lines.winner();
  return line ? line : launch_line(timeline, example);
}

using WorkTest = Context::WorkTest;

struct Growth {
  std::string_view what;
  std::string explanation;
  std::string_view fix;
  std::optional<Location> line;
  WorkTest gaps;
  WorkTest work;
};

Growth more_launches(const Context& context, const Contents& early, const Contents& late) {
  const Work& example = *late.most_grown(early, &Contents::Kernel::launches).second.last;
  return {
      "launches",
      fmt::format("The launches in an iteration grow from {} to {}, most of all those of {}.",
                  std::llround(early.launches), std::llround(late.launches),
                  readable_name(context.trace, *example.op)),
      "Keep a running result instead of going over all the earlier steps again. In training, also "
      "detach any state that is carried from one step to the next.",
      line_of(context.timeline, late, example),
      [](const Work&) { return true; },
      [name = example.op->name](const Work& work) { return work.op->name == name; }};
}

std::optional<Growth> longer_work(const Context& context, const Contents& early,
                                  const Contents& late) {
  const auto [then, now] = late.most_grown(early, &Contents::Kernel::time);
  const OpShape& op = *now.last->op;
  // Attention has to read a cache that each token adds to.
  if (classify_kernel(context.timeline.text(op.name)).attention) return std::nullopt;
  return Growth{
      "kernel",
      fmt::format("The GPU's work grows, most of all {}: from {} to {} in an iteration. Its input "
                  "gets larger with every step.",
                  readable_name(context.trace, op), time_of(then.time), time_of(now.time)),
      "Work only on what is new in each step: write into a buffer of the final size, or collect "
      "the pieces and join them once. When decoding, keep a static cache of keys and values.",
      line_of(context.timeline, late, *now.last),
      {},
      [](const Work&) { return true; }};
}

Growth slower_host(const Context& context, const Contents& late) {
  LineVotes sampled(context.timeline);
  LineVotes next(context.timeline);
  std::array<Nanos, kIdleCauses> by_cause{};
  for (const Work& work : late.work) {
    if (work.step == kNoIndex || work.idle_before() == 0) continue;
    sampled.add_sampled(work.gap(), work.idle_before());
    next.add(work, work.idle_before());
    by_cause[static_cast<std::size_t>(work.idle_cause)] += work.idle_before();
  }
  const auto cause = static_cast<IdleCause>(std::ranges::max_element(by_cause) - by_cause.begin());
  const std::optional<Location> line = sampled.winner();
  return {"host",
          fmt::format("The GPU's work stays the same, and the host's grows. The line shown is {}.",
                      line ? "where the host spends most of the last iterations' gaps"
                           : "the first to use the GPU after the gap"),
          "Stop that line from going over all the earlier steps again. If it grows a result by "
          "concatenation, collect the pieces in a list and join them once.",
          line ? line : next.winner(),
          [cause](const Work& work) { return work.idle_cause == cause; },
          {}};
}

/// How much slower the card's clock alone would make the last part.
double clock_slowdown(const Context& context, Part first, Part last) {
  const auto clock_in = [&](Part part) {
    std::vector<std::uint32_t> clocks;
    for (const DeviceSample& sample : context.trace.device_samples) {
      if (sample.device == context.timeline.device.id &&
          Interval{part.front().start, part.back().end}.holds(sample.time)) {
        clocks.push_back(sample.sm_clock_mhz);
      }
    }
    return median(std::move(clocks));
  };
  return std::max(1.0, ratio(clock_in(first), clock_in(last)));
}

Findings check(const Context& context) {
  const Part iterations = context.phase.steady_iterations();
  if (iterations.size() < kFewestIterations) return {};
  const std::size_t size = iterations.size() / kParts;
  const Part first = iterations.first(size);
  const Part last = iterations.last(size);
  std::array<Nanos, kParts> medians{};
  for (std::size_t i = 0; i < kParts; ++i) {
    medians[i] =
        median_length(iterations.subspan(i * (iterations.size() - size) / (kParts - 1), size));
  }
  // Iterations that overlap in several streams end in bunches, which moves only their median.
  const auto length_of = [](Part part) { return part.back().end - part.front().start; };
  if (!grows_throughout(medians) || ratio(length_of(last), length_of(first)) < kLeastGrowthInAll)
    return {};
  const Contents early(context.timeline, first);
  const Contents late(context.timeline, last);
  if (late.work.empty()) return {};
  const bool on_gpu =
      2 * (late.busy - early.busy) > static_cast<double>(medians.back() - medians.front());
  std::optional<Growth> growth;
  if (late.launches >= kMoreLaunches * early.launches) {
    growth = more_launches(context, early, late);
  } else if (!on_gpu) {
    growth = slower_host(context, late);
  } else if (late.busy >= kLeastGrowth * clock_slowdown(context, first, last) * early.busy) {
    growth = longer_work(context, early, late);
  }
  if (!growth) return {};

  const Nanos start =
      std::min(medians.front(), median_length(first.first(std::max<std::size_t>(3, size / 4))));
  const Nanos excess = context.phase.time.length() - start * std::ssize(iterations);
  Finding finding{.title = "Each step is slower than the one before",
                  .observation = fmt::format(
                      "Over {}, their time grew from {} to {}, which added {} of the time.",
                      count_of(std::ssize(iterations), "iteration"), format_time(start),
                      format_time(medians.back()), format_share(context.share(excess))),
                  .explanation = growth->explanation + " A longer run loses more.",
                  .fix = std::string(growth->fix),
                  .location = growth->line,
                  .evidence = {{"grows", std::string(growth->what)},
                               {"first_ns", start},
                               {"last_ns", medians.back()}},
                  .cost_ns = excess,
                  .predicted_saving = context.share(excess),
                  .focus = context.focus_at(last[size / 2].start)};
  if (!set_severity(finding, context.share(excess))) return {};
  return one_finding(std::move(finding), context.claim(growth->gaps, growth->work), Depth::Pattern);
}

}  // namespace

Rule growing_step() {
  return {
      .text = {"growing-step",
               "Steps get slower as the run goes on",
               "A step that copies, adds up or searches everything from the steps before it takes "
               "longer each time, so the whole run takes quadratic time. A result grown with "
               "torch.cat is the usual case; a state that is never detached is another.\n\n"
               "The finding says what grows: the host's time at a line, the launches in a step, or "
               "a kernel. Warm-up, a throttled clock, a queue that fills and attention over a "
               "growing cache are not reported.\n\n"
               "Work only on what is new in each step, and join the pieces once at the end.",
               {.hint = "These late iterations are much longer than the first ones were.",
                .chart = Chart::Stalls}},
      .check = check,
      .blind_spot = too_few_iterations<kFewestIterations>};
}

}  // namespace gpudiag::checks
