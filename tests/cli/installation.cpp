#include "tests/cli/installation.hpp"

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "launch/launch.hpp"
#include "system/files.hpp"

namespace gpudiag::test {
namespace fs = std::filesystem;

bool Ran::said(std::string_view words) const {
  std::string flowing;
  for (const char letter : err) {
    if (letter != ' ' && letter != '\n') {
      flowing += letter;
    } else if (!flowing.ends_with(' ')) {
      flowing += ' ';
    }
  }
  return contains(flowing, words);
}

Installation::Installation() {
  for (const char* folder : {"work", "tmp", "prefix/bin", "prefix/lib/gpudiag"}) {
    fs::create_directories(root_.path() / folder);
  }
  std::error_code other_file_system;
  fs::create_hard_link(GPUDIAG_EXECUTABLE, path("../prefix/bin/gpudiag"), other_file_system);
  if (other_file_system) fs::copy_file(GPUDIAG_EXECUTABLE, path("../prefix/bin/gpudiag"));
  fs::copy_file(GPUDIAG_INERT_CAPTURE, path("../prefix/lib/gpudiag/libgpudiag_capture.so"));
}

Ran Installation::run(const std::string& script) const {
  // The script runs only once the shell is inside the scratch folder.
  constexpr const char* kEnter = R"(cd "${1:?}/work" || exit 99
export PATH="$1/prefix/bin:$PATH" TMPDIR="$1/tmp"
exec >"$1/out" 2>"$1/err" </dev/null
)";
  ProcessOptions options{{"/bin/sh", "-c", kEnter + script, "sh", root_.path().string()}};
  options.timeout = 120 * kSecond;
  const ProcessResult result = run_process(options);
  REQUIRE_FALSE(result.timed_out);
  return {result.exit_status, read("../out"), read("../err")};
}

fs::path Installation::path(const std::string& name) const { return root_.path() / "work" / name; }

void Installation::write(const std::string& name, std::string_view content) const {
  fs::create_directories(path(name).parent_path());
  root_.write("work/" + name, content);
}

std::string Installation::read(const std::string& name) const {
  const std::optional<std::string> content = read_file(path(name));
  REQUIRE_MESSAGE(content, name);
  return *content;
}

std::size_t Installation::files_in(const std::string& folder) const {
  return static_cast<std::size_t>(std::distance(fs::directory_iterator(path(folder)), {}));
}

std::string Installation::at(const std::string& name, const std::string& pointer) const {
  return nlohmann::json::parse(read(name)).at(nlohmann::json::json_pointer(pointer)).dump();
}

Recording busy_recording() {
  Trace trace;
  trace.devices.push_back({.name = trace.strings.intern("Example Card")});
  for (std::uint64_t id = 1; id <= 50; ++id) {
    const Nanos launched = static_cast<Nanos>(id) * 10 * kMicrosecond;
    const Nanos start = static_cast<Nanos>(id) * 5 * kMillisecond;
    trace.calls.push_back(
        {launched, launched + 5 * kMicrosecond, id, 1, trace.strings.intern("cudaLaunchKernel")});
    trace.ops.push_back({.start = start,
                         .end = start + 5 * kMillisecond,
                         .correlation = id,
                         .name = trace.strings.intern("work")});
  }
  Recording recording;
  recording.traces.push_back(std::move(trace));
  return recording;
}

}  // namespace gpudiag::test
