#include "cli/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "cli/console.hpp"
#include "import/content.hpp"
#include "import/import.hpp"
#include "import/inputs.hpp"
#include "import/io/input_file.hpp"
#include "reports/renderer.hpp"
#include "trace/error.hpp"
#include "trace/units.hpp"

namespace gpudiag::cli {
namespace {

namespace fs = std::filesystem;

// A smaller file is read before anyone wonders whether the tool has hung.
constexpr std::uint64_t kLargeFileBytes = 20'000'000;
constexpr std::uint64_t kProgressSteps = 10;

constexpr std::size_t kSniffedBytes = 4096;
constexpr std::size_t kMostBytesInMemory = 1'000'000'000;

Recording read_inputs(const std::vector<std::string>& paths) {
  Progress progress;
  std::string shown_path;
  std::uint64_t shown_step = 0;
  return import_traces(paths, [&](std::string_view path, std::uint64_t read, std::uint64_t total) {
    if (std::max(read, total) < kLargeFileBytes) return;
    const std::uint64_t step = read / std::max(total / kProgressSteps, kLargeFileBytes / 2);
    if (path == shown_path && step == shown_step) return;
    shown_path = path;
    shown_step = step;
    progress.show(fmt::format("read {}{} from {}", format_bytes(static_cast<double>(read)),
                              total == 0 ? "" : " of " + format_bytes(static_cast<double>(total)),
                              path));
  });
}

SourceKind kind_of(const Recording& recording) {
  const bool foreign = std::ranges::any_of(
      recording.traces, [](const Trace& trace) { return trace.format != Format::Gpudiag; });
  return foreign ? SourceKind::Imported : SourceKind::Recorded;
}

Diagnosis diagnose_read(Recording recording, std::span<const std::string> ignored, RawRows rows) {
  const SourceKind kind = kind_of(recording);
  return diagnose(std::move(recording), kind, ignored, rows);
}

compare::Runs single_run(Diagnosis diagnosis) {
  return {compare::run_of(std::move(diagnosis.report), std::string(reports::tool_version()))};
}

/// Looks only at the ends of the file, since a trace can be gigabytes long.
bool is_report(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) return false;
  std::string head(std::min<std::uintmax_t>(size, kSniffedBytes), '\0');
  std::string tail = head;
  std::ifstream file(path, std::ios::binary);
  file.read(head.data(), std::ssize(head));
  file.seekg(-std::ssize(tail), std::ios::end).read(tail.data(), std::ssize(tail));
  return compare::is_gpudiag_json(head, tail);
}

/// A report, or anything from a pipe, which cannot be looked at twice.
compare::Runs load_in_memory(const std::string& path) {
  try {
    const importing::InputFile file(path);
    std::string bytes;
    std::array<char, kSniffedBytes> buffer{};
    while (const std::size_t count = file.read(buffer.data(), buffer.size())) {
      bytes.append(buffer.data(), count);
      if (bytes.size() > kMostBytesInMemory) {
        throw InputError("it is too large for a report, or for a trace from a pipe");
      }
    }
    std::string_view rest = bytes;
    const std::size_t end = std::min(rest.size(), kSniffedBytes);
    if (compare::is_gpudiag_json(rest.substr(0, end), rest.substr(rest.size() - end))) {
      return compare::read_runs(rest);
    }
    const auto read = [&rest](char* out, std::size_t size) {
      const std::size_t count = rest.copy(out, size);
      rest.remove_prefix(count);
      return count;
    };
    return single_run(diagnose_read(importing::read_content(read), {}, RawRows::Drop));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path == "-" ? "standard input" : path, error.what()));
  }
}

compare::Runs named(compare::Runs runs, const std::string& path) {
  for (compare::Run& run : runs) run.path = path == "-" ? "standard input" : path;
  return runs;
}

bool has_further_rank(const compare::Run& run) {
  return std::ranges::any_of(
      run.report.devices, [](const DeviceReport& device) { return device.rank.value_or(0) > 0; });
}

/// Each file is a run, unless the files are the ranks of one. Reports make traces redundant.
compare::Runs load_folder(const std::string& folder) {
  std::vector<std::string> files = importing::list_inputs({&folder, 1}).front().files;
  const bool has_reports = std::ranges::any_of(files, is_report);
  if (has_reports) std::erase_if(files, std::not_fn(is_report));
  compare::Runs runs;
  std::vector<std::string> skipped;
  for (const std::string& file : files) {
    try {
      std::ranges::move(load_runs(file), std::back_inserter(runs));
    } catch (const InputError& error) {
      if (has_reports) throw;
      skipped.emplace_back(error.what());
    }
    if (!has_reports && std::ranges::any_of(runs, has_further_rank)) {
      runs.clear();
      break;
    }
  }
  if (runs.empty()) return named(single_run(diagnose_files({folder}, {}, RawRows::Drop)), folder);
  for (const std::string& reason : skipped) print_note("skipped " + reason);
  return runs;
}

}  // namespace

std::vector<std::string> input_files(const std::vector<std::string>& paths) {
  std::vector<std::string> files = paths;
  for (const std::string& path : paths) {
    std::error_code not_a_folder;
    for (const auto& entry : fs::directory_iterator(path, not_a_folder)) {
      files.push_back(entry.path().string());
    }
  }
  return files;
}

Diagnosis diagnose_files(const std::vector<std::string>& paths,
                         std::span<const std::string> ignored, RawRows rows) {
  return diagnose_read(read_inputs(paths), ignored, rows);
}

compare::Runs load_runs(const std::string& path) {
  std::error_code ignored;
  if (path != "-" && fs::is_directory(path, ignored)) return load_folder(path);
  const bool is_trace_file = path != "-" && fs::is_regular_file(path, ignored) && !is_report(path);
  return named(
      is_trace_file ? single_run(diagnose_files({path}, {}, RawRows::Drop)) : load_in_memory(path),
      path);
}

}  // namespace gpudiag::cli
