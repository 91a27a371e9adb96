#include "cli/console.hpp"

#include <unistd.h>

#include <cctype>
#include <cstdlib>
#include <string>

#include "reports/text/unicode.hpp"
#include "system/files.hpp"
#include "trace/error.hpp"

namespace gpudiag::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
// A line that wraps cannot be rewritten, so progress fits the narrowest usual terminal.
constexpr std::size_t kProgressColumns = 79;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_capable_terminal(int descriptor) {
  return isatty(descriptor) == 1 && variable("TERM") != "dumb";
}

// By name, because a container often names a locale that it has not installed.
bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    std::string locale;
    for (const char letter : variable(name)) {
      if (letter != '-')
        locale += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    if (!locale.empty()) return locale.find("utf8") != std::string::npos;
  }
  return false;
}

void print_labelled(const reports::Piece& label, std::string_view message) {
  reports::Page page(style_of(STDERR_FILENO));
  page.labelled(label, {std::string(message)});
  print(STDERR_FILENO, page.text());
}

}  // namespace

reports::TextStyle style_of(int descriptor) {
  return {is_capable_terminal(descriptor) && variable("NO_COLOR").empty(), locale_is_utf8()};
}

void print(int descriptor, std::string_view text) {
  const std::error_code error = write_all(descriptor, text);
  if (error && error != std::errc::broken_pipe && descriptor == STDOUT_FILENO) {
    throw InputError("cannot write to standard output: " + error.message());
  }
}

void print_note(std::string_view message) {
  print_labelled({"gpudiag: ", reports::Ink::Faint}, message);
}

void print_error(std::string_view message) {
  print_labelled({"gpudiag: error: ", reports::Ink::Red}, message);
}

Progress::~Progress() {
  if (line_open_) print(STDERR_FILENO, kEraseLine);
}

void Progress::show(std::string_view message) {
  if (!style_of(STDERR_FILENO).colour) {
    print_note(message);
    return;
  }
  line_open_ = true;
  print(STDERR_FILENO, std::string(kEraseLine) +
                           reports::shortened(reports::printable(message), kProgressColumns));
}

}  // namespace gpudiag::cli
