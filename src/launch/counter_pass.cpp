#include "launch/counter_pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <tuple>

#include "launch/counter_protocol.hpp"
#include "launch/machine.hpp"
#include "system/files.hpp"
#include "system/temporary_folder.hpp"
#include "trace/units.hpp"

namespace gpudiag {
namespace {

namespace fs = std::filesystem;
using counter_protocol::Obstacle;

// A counted launch runs about eight times, with the card's memory saved and restored around each.
constexpr std::size_t kMostShapes = 12;
constexpr std::size_t kMostLaunchesPerShape = 3;

// Launches of one kernel and shape whose lengths differ by more than this may differ in layout.
constexpr double kAlike = 1.5;

// A group of such launches with less of the shape's time than this is not worth counting.
constexpr double kLeastShare = 0.1;

using Shape = std::tuple<std::string_view, std::uint32_t, std::uint16_t>;

struct ShapeLaunches {
  std::vector<const GpuOp*> ops;  ///< Of one process.
  Nanos time = 0;
  Nanos late_time = 0;  ///< In the second half of that process's kernel time.
};

Nanos length(const GpuOp* op) { return op->end - op->start; }

/// Each kernel and shape, from the process in which it took longest.
std::map<Shape, ShapeLaunches> launches_by_shape(const Recording& recording) {
  std::map<Shape, ShapeLaunches> shapes;
  for (const Trace& trace : recording.traces) {
    std::vector<const GpuOp*> kernels;
    Nanos total = 0;
    for (const GpuOp& op : trace.ops) {
      if (op.kind != OpKind::Kernel || op.name == 0) continue;
      kernels.push_back(&op);
      total += length(&op);
    }
    std::ranges::stable_sort(kernels, {}, &GpuOp::correlation);
    std::map<std::tuple<StringId, std::uint32_t, std::uint16_t>, ShapeLaunches> own;
    Nanos so_far = 0;
    for (const GpuOp* op : kernels) {
      ShapeLaunches& launches = own[{op->name, op->blocks, op->threads_per_block}];
      launches.ops.push_back(op);
      launches.time += length(op);
      so_far += length(op);
      if (so_far > total / 2) launches.late_time += length(op);
    }
    for (auto& [key, launches] : own) {
      const auto [name, blocks, threads] = key;
      ShapeLaunches& best = shapes[{trace.strings[name], blocks, threads}];
      if (launches.time >= best.time) best = std::move(launches);
    }
  }
  return shapes;
}

/// An early launch from each group of alike lengths, the heaviest group first.
std::set<std::uint64_t> typical_ordinals(const ShapeLaunches& launches) {
  std::set<std::uint64_t> ordinals;
  std::vector<const GpuOp*> left = launches.ops;
  std::ranges::sort(left, {}, length);
  Nanos time_left = launches.time;
  while (ordinals.size() < kMostLaunchesPerShape && !left.empty() &&
         static_cast<double>(time_left) >= kLeastShare * static_cast<double>(launches.time)) {
    auto middle = left.begin();
    for (Nanos below = length(*middle); 2 * below < time_left;) below += length(*++middle);
    const auto typical = static_cast<double>(length(*middle));
    const auto is_alike = [&](const GpuOp* op) {
      const auto each = static_cast<double>(length(op));
      return each <= kAlike * typical && typical <= kAlike * each;
    };
    // The earliest is the one that a second run is surest to reach.
    ordinals.insert(std::ranges::find_if(launches.ops, is_alike) - launches.ops.begin());
    for (const GpuOp* op : left) time_left -= is_alike(op) ? length(op) : 0;
    std::erase_if(left, is_alike);
  }
  return ordinals;
}

std::string explain(Obstacle obstacle, const std::string& detail) {
  switch (obstacle) {
    case Obstacle::NotPermitted:
      return "the driver keeps them for administrators. Run as root (in a container, add "
             "--cap-add SYS_ADMIN), or have `options nvidia NVreg_RestrictProfilingToAdminUsers=0` "
             "put in a file under /etc/modprobe.d and reboot.";
    case Obstacle::Busy:
      return fmt::format(
          "another profiler holds them ({}). Stop it, or pause DCGM with `dcgmi profile --pause`.",
          detail);
    case Obstacle::UnsupportedCard:
      return fmt::format("this card, or the way it is shared, does not offer them ({}).", detail);
    case Obstacle::NoCupti: return detail;
    case Obstacle::OldCupti:
      return fmt::format(
          "the program's CUPTI is too old ({}). Use a build of it for CUDA 12.6 or later, or, if "
          "it loads no CUPTI of its own, set GPUDIAG_CUPTI to a newer one.",
          detail);
    case Obstacle::OldBuild:
      return fmt::format(
          "this gpudiag was built with {}, which has no range profiler. Build it with CUDA 12.6 or "
          "later.",
          detail);
    default: return detail + ".";
  }
}

std::string explain(const ProcessResult& ended) {
  if (!ended.start_error.empty()) return ended.start_error + ".";
  if (ended.interrupted_by != 0) return "the second run was interrupted.";
  if (ended.timed_out) {
    return "the second run took too long and was stopped. A kernel that waits for the host or for "
           "another kernel cannot be counted.";
  }
  if (ended.exit_status == 0) return {};
  return fmt::format(
      "the second run exited with status {}. The program must be able to run twice, the second "
      "time with no standard input.",
      ended.exit_status);
}

std::optional<KernelCounters> parse_counters(std::istream& words) {
  using namespace counter_protocol;
  std::array<std::uint64_t, kMetricCount> values{};
  for (std::uint64_t& value : values) words >> value;
  if (!words || values[kNanoseconds] > kMaxTime) return std::nullopt;
  // Asynchronous copies to shared memory are loads as far as requests and sectors go.
  return KernelCounters{.load_requests = values[kLoadRequests],
                        .load_sectors = values[kLoadSectors],
                        .load_bytes = values[kLoadBytes] + values[kAsyncLoadBytes],
                        .store_requests = values[kStoreRequests],
                        .store_sectors = values[kStoreSectors],
                        .store_bytes = values[kStoreBytes],
                        .dram_bytes = values[kDramBytes],
                        .counted_time = static_cast<Nanos>(values[kNanoseconds]),
                        .compute_permille = static_cast<std::uint16_t>(
                            10 * std::min<std::uint64_t>(values[kComputePercent], 100))};
}

void store(Trace& trace, const CounterRequest& request, KernelCounters counters) {
  const auto launch = std::ranges::find_if(trace.ops, [&](const GpuOp& op) {
    return op.blocks == request.blocks && op.threads_per_block == request.threads_per_block &&
           trace.strings[op.name] == request.kernel;
  });
  if (launch == trace.ops.end()) return;
  counters.name = launch->name;
  counters.blocks = launch->blocks;
  counters.threads_per_block = launch->threads_per_block;
  trace.kernel_counters.push_back(counters);
}

void warn_of_no_counters(Recording& recording, std::string_view cause) {
  recording.warnings.push_back(fmt::format("Hardware counters were not read: {}", cause));
}

}  // namespace

std::vector<CounterRequest> choose_launches(const Recording& recording,
                                            IsCommunication is_communication) {
  const std::map<Shape, ShapeLaunches> shapes = launches_by_shape(recording);
  std::vector<const std::pair<const Shape, ShapeLaunches>*> ranked;
  for (const auto& entry : shapes) {
    if (!is_communication(std::get<0>(entry.first))) ranked.push_back(&entry);
  }
  // Late work first, so that set-up and autotuning do not crowd out the steady state.
  std::ranges::stable_sort(ranked, std::greater(), [](const auto* entry) {
    return std::pair(entry->second.late_time, entry->second.time);
  });
  ranked.resize(std::min(ranked.size(), kMostShapes));
  std::vector<CounterRequest> requests;
  for (const auto* entry : ranked) {
    const auto& [name, blocks, threads] = entry->first;
    for (const std::uint64_t ordinal : typical_ordinals(entry->second)) {
      requests.push_back({std::string(name), blocks, threads, ordinal});
    }
  }
  return requests;
}

void add_counters(Recording& recording, const std::vector<CounterRequest>& requests,
                  std::string_view replies, const ProcessResult& ended) {
  std::set<std::size_t> served;
  std::string cause;
  std::istringstream lines{std::string(replies)};
  // A last line without its end was cut short.
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    std::istringstream words(line);
    std::string kind;
    std::size_t number = 0;
    if (!(words >> kind >> number)) continue;
    if (kind == counter_protocol::kFailed && cause.empty()) {
      std::string detail;
      std::getline(words >> std::ws, detail);
      cause = explain(static_cast<Obstacle>(number), detail);
    } else if (kind == counter_protocol::kCounted && number < requests.size()) {
      const std::optional<KernelCounters> counters = parse_counters(words);
      if (!counters || !served.insert(number).second) continue;
      for (Trace& trace : recording.traces) store(trace, requests[number], *counters);
    }
  }
  if (cause.empty()) cause = explain(ended);
  if (served.size() == requests.size()) return;
  if (cause.empty()) {
    cause =
        "the second run did not make the same launches, or made them cooperatively or in a graph.";
  }
  if (served.empty()) {
    warn_of_no_counters(recording, cause);
  } else {
    recording.warnings.push_back(
        fmt::format("Hardware counters were read for only {} of {}: {}", served.size(),
                    count_of(std::ssize(requests), "chosen launch"), cause));
  }
}

