#include "capture/python_sampler.hpp"

#include <pthread.h>

#include "capture/python_layout.hpp"
#include "capture/python_lines.hpp"
#include "capture/real_clock.hpp"
#include "capture/stack_builder.hpp"
#include "trace/user_code.hpp"

namespace gpudiag::capture {
namespace {

constexpr int kMaxDepth = 96;
constexpr std::size_t kLibraryFrames = 8;
constexpr std::size_t kUserFrames = 3;

// Enough of a thread state, a frame or a code object for every field in use.
constexpr std::size_t kObjectBytes = 160;
constexpr std::size_t kLongestText = 1024;
constexpr std::size_t kLongestLineTable = 1 << 20;
constexpr std::size_t kMostCodes = 4096;

struct WatchedThread {
  std::atomic<ThreadId> id = 0;
  clockid_t cpu_clock = 0;
  std::atomic<std::uintptr_t> state = 0;  ///< Set last.
};
constinit std::array<WatchedThread, 16> watched;

}  // namespace

void watch_this_thread(ThreadId thread) {
  const char* state = python_thread_state();
  if (state == nullptr) return;
  for (WatchedThread& slot : watched) {
    ThreadId vacant = 0;
    if (!slot.id.compare_exchange_strong(vacant, thread)) continue;
    pthread_getcpuclockid(pthread_self(), &slot.cpu_clock);
    slot.state = reinterpret_cast<std::uintptr_t>(state);
    return;
  }
}

bool PythonSampler::sample(std::vector<HostEvent>& out) {
  bool any = false;
  for (WatchedThread& thread : watched) {
    if (thread.state == 0) continue;
    const Nanos time = now();
    const Nanos cpu_time = now(thread.cpu_clock);
    if (cpu_time == 0) {  // The thread has ended.
      thread.state = 0;
      thread.id = 0;
      continue;
    }
    any = true;
    if (!recorder.records_at(time)) continue;
    const OwnMemory memory;
    if (!memory.is_open()) return false;
    const StackId stack = stack_of(memory, thread.state);
    if (stack != 0) out.emplace_back(ThreadSample{time, cpu_time, thread.id, stack});
  }
  return any;
}

StackId PythonSampler::stack_of(const OwnMemory& memory, std::uintptr_t thread_state) {
  const PythonLayout& at = *python_layout();
  std::uintptr_t address = field(memory.read(thread_state, kObjectBytes), at.thread_frame);
  if (at.c_frame_frame != kAbsent)
    address = field(memory.read(address, kObjectBytes), at.c_frame_frame);
  StackBuilder stack(kLibraryFrames, kUserFrames);
  for (int depth = 0; address != 0 && depth < kMaxDepth && !stack.full(); ++depth) {
    const std::string frame = memory.read(address, kObjectBytes);
    address = field(frame, at.frame_previous);
    if (at.frame_owner != kAbsent && field<char>(frame, at.frame_owner) >= kFirstInternalOwner) {
      continue;
    }
    const std::uintptr_t code_address = field(frame, at.frame_code) & ~kTagBits;
    const Code* code = code_at(memory, code_address);
    if (code == nullptr) continue;
    Frame found = code->frame;
    // A library's lines would only multiply the distinct stacks.
    if (found.user_code) {
      const auto offset = at.code_instructions == kAbsent
                              ? field<int>(frame, at.frame_instruction)
                              : static_cast<int>(field(frame, at.frame_instruction) - code_address -
                                                 at.code_instructions);
      found.line = python_line(at.line_table, code->line_table, code->first_line, offset);
    }
    stack.add(found);
  }
  return stack.intern();
}

const PythonSampler::Code* PythonSampler::code_at(const OwnMemory& memory, std::uintptr_t address) {
  const PythonLayout& at = *python_layout();
  const std::string object = memory.read(address, kObjectBytes);
  if (object.size() < kObjectBytes ||
      field<const void*>(object, kObjectType) != python_code_type()) {
    return nullptr;
  }
  const std::size_t table_offset = at.code_line_table();
  const std::string header = object.substr(at.code_file, table_offset + 8 - at.code_file);
  if (codes_.size() >= kMostCodes) codes_.clear();
  Code& code = codes_[address];
  if (code.header != header) {
    const StringId file = text_at(memory, field(object, at.code_file));
    code = {header,
            {.file = file,
             .function = text_at(memory, field(object, at.code_file + 8)),
             .user_code = is_user_python_file(recorder.strings[file])}};
  }
  // A notebook's statements follow each other at the same addresses, with other lines.
  const int first_line = field<int>(object, at.code_first_line);
  if (!code.frame.user_code || (code.first_line == first_line && first_line > 1)) return &code;
  code.first_line = first_line;
  const std::uintptr_t table = field(object, table_offset);
  const auto size = field<std::size_t>(memory.read(table, kBytesData), kObjectSize);
  if (size <= kLongestLineTable) {
    code.line_table = memory.read(table + kBytesData, size);
  }
  return &code;
}

StringId PythonSampler::text_at(const OwnMemory& memory, std::uintptr_t address) {
  const PythonLayout& at = *python_layout();
  const std::size_t longest = at.compact_data + kLongestText * sizeof(char32_t);
  std::string text = memory.read(address, longest);
  const std::string type = memory.read(field(text, kObjectType), kObjectBytes);
  const bool is_text = memory.read(field(type, kTypeName), 4) == std::string_view("str\0", 4);
  if (!is_text || field<std::size_t>(text, kObjectSize) > kLongestText) return 0;
  text.resize(longest);
  return intern_python_text(at, text.data());
}

}  // namespace gpudiag::capture
