#include "rules/host/host_stalls.hpp"

namespace gpudiag::checks {
namespace {

constexpr std::string_view kMoveIt =
    "Move it out of the loop, onto another thread or onto the GPU.";

std::string what_ran(const HostStalls& stalls) {
  if (stalls.line_was_sampled) return "The line shown is where the host spent most of that time.";
  std::string text =
      stalls.range.empty()
          ? "The trace shows only that the host launched nothing, not what it did instead."
          : fmt::format("Most of that time is inside \"{}\".", stalls.range);
  if (stalls.line) text += " The line shown is the first to use the GPU after the gap.";
  return text;
}

std::string next_step(const Context& context, const HostStalls& stalls) {
  if (stalls.blocked()) {
    return "Find what the thread waits for: a sleep, a file, a lock or the network. Unless the "
           "pause is intended, move it to another thread.";
  }
  if (stalls.line_was_sampled)
    return fmt::format("Make this work cheaper, or do it less often. {}", kMoveIt);
  return fmt::format("Profile the host code that runs in these gaps (with {}). {}",
                     profile_of(context.framework).host_profilers, kMoveIt);
}

Findings check(const Context& context) {
  const HostStalls stalls = find_stalls(context, IdleCause::Host);
  if (std::ssize(stalls.gaps) < kRecurring) return {};
  const Nanos idle = context.account.idle_for(IdleCause::Host).total();
  Finding finding{.title = "The GPU waits for other work on the host",
                  .observation = fmt::format(
                      "{}, with no CUDA call for about {}, left the GPU idle for {} of the time.",
                      context.rate(stalls.long_ones, "gap"), format_time(stalls.typical),
                      format_share(context.share(idle))),
                  .explanation = what_ran(stalls) + stalls.activity(),
                  .fix = next_step(context, stalls),
                  .location = stalls.line,
                  .evidence = {{"gaps", std::ssize(stalls.gaps)},
                               {"gap_ns", stalls.typical},
                               {"idle_ns", idle}},
                  .cost_ns = idle,
                  .focus = context.focus_on(IdleCause::Host)};
  if (stalls.cpu_share)
    finding.evidence.push_back({"host", stalls.blocked() ? "blocked" : "computing"});
  if (!context.weigh(finding, context.idle_share(IdleCause::Host), without_stalls(context, stalls)))
    return {};
  if (context.trace.rank && stalls.blocked()) {
    finding.severity = Severity::Info;
    finding.explanation += " This is one rank of several, so it may be waiting for the others.";
  }
  if (unseen_work_share(context.timeline, context.phase) && !stalls.line_was_sampled) {
    finding.severity = Severity::Info;
    finding.explanation += " The trace seems to lack work, so it may lack calls in these gaps too.";
  }
  return one_finding(std::move(finding), context.claim_gaps(IdleCause::Host), Depth::Symptom);
}

}  // namespace

Rule host_bound() {
  return {
      .text =
          {"host-bound",
           "The GPU waits for host code that makes no CUDA call",
           "Work on the CPU between launches, such as metrics, logging or NumPy code, is free "
           "only while the GPU has something queued. When it takes longer, the GPU idles.\n\n"
           "This rule is the last resort: it takes the long, recurring gaps that no loader, "
           "synchronization, allocation, compilation or collective explains. For Python it points "
           "at the line where the host was seen in them, and otherwise at the first line that "
           "uses the GPU afterwards.\n\n"
           "Make that work cheaper, or move it out of the loop.",
           {.hint = "The GPU idles while the CPU makes no CUDA call at all."}},
      .check = check,
      .inflated_by_profilers = true};
}

}  // namespace gpudiag::checks
