#include <map>
#include <utility>

#include "analysis/attribution/host_activity.hpp"
#include "analysis/long_run/long_run.hpp"
#include "analysis/timeline/work_name.hpp"
#include "knowledge/kernels.hpp"
#include "rules/host/host_stalls.hpp"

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
// In a long run, at its start and near its end.
constexpr Nanos kIterationsCompared = 30;
constexpr Nanos kPartsForStart = 4 * kParts;

using Part = std::span<const Iteration>;

Nanos median_length(Part part) {
  std::vector<Nanos> lengths;
  for (const Iteration& iteration : part) lengths.push_back(iteration.length());
  return median(std::move(lengths));
}

bool grows_throughout(const std::array<Nanos, kParts>& medians) {
  const Nanos growth = medians.back() - medians.front();
  std::size_t rises = 0;
  double largest_jump = 1;
  for (std::size_t i = 1; i < kParts; ++i) {
    const double rise = ratio(medians[i] - medians[i - 1], growth);
    if (rise <= -2 * kLeastRise) return false;
    rises += rise >= kLeastRise ? 1 : 0;
    largest_jump = std::max(largest_jump, ratio(medians[i], medians[i - 1]));
  }
  const double factor = ratio(medians.back(), medians.front());
  return factor >= kLeastGrowth && factor / largest_jump >= kLeastGrowthInAll &&
         rises >= kFewestRises;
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
                  name_in_prose(context.trace, *example.op)),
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
  // A collective grows with the rank that it waits for.
  if (now.last->communication) return std::nullopt;
  return Growth{
      "kernel",
      fmt::format("The GPU's work grows, most of all {}: from {} to {} in an iteration. Its input "
                  "gets larger with every step.",
                  name_in_prose(context.trace, op), time_of(then.time), time_of(now.time)),
      "Work only on what is new in each step: write into a buffer of the final size, or collect "
      "the pieces and join them once. When decoding, keep a static cache of keys and values.",
      line_of(context.timeline, late, *now.last),
      {},
      [](const Work&) { return true; }};
}

std::optional<Growth> slower_host(const Context& context, const Contents& late) {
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
  // A loader's queue starts full, and its workers deliver in bunches. If they do get slower, the
  // cause lies at one of their lines, which input-starvation gives.
  if (cause == IdleCause::Input && find_stalls(context, cause).blocked()) return std::nullopt;
  const std::optional<Location> line = sampled.winner();
  return Growth{
      "host",
      fmt::format("The GPU's work stays the same, and the host's grows. The line shown is {}.",
                  line ? "where the host spends most of the last iterations' gaps"
                       : "the first to use the GPU after the gap"),
      "Stop that line from going over all the earlier steps again. If it grows a result by "
      "concatenation, collect the pieces in a list and join them once.",
      line ? line : next.winner(),
      [cause](const Work& work) { return work.idle_cause == cause; },
      {}};
}

std::uint32_t clock_in(const Context& context, Part part) {
  std::vector<std::uint32_t> clocks;
  for (const DeviceSample& sample : context.trace.device_samples) {
    if (sample.device == context.timeline.device.id &&
        Interval{part.front().start, part.back().end}.holds(sample.time)) {
      clocks.push_back(sample.sm_clock_mhz);
    }
  }
  return median(std::move(clocks));
}

/// What made the iterations `last` longer than `first`, by `rise`.
std::optional<Growth> what_grows(const Context& before, Part first, const Context& context,
                                 Part last, Nanos rise) {
  const Contents early(before.timeline, first);
  const Contents late(context.timeline, last);
  if (late.work.empty()) return std::nullopt;
  if (late.launches >= kMoreLaunches * early.launches) return more_launches(context, early, late);
  if (2 * (late.busy - early.busy) <= static_cast<double>(rise)) return slower_host(context, late);
  const double by_clock = std::max(1.0, ratio(clock_in(before, first), clock_in(context, last)));
  if (late.busy < kLeastGrowth * by_clock * early.busy) return std::nullopt;
  return longer_work(context, early, late);
}

