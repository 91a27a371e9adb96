#include <fmt/ranges.h>

#include <set>

#include "analysis/attribution/enclosing_ranges.hpp"
#include "analysis/kernels/counted_launches.hpp"
#include "analysis/timeline/bandwidth.hpp"
#include "analysis/timeline/work_name.hpp"
#include "knowledge/kernels.hpp"
#include "knowledge/name_cache.hpp"
#include "rules/rule.hpp"
#include "rules/work/kernel_lines.hpp"

namespace gpudiag::checks {
namespace {

// A stride rarely wastes less than half of a kernel, so twice the share that is worth a warning.
constexpr double kMatters = 2 * kWorthAWarning;

// Shorter kernels are limited by latency, whatever their layout.
constexpr Nanos kShortestKernel = 20 * kMicrosecond;

// A kernel that streams its data reaches most of a copy's bandwidth; a stride of 2 halves that.
constexpr double kPoorBandwidth = 0.5;

// Above this many FLOPs per byte, arithmetic may be what holds a kernel back.
constexpr double kHighIntensity = 4;

// A kernel that gets less than this share of its bytes from DRAM works out of the caches.
constexpr double kStreamedShare = 0.5;

// The caches absorb a small stride, but not one that gives every other thread a sector of its own.
constexpr double kScatteredSectors = 16;

constexpr std::string_view kCause =
    "Memory is fetched in pieces of 32 bytes, called sectors. When neighbouring threads touch "
    "values that lie far apart, most of each sector is wasted.";

constexpr Advice kFix{
    .cuda =
        "Make neighbouring threads touch neighbouring addresses; if the data is reused, transpose "
        "it once through shared-memory tiles. A small lookup table is better copied to shared "
        "memory.",
    .pytorch =
        "Call .contiguous() once, after the permute or slice and outside the loop; .clone() keeps "
        "the permuted order.",
    .cupy = "Call cupy.ascontiguousarray once, after the transpose or slice and outside the loop."};

constexpr std::string_view kTritonFix =
    "Let tl.arange run along the dimension whose stride is 1, or call .contiguous() on the input "
    "once, outside the loop.";

/// The dimension that is contiguous, or nearest to it; nothing for a scalar or unknown strides.
std::optional<std::size_t> fastest_dimension(const Operand& operand) {
  std::optional<std::size_t> fastest;
  for (std::size_t i = 0; i < operand.strides.size() && i < operand.sizes.size(); ++i) {
    if (operand.sizes[i] > 1 && operand.strides[i] > 0 &&
        (!fastest || operand.strides[i] < operand.strides[*fastest])) {
      fastest = i;
    }
  }
  return fastest;
}

double elements(const Operand& operand) {
  double count = operand.strides.size() == operand.sizes.size() && !operand.sizes.empty() ? 1 : 0;
  for (std::size_t i = 0; i < operand.strides.size() && i < operand.sizes.size(); ++i) {
    if (operand.strides[i] != 0) count *= static_cast<double>(operand.sizes[i]);
  }
  return count;
}

/// A full-sized operand that has gaps, or whose order differs from the first one's.
const Operand* strided_operand(const std::vector<Operand>& operands) {
  double largest = 0;
  for (const Operand& operand : operands) largest = std::max(largest, elements(operand));
  std::optional<std::size_t> order;
  for (const Operand& operand : operands) {
    const auto fastest = fastest_dimension(operand);
    if (!fastest || elements(operand) < largest) continue;
    const std::size_t from_end = operand.sizes.size() - *fastest;
    if (operand.strides[*fastest] > 1 || order.value_or(from_end) != from_end) return &operand;
    order = from_end;
  }
  return nullptr;
}

Finding about(const Context& context, const Work& work, Nanos time) {
  const std::string kernel = readable_name(context.trace, *work.op);
  return {.severity = Severity::Warning,
          .title = "A kernel skips through memory, with a stride",
          .fix = std::string(context.in_framework(kFix)),
          .location = launch_line(context.timeline, work),
          .evidence = {{"kernel", kernel}, {"kernel_ns", time}},
          .cost_ns = time,
          .focus = context.focus_midway()};
}

/// The least share of its time that a strided launch would still take if it were coalesced.
struct Remainder {
  double share = 1;
  /// It fills the card and streams from DRAM, so it would also get near that bound.
  bool reachable = false;
};

/// Bytes that the program declares for work with little arithmetic.
std::vector<DeclaredWork> declared_streaming(const Context& context) {
  double flops = 0;
  for (const DeclaredWork& work : declared_work(context.timeline, context.phase.steps, "flops"))
    flops += work.amount;
  std::vector<DeclaredWork> declared =
      declared_work(context.timeline, context.phase.steps, "bytes");
  std::erase_if(declared, [&](const DeclaredWork& work) {
    return ratio(flops, work.amount) >= kHighIntensity;
  });
  return declared;
}

/// Kernels whose instructions mostly work out addresses, which contiguous data makes needless.
std::set<StringId> indexing_kernels(const Context& context) {
  std::set<StringId> names;
  for (const KernelGroup& group : context.kernels.all()) {
    if (group.traits.general_elementwise) names.insert(group.first->op->name);
  }
  for (const DeclaredWork& declared : declared_streaming(context))
    names.insert(declared.longest->op->name);
  return names;
}

Remainder remainder_of(const Timeline& timeline, const std::optional<Bandwidth>& copy,
                       const Work& work, const KernelCounters& counters, bool only_indexes) {
  const double useful = loads_of(counters).most_bytes() + stores_of(counters).most_bytes();
  const auto dram = static_cast<double>(counters.dram_bytes);
  const double moving =
      copy ? ratio(std::min(useful, dram) / copy->bytes_per_second * kSecond, work.length()) : 0;
  const double computing = counters.compute_permille / 1000.0;
  return {.share = std::min(
              1.0, std::max({moving, only_indexes ? 0 : computing, 1 - wasted_share(counters)})),
          .reachable = worse_traffic(counters).bytes > 0 && moving > 0 && computing > 0 &&
                       dram >= kStreamedShare * useful &&
                       work.op->blocks >= timeline.device.sm_count};
}

/// Each kernel has one cause, and coalescing saves nothing while another fault sets its pace.
bool has_other_fault(const KernelCounters& counters, const Device& device) {
  const Limiter limiter = limit_of(counters, device).limiter;
  return limiter == Limiter::Atomics || limiter == Limiter::BankConflicts ||
         limiter == Limiter::ConstantReads || limiter == Limiter::LocalMemory;
}

void describe_counters(Finding& finding, const Context& context, const Work& work,
                       const KernelCounters& counters) {
  const Traffic traffic = worse_traffic(counters);
  const std::string kernel = name_in_prose(context.trace, *work.op);
  finding.observation =
      traffic.bytes > 0
          ? fmt::format("The {}s of {} use only {:.2g} of every 32 bytes that they move.",
                        traffic.noun, kernel, ratio(traffic.bytes, traffic.sectors))
          : fmt::format("The {}s of {} are scattered over memory.", traffic.noun, kernel);
  finding.explanation = fmt::format(
      "{} Threads work in groups of 32, called warps, and here one {} by a warp touches {:.3g} "
      "sectors where {} would do. Hardware counters measured this in a separate run",
      kCause, traffic.noun, ratio(traffic.sectors, traffic.requests),
      traffic.bytes > 0 ? fmt::format("{:.3g}", std::max(1.0, ratio(traffic.bytes / kSectorBytes,
                                                                    traffic.requests)))
                        : "at most 16");
  finding.evidence.push_back({"basis", "hardware-counters"});
  for (const Traffic& each : {loads_of(counters), stores_of(counters)}) {
    if (each.requests == 0) continue;
    finding.evidence.push_back(
        {fmt::format("{}_sectors_per_request", each.noun), each.sectors / each.requests});
    if (each.bytes == 0) continue;
    finding.evidence.push_back(
        {fmt::format("{}_bytes_per_sector", each.noun), ratio(each.bytes, each.sectors)});
  }
  if (const double dram = ratio(counters.dram_bytes, counters.counted_time) * kSecond; dram > 0) {
    finding.explanation +=
        fmt::format(", in which the card's memory moved {}", format_bandwidth(dram));
    finding.evidence.push_back({"dram_bytes_per_second", dram});
  }
  finding.explanation += ".";
}

std::optional<Finding> by_counters(const Context& context, const CountedLaunches& counted) {
  if (context.trace.kernel_counters.empty()) return std::nullopt;
  const Timeline& timeline = context.timeline;
  const std::optional<Bandwidth> copy = copy_bandwidth(timeline);
  const std::set<StringId> indexing = indexing_kernels(context);
  const auto remainder = [&](const Work& work) {
    const KernelCounters* counters = counted.find(work);
    const bool strided = counters != nullptr && work.length() >= kShortestKernel &&
                         access_of(*counters) == Access::Strided &&
                         !has_other_fault(*counters, timeline.device);
    return strided ? remainder_of(timeline, copy, work, *counters, indexing.contains(work.op->name))
                   : Remainder();
  };
  struct Loss {
    Nanos time = 0;
    const Work* launch = nullptr;
  };
  std::map<const KernelCounters*, Loss> losses;
  Nanos lost = 0;
  Nanos time = 0;
  for (const Work& work : context.work()) {
    const Nanos excess = scaled(work.busy(), 1 - remainder(work).share);
    if (excess == 0) continue;
    Loss& loss = losses[counted.find(work)];
    loss = {loss.time + excess, &work};
    lost += excess;
    time += work.busy();
  }
  if (losses.empty()) return std::nullopt;
  const auto [counters, worst] =
      *std::ranges::max_element(losses, {}, [](const auto& entry) { return entry.second.time; });
  Finding finding = about(context, *worst.launch, time);
  finding.cost_ns = lost;
  describe_counters(finding, context, *worst.launch, *counters);
  if (point_inside(finding, context.trace, counters->name, Limiter::Uncoalesced)) {
    finding.fix = is_in_triton(context.trace, counters->name) ? kTritonFix : kFix.cuda;
  }
  if (remainder(*worst.launch).reachable) {
    const bool worth_it =
        context.weigh(finding, context.share(lost), shorten_work(timeline, [&](const Work& work) {
                        const Remainder left = remainder(work);
                        return left.reachable ? left.share : 1;
                      }));
    return worth_it ? std::optional(finding) : std::nullopt;
  }
  const Traffic traffic = worse_traffic(*counters);
  if (context.share(lost) < kMatters || traffic.sectors < kScatteredSectors * traffic.requests) {
    finding.severity = Severity::Info;
  }
  return context.share(lost) >= kWorthAWarning ? std::optional(finding) : std::nullopt;
}

std::optional<Finding> by_recorded_strides(const Context& context, const CountedLaunches& counted) {
  const Timeline& timeline = context.timeline;
  const std::vector<const Range*> operators = enclosing_ranges(
      timeline, context.phase.steps, [](const Range& range) { return range.operands != 0; });
  NameCache<KernelTraits> traits(context.trace.strings, classify_kernel);
  Nanos time = 0;
  const Work* worst = nullptr;
  const Range* worst_operator = nullptr;
  for (Index i = 0; i < operators.size(); ++i) {
    const Step& step = context.steps()[i];
    if (operators[i] == nullptr || !step.launches()) continue;
    const Work& work = timeline.work[step.work];
    if (work.length() < kShortestKernel || !traits(work.op->name).general_elementwise ||
        counted.settles(work) ||
        strided_operand(context.trace.operand_lists[operators[i]->operands]) == nullptr) {
      continue;
    }
    time += work.busy();
    if (worst == nullptr || work.length() > worst->length())
      std::tie(worst, worst_operator) = std::pair(&work, operators[i]);
  }
  if (worst == nullptr || context.share(time) < kWorthAWarning) return std::nullopt;
  const Operand& operand = *strided_operand(context.trace.operand_lists[worst_operator->operands]);
  Finding finding = about(context, *worst, time);
  if (context.share(time) < kMatters) finding.severity = Severity::Info;
  finding.observation = fmt::format(
      "Kernels with a strided operand took {} of the time; the longest is {} on sizes [{}] with "
      "strides [{}].",
      format_share(context.share(time)), as_code(timeline.text(worst_operator->name)),
      fmt::join(operand.sizes, ", "), fmt::join(operand.strides, ", "));
  finding.explanation = kCause;
  finding.evidence.push_back({"basis", "recorded-strides"});
  return finding;
}

std::optional<Finding> by_declared_bytes(const Context& context, const CountedLaunches& counted) {
  const Timeline& timeline = context.timeline;
  const std::optional<Bandwidth> copy = copy_bandwidth(timeline);
  for (const DeclaredWork& declared : declared_streaming(context)) {
    const Work& work = *declared.longest;
    if (counted.settles(work)) continue;
    const double achieved = ratio(declared.amount, declared.gpu_time) * kSecond;
    // Too few blocks explain a low bandwidth by themselves.
    const bool streams = work.is_kernel() && work.length() >= kShortestKernel &&
                         work.op->blocks >= timeline.device.sm_count;
    if (!copy || !streams || achieved >= kPoorBandwidth * copy->bytes_per_second) continue;
    const double reached = achieved / copy->bytes_per_second;
    Finding finding = about(context, work, scaled(declared.gpu_time, 1 - reached));
    finding.observation =
        fmt::format("{} moves its data at only {}, which is {} of the {} {}.",
                    name_in_prose(context.trace, *work.op), format_bandwidth(achieved),
                    format_share(reached), format_bandwidth(copy->bytes_per_second), copy->source);
    finding.explanation = fmt::format(
        "{} The evidence is indirect: the program declared how many bytes this kernel needs, and a "
        "stride is the usual reason for moving them so slowly, but not the only one.",
        kCause);
    finding.evidence.insert(finding.evidence.end(),
                            {{"basis", "declared-bytes"},
                             {"bytes_per_second", achieved},
                             {"copy_bytes_per_second", copy->bytes_per_second}});
    const bool worth_it = context.weigh(finding, context.share(finding.cost_ns),
                                        shorten_work(timeline, [&](const Work& each) {
                                          return each.op->name == work.op->name ? reached : 1;
                                        }));
    if (worth_it) return finding;
  }
  return std::nullopt;
}

bool has_strides(const Trace& trace) {
  return std::ranges::any_of(trace.operand_lists, [](const std::vector<Operand>& operands) {
    return std::ranges::any_of(operands,
                               [](const Operand& operand) { return !operand.strides.empty(); });
  });
}

std::optional<Finding> by_name(const Context& context, const CountedLaunches& counted) {
  for (const WorkTotal& total : context.totals) {
    if (context.share(total.busy) < kMatters || total.time / total.count < kShortestKernel ||
        !classify_kernel(context.timeline.text(total.longest->op->name)).general_elementwise) {
      continue;
    }
    Nanos time = 0;
    const Work* longest = nullptr;
    for (const Work& work : context.work()) {
      if (work.op->name != total.longest->op->name || counted.settles(work)) continue;
      time += work.busy();
      if (longest == nullptr || work.length() > longest->length()) longest = &work;
    }
    if (longest == nullptr || context.share(time) < kMatters) continue;
    Finding finding = about(context, *longest, time);
    finding.severity = Severity::Info;
    finding.title = "A kernel may skip through memory, with a stride";
    finding.observation =
        fmt::format("{} took {} of the time.", name_in_prose(context.trace, *longest->op),
                    format_share(context.share(time)));
    finding.explanation = fmt::format(
        "The evidence is only the kernel's name: PyTorch uses it when operands are not all "
        "contiguous, which is harmless for a broadcast. {}",
        kCause);
    finding.fix =
        std::string(
            counted.find(*longest) == nullptr
                ? "To be sure, run `gpudiag trace --counters`, or check .stride() of the operands. "
                : "The counters were not clear either way: check .stride() of the operands. ") +
        finding.fix;
    finding.evidence.push_back({"basis", "kernel-name"});
    return finding;
  }
  return std::nullopt;
}

Findings check(const Context& context) {
  const CountedLaunches counted(context.trace);
  const std::optional<Finding> proven = by_counters(context, counted);
  std::optional<Finding> finding = by_declared_bytes(context, counted);
  if (has_strides(context.trace)) {
    if (auto recorded = by_recorded_strides(context, counted)) finding = std::move(recorded);
  } else if (!finding) {
    finding = by_name(context, counted);
  }
  // The weaker evidence is then about another kernel, which may matter more.
  if (proven && (!finding || finding->severity <= proven->severity)) finding = proven;
  if (!finding) return {};
  const std::string& kernel = std::get<std::string>(finding->evidence[0].value);
  std::set<StringId> names;
  for (const WorkTotal& total : context.totals) {
    if (readable_name(context.trace, *total.longest->op) == kernel)
      names.insert(total.longest->op->name);
  }
  Claim claim = context.claim_work(
      [&](const Work& work) { return work.is_kernel() && names.contains(work.op->name); });
  return one_finding(std::move(*finding), std::move(claim));
}

std::optional<std::string> blind_spot(const Context& context) {
  const bool declared = copy_bandwidth(context.timeline) &&
                        !declared_work(context.timeline, context.phase.steps, "bytes").empty();
  const CountedLaunches counted(context.trace);
  const bool has_counters = std::ranges::any_of(
      context.work(), [&](const Work& work) { return counted.find(work) != nullptr; });
  if (declared || has_counters || has_strides(context.trace)) return std::nullopt;
  // A library's other kernels choose their own order of access, or are not given views at all.
  Nanos doubtful = 0;
  for (const KernelGroup& group : context.kernels.all()) {
    const bool may_stride = !group.traits.from_library || group.traits.general_elementwise;
    if (group.first->is_kernel() && !group.traits.communication && may_stride &&
        group.mean() >= kShortestKernel)
      doubtful += group.busy;
  }
  if (context.share(doubtful) < kMatters) return std::nullopt;
  return "only kernel names could be checked; run `gpudiag trace --counters`, record strides with "
         "torch.profiler's record_shapes=True, or declare a kernel's bytes in an NVTX range";
}

constexpr RuleText kText{
    .id = "strided-access",
    .summary = "A kernel reads or writes memory with a stride",
    .what =
        "Neighbouring GPU threads read or write values that lie far apart in memory. That happens "
        "when a kernel walks down a column, or over a sliced or permuted tensor, which is only a "
        "view of the old layout.",
    .why =
        "Memory is fetched in pieces of 32 bytes, called sectors. Threads that use neighbouring "
        "floats share each sector among eight of them. With a stride, each fetches a sector for 4 "
        "bytes of it, so the same arithmetic moves up to eight times the data.",
    .before = R"(
red = pixels[..., 0]  # A view of every fourth value
for gain in gains:
    show(red * gain))",
    .after = R"(
red = pixels[..., 0].contiguous()  # Copied together, once
for gain in gains:
    show(red * gain))",
    .ignore =
        "When the data is used only once, so that the copy would cost as much as it saves. A note "
        "that rests only on a kernel's name may be a harmless broadcast; `gpudiag trace "
        "--counters` settles it.",
    .presentation = {.hint = "The GPU looks busy: the time is lost inside the kernel.",
                     .chart = Chart::Sectors}};

}  // namespace

Rule strided_access() {
  return {.text = kText, .check = check, .needs = Needs::Work, .blind_spot = blind_spot};
}

}  // namespace gpudiag::checks
