// Python's own parser knows every version's syntax, so the analysis runs in the target's
// interpreter. python/clock_uses.py describes what the two sides exchange.

#include <array>
#include <fstream>
#include <sstream>

#include "embedded/timer_script.hpp"
#include "source/timers/clock_use.hpp"
#include "system/files.hpp"
#include "system/temporary_folder.hpp"
#include "trace/capture_protocol.hpp"
#include "trace/stacks.hpp"

namespace gpudiag {
namespace {

constexpr Nanos kAnalysisTimeout = 30 * kSecond;
constexpr std::array kScripts{"call_sites.py", "clock_uses.py", "differences.py",
                              "labels.py",     "loose_ends.py", "owners.py",
                              "purposes.py",   "stamps.py",     "syntax_index.py"};

void write_request(std::ostream& out, const Trace& trace, std::span<const StackId> stacks,
                   SourceFiles& sources) {
  std::set<StringId> files;
  for (const StackId stack : stacks) {
    out << "stack " << stack;
    for (const Frame* frame : user_frames(trace, stack)) {
      out << ' ' << frame->file << ' ' << frame->line << ' ' << frame->column;
      files.insert(frame->file);
    }
    out << '\n';
  }
  for (const StringId file : files) {
    const std::string_view name = trace.strings[file];
    if (const std::string* text = sources.text(name)) {
      const bool is_cell = sources.is_unfiled(name) && name != protocol::kInlineProgram &&
                           name != protocol::kInputProgram;
      out << "file " << file << ' ' << text->size() << ' ' << is_cell << '\n' << *text;
    }
  }
}

ClockUses read_reply(const std::string& reply, const Trace& trace) {
  ClockUses found;
  std::istringstream lines(reply);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string kind;
    ClockUse use;
    int depth = 0;
    if (!(words >> kind >> use.stack) || use.stack >= trace.frames.size()) continue;
    if (kind == "examined") found.examined.insert(use.stack);
    if (kind == "unclear" && words >> depth)
      found.unclear.push_back({use.stack, static_cast<std::uint8_t>(depth)});
    if (kind == "use" &&
        words >> use.subtraction >> use.closes >> depth >> use.owner >> use.certain) {
      use.naming.depth = static_cast<std::uint8_t>(depth);
      std::getline(words.ignore(), use.naming.variable, ' ');
      std::getline(words, use.naming.label);
      found.uses.insert(use);
    }
  }
  return found;
}

}  // namespace

ClockUses find_python_clock_uses(const Trace& trace, std::span<const StackId> stacks,
                                 SourceFiles& sources, const CommandRunner& run) {
  if (stacks.empty()) return {};
  const TemporaryFolder folder;
  if (folder.path().empty()) return {};
  for (const char* name : kScripts) {
    std::ofstream(folder.path() / name)
        << embedded::timer_script(std::string("src/source/timers/python/") + name).value_or("");
  }
  const auto request = folder.path() / "request";
  const auto reply = folder.path() / "reply";
  {
    std::ofstream out(request, std::ios::binary);
    write_request(out, trace, stacks, sources);
  }
  std::vector<std::string> interpreters{"python3"};
  // A program that only embeds Python must not be run again.
  if (std::filesystem::path(trace.program).filename().native().starts_with("python")) {
    interpreters.insert(interpreters.begin(), trace.program);
  }
  for (const std::string& python : interpreters) {
    if (run({python, "-E", "-S", "-B", folder.path() / "clock_uses.py", request}, reply,
            kAnalysisTimeout)) {
      return read_reply(read_file(reply).value_or(""), trace);
    }
  }
  return {};
}

}  // namespace gpudiag