Finding describe(const Growth& growth, std::int64_t iterations, Nanos first, Nanos last,
                 Nanos excess, double share) {
  return {.title = "Each step is slower than the one before",
          .observation =
              fmt::format("Over {}, their time grew from {} to {}, which added {} of the time.",
                          count_of(iterations, "iteration"), format_time(first), format_time(last),
                          format_share(share)),
          .explanation = growth.explanation + " A longer run loses more.",
          .fix = std::string(growth.fix),
          .location = growth.line,
          .evidence = {{"grows", std::string(growth.what)}, {"first_ns", first}, {"last_ns", last}},
          .cost_ns = excess,
          .predicted_saving = share};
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
  const std::optional<Growth> growth =
      what_grows(context, first, context, last, medians.back() - medians.front());
  if (!growth) return {};

  const Nanos start =
      std::min(medians.front(), median_length(first.first(std::max<std::size_t>(3, size / 4))));
  const Nanos excess = context.phase.time.length() - start * std::ssize(iterations);
  Finding finding = describe(*growth, std::ssize(iterations), start, medians.back(), excess,
                             context.share(excess));
  finding.focus = context.focus_at(last[size / 2].start);
  if (!set_severity(finding, context.share(excess))) return {};
  return one_finding(std::move(finding), context.claim(growth->gaps, growth->work), Depth::Pattern);
}

/// Iterations that are typical of a stretch of the run.
std::optional<Look> look_within(const LongRun& run, Interval part) {
  const Nanos usual = run.pace.median_in(part);
  const Pace::Sample& typical =
      *std::ranges::min_element(run.pace.samples, {}, [&](const Pace::Sample& sample) {
        return std::pair(!part.holds(sample.first.start), std::abs(sample.first.length() - usual));
      });
  return run.look({typical.first.start, typical.first.start + kIterationsCompared * usual});
}

std::optional<RunFinding> check_run(const LongRun& run) {
  const Pace& pace = run.pace;
  // By time, since a recording with pauses has few of the later iterations.
  const auto part = [&](Nanos index, Nanos parts) {
    const Nanos start = pace.time.start + index * (pace.time.length() / parts);
    return Interval{start, start + pace.time.length() / parts};
  };
  std::array<Nanos, kParts> medians{};
  for (std::size_t i = 0; i < kParts; ++i) {
    medians[i] = pace.median_in(part(static_cast<Nanos>(i), kParts));
    if (medians[i] == 0) return std::nullopt;
  }
  const Nanos start = std::min(medians.front(), pace.median_in(part(0, kPartsForStart)));
  if (std::cmp_less(pace.count, kFewestIterations) || start == 0 || !grows_throughout(medians))
    return std::nullopt;
  const std::optional<Look> early = look_within(run, part(0, kPartsForStart));
  std::optional<Look> found = look_within(run, part(kParts - 1, kParts));
  if (!early || !found) return std::nullopt;
  const auto late = std::make_shared<const Look>(std::move(*found));
  const Context before(early->job, 0, early->timeline().steady);
  const Context context(late->job, 0, late->timeline().steady);
  const Nanos rise = mean_iteration(context.phase) - mean_iteration(before.phase);
  if (ratio(mean_iteration(context.phase), mean_iteration(before.phase)) < kLeastGrowthInAll)
    return std::nullopt;
  const std::optional<Growth> growth =
      what_grows(before, before.phase.iterations, context, context.phase.iterations, rise);
  if (!growth) return std::nullopt;

  Nanos excess = pace.total - start * pace.count;
  for (const Pace::Stall& stall : pace.stalls) excess -= stall.excess;
  const double share = ratio(excess, pace.total);
  Finding finding = describe(*growth, pace.count, start, medians.back(), excess, share);
  finding.focus = context.focus_midway();
  if (!set_severity(finding, share)) return std::nullopt;
  return RunFinding{{.finding = std::move(finding),
                     .depth = Depth::Pattern,
                     .claims = {context.claim(growth->gaps, growth->work)},
                     .stake = share},
                    late};
}

constexpr RuleText kText{
    .id = "growing-step",
    .summary = "Steps get slower as the run goes on",
    .what =
        "Each step takes longer than the one before, because it goes over the results of all the "
        "earlier steps again. A tensor grown with torch.cat is the usual case; a state that is "
        "never detached is another.",
    .why =
        "A run of twice as many steps then takes up to four times as long. A short test looks "
        "fine, and the real run crawls.",
    .before = R"(
results = torch.empty(0, 10, device="cuda")
for x in batches:
    results = torch.cat([results, model(x)])  # Copies all of it)",
    .after = R"(
pieces = []
for x in batches:
    pieces.append(model(x))
results = torch.cat(pieces)  # Copies once)",
    .ignore =
        "When later steps really have more to do, as with inputs sorted by size or a simulation "
        "that gains particles.",
    .presentation = {.hint = "These late iterations are much longer than the first ones were.",
                     .chart = Chart::Stalls}};

}  // namespace

Rule growing_step() {
  return {.text = kText,
          .check = check,
          .check_run = check_run,
          .blind_spot = too_few_iterations<kFewestIterations>};
}

}  // namespace gpudiag::checks
