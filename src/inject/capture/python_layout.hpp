#pragma once

// What the tracer knows about the interpreter's memory.

#include <cstdint>
#include <string_view>

#include "capture/python_lines.hpp"
#include "trace/records.hpp"

namespace gpudiag::capture {

constexpr int kAbsent = -1;

/// Byte offsets in CPython's private structures, on 64-bit builds with a GIL.
struct PythonLayout {
  std::string_view version;
  int thread_frame;  // PyThreadState: the current frame, or the C frame that holds it
  int c_frame_frame;
  int frame_previous;
  int frame_code;
  int frame_instruction;  // An index up to 3.10, later a pointer
  int frame_owner;
  int code_instructions;
  int code_file;  // The name follows it
  int code_first_line;
  int ascii_data;
  int compact_data;
  LineTable line_table = LineTable::Locations;
  bool has_short_dict_header = true;
  int tuple_items = 24;

  /// It follows the file and the name, and since 3.11 the qualified name.
  int code_line_table() const { return code_file + (code_instructions == kAbsent ? 16 : 24); }
};

// The same in every supported version.
constexpr int kObjectType = 8;
constexpr int kObjectSize = 16;
constexpr int kTypeName = 24;
constexpr int kBytesData = 32;
constexpr int kStringState = 32;
constexpr char kFirstInternalOwner = 3;  // Frames of the interpreter itself
constexpr std::uintptr_t kTagBits = 3;   // Of a 3.14 stack reference
constexpr int kBytesPerInstruction = 2;

/// What the state bits of a str say. The first two tell whether it is interned.
struct StringForm {
  explicit StringForm(std::uint32_t state)
      : width(state >> 2 & 7), compact((state & 32) != 0), ascii((state & 64) != 0) {}
  bool is_readable() const { return compact && width >= 1 && width <= 4; }

  std::size_t width;  ///< Of a character, in bytes.
  bool compact;
  bool ascii;
};

/// Writes at most four bytes, and returns how many.
std::size_t put_utf8(char* out, std::uint32_t point);

/// Null unless the process runs a supported interpreter.
const PythonLayout* python_layout();
const void* python_code_type();

/// Where `sys.modules` was when note_python_modules() looked, or 0.
std::uintptr_t python_modules();

/// The calling thread's, or null.
const char* python_thread_state();

/// `text` is a str object, or a copy of one.
StringId intern_python_text(const PythonLayout& at, const char* text);

}  // namespace gpudiag::capture
