#include "analysis/attribution/host_activity.hpp"
#include "analysis/attribution/idle_parts.hpp"
#include "analysis/timeline/transfers.hpp"
#include "knowledge/chores.hpp"
#include "knowledge/host_code.hpp"
#include "rules/host/host_stalls.hpp"
#include "rules/host/workers.hpp"

namespace gpudiag::checks {
namespace {

// One line's cure is the finding's only if the line has this much of the time.
constexpr double kMainLine = 0.4;

// Copying an array takes under a nanosecond a byte, and reading a Python object tens of them.
constexpr double kSlowNanosPerByte = 2;

constexpr std::string_view kMoveIt =
    "Move it out of the loop, onto another thread or onto the GPU.";

constexpr std::string_view kPrepareAhead =
    "Do this work once before the loop and keep its results, or in another process while the GPU "
    "works on the previous step.";

constexpr std::string_view kPrepareRequests =
    "Make this work cheaper or move it to the GPU, or prepare one request in another process while "
    "the GPU works on the previous one.";

constexpr Advice kKeepOnGpu{
    .cuda =
        "Do this work in a kernel and download only its result, or queue the next GPU work before "
        "starting on it.",
    .pytorch =
        "Do this work on the GPU with torch operations, and call .cpu() or .tolist() only on the "
        "final result.",
    .jax = "Do this work on the GPU with jax.numpy under jit, and fetch only the final result.",
    .cupy = "Do this work on the GPU with CuPy, and call .get() only on the final result."};
constexpr Advice kComputeOnGpu{
    .cuda =
        "Do this work in a kernel, or on another thread while the GPU works on the previous step.",
    .pytorch =
        "Do this work on the GPU with torch operations, or once before the loop if its result does "
        "not change.",
    .jax =
        "Do this work on the GPU with jax.numpy under jit, or once before the loop if its result "
        "does not change.",
    .cupy =
        "Do this work on the GPU with CuPy, or once before the loop if its result does not "
        "change."};

struct Cure {
  std::string title = "The GPU waits for other work on the host";
  std::string fix;
  bool spares_upload = false;
};

std::string what_ran(const HostStalls& stalls) {
  if (!stalls.spots.empty()) return fmt::format("That time goes to {}.", describe(stalls.spots));
  std::string text =
      stalls.range.empty()
          ? "The trace shows only that the host launched nothing, not what it did instead."
          : fmt::format("Most of that time is inside \"{}\".", stalls.range);
  if (stalls.next_line) text += " The line shown is the first to use the GPU after the gap.";
  return text;
}

/// Logging or saving, unless the loop itself lies inside a function that is named so.
bool is_chore(const Context& context, const HostStalls& stalls) {
  const Index main_launch = context.totals[0].longest->step;
  const Chore of_loop =
      main_launch == kNoIndex
          ? Chore::Unknown
          : chore_of_stack(context.trace, context.timeline.steps[main_launch].call->stack);
  return stalls.mostly_at([&](StackId stack) {
    const Chore chore = chore_of_stack(context.trace, stack);
    return chore != of_loop && (chore == Chore::Logging || chore == Chore::Checkpoint);
  });
}

/// Whether a batch is uploaded after the stall, and copying that could have taken so long.
bool lasts_as_a_copy(const Timeline& timeline, const HostStall& stall) {
  const OpShape* upload = batch_upload_after(timeline, stall.next);
  return upload != nullptr && ratio(stall.length, upload->bytes) < kSlowNanosPerByte;
}

/// For a thread that was seen computing.
Cure usual_cure(const Context& context, const HostStalls& stalls) {
  const Timeline& timeline = context.timeline;
  const Hotspot& top = stalls.spots[0];
  if (is_chore(context, stalls) || (top.share >= kMainLine && serializes(top.call))) {
    return {.fix = "Do this less often than in every step, or hand it to another thread."};
  }
  const auto slower_than_copying = [&](const HostStall& stall) {
    return !lasts_as_a_copy(timeline, stall);
  };
  if (top.share >= kMainLine && converts_sequence(top.call) && stalls.mostly(slower_than_copying)) {
    return {"A list is converted to a tensor element by element",
            "Make one array first, with np.stack or np.array, and convert that; or keep the data "
            "in an array from the start."};
  }
  const bool uploads = stalls.mostly(
      [&](const HostStall& stall) { return batch_upload_after(timeline, stall.next) != nullptr; });
  if (uploads && top.share >= kMainLine && creates_cpu_tensor(top.location.text)) {
    return {"A tensor is made on the CPU and then moved to the GPU",
            "Create it on the GPU by passing device=\"cuda\" where it is made, or make it once "
            "before the loop if it does not change."};
  }
  const bool downloads = stalls.mostly([&](const HostStall& stall) {
    const OpShape* download = download_before(timeline, stall.next);
    return download != nullptr && download->bytes >= kSmallestBatch;
  });
  if (downloads) {
    return {"The GPU waits while the CPU works on downloaded results",
            std::string(context.in_framework(kKeepOnGpu))};
  }
  if (uploads && stalls.mostly([&](const HostStall& stall) {
        // After a loader's spell, the upload is that of its batch.
        return time_in_spells(timeline, timeline.silence_before(stall.next), IdleCause::Input) == 0;
      })) {
    // Each request brings new data, so nothing can be done before the loop.
    if (context.serves()) return {.fix = std::string(kPrepareRequests)};
    const bool numeric = context.framework == Framework::Cuda || works_on_arrays(top.location.text);
    return {.fix = std::string(numeric ? context.in_framework(kComputeOnGpu) : kPrepareAhead)};
  }
  return {.fix = fmt::format("Make this work cheaper, or do it less often. {}", kMoveIt)};
}

/// JAX copies a NumPy argument to pinned memory on another thread, while the caller sleeps.
bool waits_for_staging(const Context& context, const HostStalls& stalls) {
  HostCodes code_of(context.trace);
  return context.framework == Framework::Jax && !stalls.spots.empty() &&
         stalls.mostly(
             [&](const HostStall& stall) { return lasts_as_a_copy(context.timeline, stall); }) &&
         stalls.mostly_at([&](StackId stack) { return code_of(stack) == HostCode::Other; });
}

Cure cure_for(const Context& context, const HostStalls& stalls) {
  if (stalls.blocked() && waits_for_staging(context, stalls)) {
    return {"The GPU waits while JAX uploads a host array",
            "If this array does not change, as with weights loaded into NumPy, upload it once with "
            "jax.device_put and pass the result. Otherwise put the next batch on the device while "
            "this one is computed.",
            true};
  }
  if (stalls.blocked()) {
    return {.fix = stalls.spots.empty()
                       ? "Find what the thread waits for: a sleep, a file, a lock or the network. "
                         "Unless the pause is intended, move it to another thread."
                       : "Unless this wait is intended, move it to another thread, or queue the "
                         "next GPU work before it."};
  }
  if (!stalls.spots.empty()) return usual_cure(context, stalls);
  return {.fix = fmt::format("Profile the host code that runs in these gaps (with {}). {}",
                             profile_of(context.framework).host_profilers, kMoveIt)};
}

/// A blocked thread may be waiting for the work of others, or for the GIL that they hold.
void tell_of_other_threads(const Context& context, const HostStalls& stalls, const Claim& claim,
                           Finding& finding) {
  const std::optional<Workers> others = workers_during(context, claim.time);
  if (!others || others->spots.empty() || others->busy * others->computing < kKeptBusy) return;
  HostCodes code_of(context.trace);
  const bool by_choice =
      stalls.mostly_at([&](StackId stack) { return code_of(stack) != HostCode::Other; });
  if (!by_choice && (others->are_processes || context.framework == Framework::Cuda)) return;
  finding.explanation += fmt::format(" Other threads of the job were at work, {}.", others->places);
  finding.related_locations.push_back({"the other threads' work", others->spots[0].location});
  finding.fix = by_choice
                    ? "Make their work cheaper, or queue the next GPU work before waiting for it."
                    : "Move the other threads' work to another process: while they run Python code "
                      "they hold the GIL, and each operator waits for it.";
}

Edit edit_for(const Context& context, const HostStalls& stalls, const Cure& cure) {
  return [&, shorten = without_stalls(context, stalls)](const Step& step, StepPlan& plan) {
    shorten(step, plan);
    if (cure.spares_upload && step.launches() &&
        is_batch_upload(*context.timeline.work[step.work].op))
      plan.remove();
  };
}

Findings check(const Context& context) {
  const HostStalls stalls = find_stalls(context, IdleCause::Host);
  if (std::ssize(stalls.all) < kRecurring) return {};
  const Nanos idle = context.account.idle_for(IdleCause::Host).total();
  const Cure cure = cure_for(context, stalls);
  Finding finding{
      .title = cure.title,
      .observation =
          fmt::format("The host gave the GPU no work for {} of the time: {}, of about {} each.",
                      format_share(context.share(idle)), context.rate(stalls.long_ones, "pause"),
                      format_time(stalls.typical)),
      .explanation = what_ran(stalls) + stalls.activity(),
      .fix = cure.fix,
      .location = stalls.next_line,
      .evidence = {{"gaps", std::ssize(stalls.all)}, {"gap_ns", stalls.typical}, {"idle_ns", idle}},
      .cost_ns = idle,
      .focus = context.focus_on(IdleCause::Host)};
  point_at(stalls.spots, "that time", finding);
  Claim claim = context.claim_gaps(IdleCause::Host);
  if (stalls.blocked() && !stalls.spots.empty())
    tell_of_other_threads(context, stalls, claim, finding);
  if (stalls.cpu_share)
    finding.evidence.push_back({"host", stalls.blocked() ? "blocked" : "computing"});
  if (!context.weigh(finding, context.idle_share(IdleCause::Host), edit_for(context, stalls, cure)))
    return {};
  reconcile_saving(finding, context.share(idle));
  if (context.trace.rank && stalls.blocked()) {
    finding.severity = Severity::Info;
    finding.explanation += " This is one rank of several, so it may be waiting for the others.";
  }
  if (unseen_work_share(context.timeline, context.phase) && stalls.spots.empty()) {
    finding.severity = Severity::Info;
    finding.explanation += " The trace seems to lack work, so it may lack calls in these gaps too.";
  }
  return one_finding(std::move(finding), std::move(claim), Depth::Symptom);
}

constexpr RuleText kText{
    .id = "host-bound",
    .summary = "The GPU waits for host code that makes no CUDA call",
    .what =
        "The GPU has nothing to do while the CPU (the host) runs other code of yours, such as "
        "NumPy, metrics or logging. The finding gives the lines at which the CPU spent that time.",
    .why =
        "CPU work is free only while the GPU has something queued. Whatever takes longer than "
        "that adds its whole time to the step.",
    .before = R"(
for x in batches:
    noise = torch.randn(x.shape).to(x.device)  # Made by the CPU
    train(x + noise))",
    .after = R"(
for x in batches:
    noise = torch.randn(x.shape, device=x.device)  # Made by the GPU
    train(x + noise))",
    .ignore =
        "When the pause is intended, or when the CPU's work is the program's main job and cannot "
        "move. The finding then tells you that faster GPU code would gain little.",
    .presentation = {.hint = "The GPU idles while the CPU makes no CUDA call at all."}};

}  // namespace

Rule host_bound() { return {.text = kText, .check = check, .inflated_by_profilers = true}; }

}  // namespace gpudiag::checks
