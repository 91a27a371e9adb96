#include "import/import.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "import/content.hpp"
#include "import/inputs.hpp"
#include "import/io/byte_stream.hpp"
#include "import/io/input_file.hpp"
#include "import/limits.hpp"
#include "import/local_ranks.hpp"
#include "import/text.hpp"
#include "trace/units.hpp"

namespace gpudiag {
namespace {

namespace fs = std::filesystem;
using importing::Input;
using importing::NotATrace;

constexpr std::size_t kMaxNamedFiles = 5;

std::string display_name(const std::string& path) {
  return path == "-" ? "standard input" : importing::clean_text(path);
}

Recording read_file(const std::string& path, const ImportProgress& progress) {
  const importing::InputFile file(path);
  importing::check_input_size(file.size());
  const bool can_reopen = path != "-" && file.size() > 0;
  std::uint64_t read_bytes = 0;
  const auto read = [&](char* out, std::size_t size) {
    const std::size_t count = file.read(out, size);
    read_bytes += count;
    if (progress && count > 0) progress(path, read_bytes, file.size());
    return count;
  };
  try {
    Recording recording =
        importing::read_content(read, can_reopen ? std::optional<fs::path>(path) : std::nullopt);
    for (Trace& trace : recording.traces) {
      if (trace.format == Format::Nsys) trace.session = path;
    }
    if (progress && read_bytes < file.size()) progress(path, file.size(), file.size());
    return recording;
  } catch (const fs::filesystem_error& error) {
    throw InputError("it cannot be read: " + error.code().message());
  }
}

// Among several files, a warning has to say which one it is about.
void name_warnings(Recording& recording, const std::string& path) {
  const std::string prefix = display_name(path) + ": ";
  for (std::string& warning : recording.warnings) warning.insert(0, prefix);
  for (Trace& trace : recording.traces) {
    for (std::string& warning : trace.warnings) warning.insert(0, prefix);
  }
}

// With create_perfetto_trace=True, JAX writes the same events to two files of one folder.
bool repeats_jax_trace(const Recording& file, const Recording& folder) {
  if (file.traces.size() != 1) return false;
  const Trace& trace = file.traces.front();
  return trace.format == Format::Jax && !trace.ops.empty() &&
         std::ranges::any_of(folder.traces, [&](const Trace& other) {
           return other.format == Format::Jax && other.ops == trace.ops;
         });
}

std::string skipped_files_warning(std::vector<std::string> names) {
  const std::int64_t count = std::ssize(names);
  if (names.size() > kMaxNamedFiles) {
    names.resize(kMaxNamedFiles);
    names.push_back(fmt::format("and {} more", format_count(count - std::ssize(names))));
  }
  return fmt::format("Skipped {} that {}: {}.", count_of(count, "file"),
                     count == 1 ? "is not a trace" : "are not traces", fmt::join(names, ", "));
}

Recording read_folder(const Input& folder, const ImportProgress& progress) {
  Recording recording;
  bool has_trace = folder.shares_files;
  std::vector<std::string> skipped;
  std::string first_failure;
  for (const std::string& path : folder.files) {
    try {
      Recording file = read_file(path, progress);
      has_trace = true;
      if (folder.files.size() > 1) name_warnings(file, path);
      if (!repeats_jax_trace(file, recording)) append(recording, std::move(file));
    } catch (const NotATrace&) {
      skipped.push_back(display_name(path));
    } catch (const InputError& error) {
      // One broken rank does not hide the others.
      const std::string failure = fmt::format("{}: {}", display_name(path), error.what());
      if (first_failure.empty()) first_failure = failure;
      recording.complete = false;
      recording.warnings.push_back("Skipped " + failure);
    }
  }
  if (!has_trace && !first_failure.empty()) throw InputError(first_failure);
  if (!has_trace) {
    throw InputError(fmt::format("{}: the folder holds no trace{}", display_name(folder.path),
                                 skipped.empty() ? "" : ". " + skipped_files_warning(skipped)));
  }
  if (!skipped.empty()) recording.warnings.push_back(skipped_files_warning(std::move(skipped)));
  return recording;
}

Recording read_named_file(const std::string& path, const ImportProgress& progress) {
  try {
    return read_file(path, progress);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", display_name(path), error.what()));
  }
}

}  // namespace

Recording import_traces(std::span<const std::string> paths, const ImportProgress& progress) {
  Recording recording;
  for (const Input& input : importing::list_inputs(paths)) {
    if (input.is_folder) {
      append(recording, read_folder(input, progress));
    } else if (!input.files.empty()) {
      Recording file = read_named_file(input.path, progress);
      if (paths.size() > 1) name_warnings(file, input.path);
      append(recording, std::move(file));
    }
  }
  importing::infer_local_ranks(recording);
  return recording;
}

}  // namespace gpudiag
