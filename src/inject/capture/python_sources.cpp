#include "capture/python_sources.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "capture/python_linecache.hpp"
#include "capture/python_program.hpp"
#include "capture/recorder.hpp"
#include "trace/capture_protocol.hpp"

namespace gpudiag::capture {
namespace {

// A look can fail while the program changes one of the tables on the way.
constexpr int kTries = 3;

}  // namespace

void PythonSources::collect() {
  while (frames_seen_ < recorder.frames.count()) {
    const Frame frame = frame_at(++frames_seen_);
    if (frame.kind != FrameKind::Python || !frame.user_code) continue;
    if (!files_seen_.insert(frame.file).second) continue;
    const std::string_view file = recorder.strings[frame.file];
    if (file == python_program().file) {
      write(file, python_program().text);
    } else if (file != protocol::kInlineProgram && file != protocol::kInputProgram &&
               access(std::string(file).c_str(), F_OK) != 0) {
      tries_left_.emplace(file, kTries);
    }
  }
  if (tries_left_.empty()) return;
  std::set<std::string> wanted;
  for (auto& [file, tries] : tries_left_) {
    wanted.insert(file);
    --tries;
  }
  for (const auto& [file, text] : sources_in_linecache(wanted)) {
    write(file, text);
    tries_left_.erase(file);
  }
  std::erase_if(tries_left_, [](const auto& entry) { return entry.second == 0; });
}

void PythonSources::write(std::string_view file, std::string_view text) {
  std::string record(file);
  record.append(1, '\0').append(text.substr(0, text.find('\0'))).append(1, '\0');
  size_ += record.size();
  if (size_ > protocol::kMostSourceBytes) return;
  const int out = open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (out < 0) return;
  // After a partial record, a later one would be taken for the rest of it.
  if (::write(out, record.data(), record.size()) != std::ssize(record)) {
    size_ = protocol::kMostSourceBytes;
  }
  close(out);
}

}  // namespace gpudiag::capture