ProcessResult run_counter_pass(ProcessOptions process, const fs::path& library,
                               const std::vector<CounterRequest>& requests, Recording& recording) {
  if (requests.empty()) {
    warn_of_no_counters(recording, "the trace has no kernel that could be counted.");
    return {};
  }
  if (std::error_code ignored; !fs::exists(library, ignored)) {
    warn_of_no_counters(recording, fmt::format("this gpudiag has no {}. Build it where nvcc and "
                                               "CUPTI are installed.",
                                               library.filename().string()));
    return {};
  }
  const TemporaryFolder folder;
  std::ofstream file;
  if (!folder.path().empty()) file.open(folder.path() / counter_protocol::kRequestsFile);
  for (const CounterRequest& request : requests) {
    file << fmt::format("{} {} {} {}\n", request.ordinal, request.blocks, request.threads_per_block,
                        request.kernel);
  }
  file.close();
  if (!file) {
    warn_of_no_counters(recording, "no temporary file could be written. Set TMPDIR.");
    return {};
  }
  process.environment.insert(
      process.environment.end(),
      {"CUDA_INJECTION64_PATH=" + fs::absolute(library).string(),
       fmt::format("{}={}", counter_protocol::kFolderVariable, folder.path().string())});
  // Its timings are distorted, and must not be taken for those of the first run.
  if (!process.log_file) process.log_file = "/dev/null";
  ProcessResult ended = run_process(process);
  const std::optional<std::string> replies =
      read_file(folder.path() / counter_protocol::kRepliesFile);
  add_counters(recording, requests, replies.value_or(""), ended);
  return ended;
}

fs::path counter_library() { return helper_folder() / "libgpudiag_counters.so"; }

}  // namespace gpudiag
