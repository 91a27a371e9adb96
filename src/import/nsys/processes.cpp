#include "import/nsys/processes.hpp"

#include <fmt/format.h>

#include <limits>
#include <set>

#include "import/limits.hpp"
#include "import/tables/vocabulary.hpp"
#include "import/text.hpp"

namespace gpudiag::importing {
namespace {

constexpr std::int64_t kHertzPerMegahertz = 1'000'000;
constexpr std::int64_t kWarpThreads = 32;

struct Gpu {
  Device device;
  std::string name;
  std::string uuid;
};

std::string nvml_uuid(std::string_view uuid) {
  if (uuid.find_first_not_of("0-") == std::string_view::npos) return {};
  return uuid.starts_with("GPU-") ? std::string(uuid) : "GPU-" + std::string(uuid);
}

std::map<std::int64_t, Gpu> read_gpus(Database& database) {
  enum : std::uint8_t { Id, Name, Uuid, Major, Minor, Sms, Warps, Clock, Memory, Bandwidth, L2 };
  std::map<std::int64_t, Gpu> gpus;
  database.scan(
      "TARGET_INFO_GPU",
      {"id", "name", "uuid", "computeMajor", "computeMinor", "smCount", "maxWarpsPerSm",
       "clockRate", "totalMemory", "memoryBandwidth", "l2CacheSize"},
      [&](const Row& row) {
        const auto value = [&](int column) { return row.number(column).value_or(0); };
        const std::int64_t warps = saturate<std::uint16_t>(value(Warps));
        const Device device{
            .compute_major = saturate<std::uint32_t>(value(Major)),
            .compute_minor = saturate<std::uint32_t>(value(Minor)),
            .sm_count = saturate<std::uint32_t>(value(Sms)),
            .max_threads_per_sm = saturate<std::uint32_t>(warps * kWarpThreads),
            .max_sm_clock_mhz = saturate<std::uint32_t>(value(Clock) / kHertzPerMegahertz),
            .memory_bytes = saturate<std::uint64_t>(value(Memory)),
            .memory_bytes_per_second = saturate<std::uint64_t>(value(Bandwidth)),
            .l2_bytes = saturate<std::uint64_t>(value(L2))};
        gpus[value(Id)] = {device, std::string(row.text(Name)), nvml_uuid(row.text(Uuid))};
      });
  return gpus;
}

void add_devices(Database& database, Processes& processes) {
  const std::map<std::int64_t, Gpu> gpus = read_gpus(database);
  // Work names a device as its process numbers it, which CUDA_VISIBLE_DEVICES changes.
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> gpu_ids;
  database.scan("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"}, [&](const Row& row) {
    if (const auto gpu_id = row.number(2)) {
      gpu_ids[{row.number(0).value_or(-1), row.number(1).value_or(-1)}] = *gpu_id;
    }
  });
  for (auto& [key, process] : processes) {
    Trace& trace = process.builder.trace();
    std::set<std::uint16_t> used;
    for (const GpuOp& op : trace.ops) used.insert(op.device);
    for (const std::uint16_t id : used) {
      const auto renumbered = gpu_ids.find({trace.pid, id});
      const auto gpu = gpus.find(renumbered == gpu_ids.end() ? id : renumbered->second);
      if (gpu == gpus.end()) continue;
      database.charge(gpu->second.name.size() + gpu->second.uuid.size());
      Device device = gpu->second.device;
      device.id = id;
      device.name = process.builder.intern(gpu->second.name);
      device.uuid = process.builder.intern(gpu->second.uuid);
      trace.devices.push_back(device);
    }
  }
}

// The values of "flag" (the table ENUM_CUPTI_STREAM_TYPE).
std::optional<StreamKind> stream_kind(std::int64_t flag) {
  switch (flag) {
    case 1: return StreamKind::Blocking;
    case 2: return StreamKind::NonBlocking;
    case 3: return StreamKind::LegacyDefault;
    default: return std::nullopt;
  }
}

void add_streams(Database& database, Processes& processes) {
  std::map<std::int64_t, std::map<std::uint32_t, StreamKind>> streams_by_pid;
  const auto add = [&](const Row& row, std::optional<StreamKind> kind) {
    const auto pid = row.number(0);
    const auto id = row.number(1);
    if (pid && id && kind) streams_by_pid[*pid][static_cast<std::uint32_t>(*id)] = *kind;
  };
  const auto add_default = [&](const Row& row) { add(row, StreamKind::LegacyDefault); };
  database.scan("TARGET_INFO_CUDA_STREAM", {"processId", "streamId", "flag"},
                [&](const Row& row) { add(row, stream_kind(row.number(2).value_or(0))); });
  // Older versions have the first of these tables, and newer ones the second.
  database.scan("TARGET_INFO_CUDA_NULL_STREAM", {"processId", "streamId"}, add_default);
  database.scan("TARGET_INFO_CUDA_CONTEXT_INFO", {"processId", "nullStreamId"}, add_default);
  for (auto& [key, process] : processes) {
    Trace& trace = process.builder.trace();
    const auto& streams = streams_by_pid[trace.pid];
    database.charge(streams.size());
    for (const auto& [id, kind] : streams) trace.streams.push_back({id, kind});
  }
}

void add_identities(Database& database, Processes& processes) {
  database.scan("PROCESSES", {"globalPid", "name"}, [&](const Row& row) {
    if (Process* process = processes.find(GlobalId(row.number(0)))) {
      process->builder.trace().program = clean_text(row.text(1));
    }
  });
  database.scan("MPI_RANKS", {"globalTid", "rank"}, [&](const Row& row) {
    Process* process = processes.find(GlobalId(row.number(0)));
    const std::int64_t rank = row.number(1).value_or(-1);
    if (process != nullptr && rank >= 0 && rank <= std::numeric_limits<int>::max()) {
      process->builder.trace().rank = static_cast<int>(rank);
    }
  });
  constexpr std::size_t kMaxHostNameBytes = 255;
  std::string host;
  database.scan("TARGET_INFO_SYSTEM_ENV", {"name", "value"}, [&](const Row& row) {
    if (row.text(0) == "Hostname") host = clean_text(row.text(1).substr(0, kMaxHostNameBytes));
  });
  for (auto& [key, process] : processes) process.builder.trace().host = host;
}

// "Not all CUDA events might have been collected" is in most healthy reports, and does not count.
bool reports_lost_cuda_events(std::string_view message) {
  const std::string text = lower_case(message);
  return (contains(text, "cuda") || contains(text, "cupti")) && contains(text, "events") &&
         (contains(text, "dropped") || contains(text, " lost"));
}

void add_losses(Database& database, Processes& processes) {
  database.scan("DIAGNOSTIC_EVENT", {"globalPid", "text"}, [&](const Row& row) {
    Process* process = processes.find(GlobalId(row.number(0)));
    if (process == nullptr || !process->builder.trace().complete) return;
    if (reports_lost_cuda_events(row.text(1))) {
      mark_incomplete(process->builder.trace(),
                      fmt::format("Nsight Systems lost events: \"{}\"", clean_text(row.text(1))));
    }
  });
}

}  // namespace

Process& Processes::get(GlobalId id) {
  const auto [entry, added] = processes_.try_emplace(id.process());
  if (added) entry->second.builder.trace().pid = id.pid();
  if (processes_.size() > kMaxProcesses) {
    throw InputError(fmt::format("it has more than the limit of {} processes", kMaxProcesses));
  }
  return entry->second;
}

Process* Processes::find(GlobalId id) {
  const auto entry = processes_.find(id.process());
  return entry == processes_.end() ? nullptr : &entry->second;
}

void describe_processes(Database& database, Processes& processes) {
  add_devices(database, processes);
  add_streams(database, processes);
  add_identities(database, processes);
  add_losses(database, processes);
}

}  // namespace gpudiag::importing
