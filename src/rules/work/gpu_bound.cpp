#include <fmt/ranges.h>

#include "analysis/attribution/enclosing_ranges.hpp"
#include "analysis/kernels/memory_access.hpp"
#include "analysis/timeline/bandwidth.hpp"
#include "analysis/timeline/transfers.hpp"
#include "analysis/timeline/work_name.hpp"
#include "knowledge/number_types.hpp"
#include "report/kernels.hpp"
#include "rules/rule.hpp"

namespace gpudiag::checks {
namespace {

constexpr double kBusyThroughout = 0.85;
// A lone kernel fills its own span, however short it is.
constexpr Nanos kShortestWork = 100 * kMicrosecond;
constexpr std::size_t kKernelsNamed = 3;
// Little is left to gain beyond these: of a plain copy's bandwidth or a counted unit's peak, and
// of a peak on paper, which assumes the highest clock.
constexpr double kNearLimit = 0.7;
constexpr double kNearPaperLimit = 0.55;
// Of the busy time.
constexpr double kMainKernels = 0.8;

bool is_near_limit(const Context& context, const KernelGroup& group) {
  const Limiter limiter = group.limit.limiter;
  const bool computes = limiter == Limiter::Arithmetic || limiter == Limiter::TensorCores;
  if (computes && group.limit.load >= kNearLimit) return true;
  // Traffic that stays in the caches may be reading the same data again and again.
  if (!computes && limiter != Limiter::MemoryTraffic && limiter != Limiter::Unknown) return false;
  const std::optional<KernelRate> rate = rate_of(group, context.timeline);
  // Counted bytes include those that a stride wastes.
  const bool useful = group.product != nullptr || (group.counters != nullptr &&
                                                   access_of(*group.counters) == Access::Coalesced);
  return rate && useful && rate->share_of_limit >= kNearPaperLimit;
}

/// How the busy time divides by what is known of it.
struct Judgement {
  Nanos near_limit = 0;
  Nanos unjudged = 0;
};

Judgement judge(const Context& context) {
  Judgement judged;
  for (const KernelGroup& group : context.kernels.all()) {
    if (is_near_limit(context, group)) {
      judged.near_limit += group.busy;
    } else if ((group.first->is_kernel() || group.op().kind == OpKind::Graph) &&
               !rate_of(group, context.timeline)) {
      judged.unjudged += group.busy;
    }
  }
  Nanos declared = 0;
  if (const std::optional<Bandwidth> limit = copy_bandwidth(context.timeline)) {
    for (const DeclaredWork& work : declared_work(context.timeline, context.phase.steps, "bytes")) {
      if (ratio(work.amount, work.gpu_time) * kSecond >= kNearLimit * limit->bytes_per_second)
        declared += work.gpu_time;
    }
  }
  return {std::max(declared, judged.near_limit), std::max<Nanos>(0, judged.unjudged - declared)};
}

bool is_judged(const KernelReport& kernel) { return kernel.rate || !kernel.limiter.empty(); }

/// Completes "It ...", for one that is judged.
std::string standing_of(const KernelReport& kernel) {
  if (!kernel.limiter.empty() || !kernel.rate) return "is limited by " + kernel.limiter_words;
  return fmt::format("reaches {} of the card's {} limit", format_share(kernel.rate->share_of_limit),
                     kernel.rate->memory_bound ? "memory" : name_of(kernel.type));
}

std::string describe_kernels(const std::vector<KernelReport>& kernels) {
  std::vector<std::string> sentences;
  std::vector<std::string> unjudged;
  for (const KernelReport& kernel :
       std::span(kernels).first(std::min(kernels.size(), kKernelsNamed))) {
    if (&kernel != kernels.data() && kernel.share < kWorthAMention) break;
    const std::string name =
        fmt::format("{} ({})", as_code(kernel.name), format_share(kernel.share));
    if (is_judged(kernel)) {
      sentences.push_back(fmt::format("{} {}.", name, standing_of(kernel)));
    } else if (!kernel.raw_name.empty()) {
      unjudged.push_back(name);
    }
  }
  if (!unjudged.empty())
    sentences.push_back(fmt::format("No limit is known for {}.", fmt::join(unjudged, ", ")));
  return sentences.empty() ? "" : fmt::format("\n{}", fmt::join(sentences, " "));
}

/// The shares are of the work, and those that are left out are too small to matter.
std::string describe_shares(double near_limit, double unjudged, double copies) {
  std::vector<std::string> parts;
  for (const auto& [share, words] :
       {std::pair(near_limit, "runs near the card's limit"),
        {1 - near_limit - unjudged - copies, "runs below the card's limit"},
        {copies, "moves data"},
        {unjudged, "could not be compared with the card's limit"}}) {
    if (share >= kWorthAMention) parts.push_back(fmt::format("{} {}", format_share(share), words));
  }
  return fmt::format("Of that work, {}.", fmt::join(parts, ", "));
}

std::string next_step(const Context& context, const KernelReport& top, double unjudged) {
  const bool counted = !context.trace.kernel_counters.empty();
  const OpKind kind = context.totals[0].longest->op->kind;
  if (!is_judged(top) && top.raw_name.empty()) {
    return kind == OpKind::Graph
               ? "The graph was recorded as a whole, so its kernels were not judged."
               : "To go faster, move fewer bytes.";
  }
  if (!is_judged(top)) {
    return counted ? "The counters show no clear fault in it; Nsight Compute can look further."
                   : "How well it uses the card was not judged: `gpudiag trace --counters` looks "
                     "inside it.";
  }
  std::string words = fmt::format("It {}.", standing_of(top));
  if (!counted && unjudged > 1 - kMainKernels) {
    words += fmt::format(
        " Kernels with {} of the work were not judged: `gpudiag trace --counters` looks inside "
        "them.",
        format_share(unjudged));
  }
  return words;
}

/// The title's end, and what the busy share is of.
std::pair<std::string_view, std::string> scope_of(const Context& context) {
  const bool traced =
      context.share(context.account.idle_for(IdleCause::Tracer).total()) >= kWorthAMention;
  const std::string aside = traced ? ", the tracer's own pauses aside" : "";
  if (context.serves()) return {"while it has a request", "the time spent on requests" + aside};
  if (context.phase.iterations.empty()) return {"throughout", "the time" + aside};
  return {"throughout the main loop", "the steady state" + aside};
}

void add_type_shares(const Context& context, Finding& finding) {
  Nanos doubles = 0;
  Nanos plain_cores = 0;
  for (const KernelGroup& group : context.kernels.all()) {
    doubles += group.type() == NumberType::Float64 ? group.busy : 0;
    plain_cores += group.traits.without_tensor_cores ? group.busy : 0;
  }
  for (const auto& [key, time] :
       {std::pair("fp64_share", doubles), {"no_tensor_core_share", plain_cores}}) {
    if (context.share(time) >= kWorthAWarning)
      finding.evidence.push_back({key, context.share(time)});
  }
}

Findings check(const Context& context) {
  const TimeAccount& account = context.account;
  const Nanos working = account.kernels + account.communication + account.copies;
  const double busy =
      ratio(working, context.phase.judged_time() - account.idle_for(IdleCause::Tracer).total());
  if (context.phase.iterations.empty() && working < kShortestWork) return {};
  // A GPU that is busy with slow copies is not being kept fed.
  const Work* top = context.totals.empty() ? nullptr : context.totals[0].longest;
  if (busy < kBusyThroughout || top == nullptr || is_large_pageable(*top->op) ||
      is_small_transfer(*top->op)) {
    return {};
  }

  const std::vector<KernelReport> kernels = main_kernels(context);
  const Judgement judged = judge(context);
  const double near_limit = std::min(1.0, ratio(judged.near_limit, working));
  const double unjudged = ratio(judged.unjudged, working);
  const bool clears = near_limit >= kMainKernels;
  const auto [when, whole] = scope_of(context);
  Finding finding{
      .title = fmt::format("The GPU is busy {}", when),
      .observation =
          fmt::format("It worked for {} of {}. {}", format_share(busy), whole,
                      describe_shares(near_limit, unjudged, ratio(account.copies, working))),
      .explanation = "The host keeps the GPU fed, so faster host code would gain nothing." +
                     describe_kernels(kernels),
      .fix = clears ? "Nothing needs mending. Only less work would be faster, as from a better "
                      "algorithm or a lower precision."
                    : "Make those kernels faster or do less in them: a better algorithm, a lower "
                      "precision or fusion.",
      .location = kernels[0].location,
      .evidence = {{"busy_share", busy},
                   {"near_limit_share", near_limit},
                   {"unjudged_share", unjudged}},
      .focus = context.focus_midway()};
  if (2 * account.copies > working) {
    finding.title = "The GPU is busy copying";
    const auto copy = std::ranges::find_if(
        context.totals, [](const WorkTotal& total) { return !total.longest->is_kernel(); });
    if (copy != context.totals.end())
      finding.location = launch_line(context.timeline, *copy->longest);
    finding.fix = "Move fewer bytes, and keep on the GPU whatever is used again.";
  }
  if (const double share = context.share(account.communication); share >= kWorthAWarning) {
    finding.explanation += fmt::format(
        "\nCommunication kernels, which include waiting for other ranks, had the GPU to themselves "
        "for {} of the time.",
        format_share(share));
    finding.evidence.push_back({"communication_share", share});
  }
  add_type_shares(context, finding);
  std::string headline =
      clears ? "The GPU is busy, and its main kernels run about as fast as the card can."
             : fmt::format("The GPU is busy, {} of it in {}{}. {}", format_share(kernels[0].share),
                           as_code(kernels[0].name), in_brackets(kernels[0].location),
                           next_step(context, kernels[0], unjudged));
  return {{.finding = std::move(finding),
           .depth = Depth::Symptom,
           .headline = std::move(headline),
           .clears = clears}};
}

constexpr RuleText kText{
    .id = "gpu-bound",
    .summary = "The GPU is busy throughout",
    .what =
        "The GPU works nearly all the time, so the CPU is not in its way. The finding names the "
        "kernels (the functions on the GPU) that take the time, and says how near each is to the "
        "card's limit where that is known.",
    .why =
        "This is no fault in itself, but busy is not the same as efficient. Faster loading or "
        "faster Python gains nothing here. Only less GPU work does: a better algorithm, shorter "
        "numbers, or fused kernels.",
    .before = R"(
y = (a @ b) @ vector  # A product of two matrices first)",
    .after = R"(
y = a @ (b @ vector)  # The same result from two small products)",
    .ignore =
        "When the main kernels run near the card's limit and their work is needed. If they could "
        "not be judged, `gpudiag trace --counters` looks inside them.",
    .presentation = {.hint = "Kernels follow each other with hardly a gap."}};

}  // namespace

Rule gpu_bound() {
  return {.text = kText, .check = check, .needs = Needs::Work, .steady_only = true};
}

}  // namespace gpudiag::checks
