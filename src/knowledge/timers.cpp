#include "knowledge/timers.hpp"

#include <algorithm>
#include <cctype>

#include "knowledge/name.hpp"

namespace gpudiag {
namespace {

/// `x = firstCall_ms  # note` is " x first call ms ".
std::string spaced_words(std::string_view text) {
  text = text.substr(0, std::min(text.find(" #"), text.find(" //")));
  std::string words = " ";
  bool after_lower = false;
  for (const unsigned char letter : text) {
    const bool is_letter = std::isalpha(letter) != 0;
    const bool new_word = !is_letter || (after_lower && std::isupper(letter) != 0);
    if (new_word && words.back() != ' ') words += ' ';
    if (is_letter) words += static_cast<char>(std::tolower(letter));
    after_lower = std::islower(letter) != 0;
  }
  return words + ' ';
}

}  // namespace

bool speaks_of_start_up(std::string_view text) {
  const std::string words = spaced_words(text);
  return knowledge::Name(words).mentions(
      {" first call", " first run",    " first iter", " first step", " first time", " first launch",
       " first pass", " first infer",  " cold ",      " warmup ",    " warm up ",   " startup ",
       " start up ",  " setup ",       " set up ",    " init ",      " initiali",   " compile ",
       " compiling ", " compilation ", " load ",      " loading ",   " loaded "});
}

bool speaks_of_whole_run(std::string_view text) {
  const std::string words = spaced_words(text);
  return knowledge::Name(words).mentions({" total ", " overall ", " whole ", " entire ",
                                          " end to end ", " done in ", " finished in ",
                                          " completed in ", " script ", " program "});
}

StackId frame_recording_event(const Trace& trace, StackId stack) {
  for (; stack != 0 && !trace.frames[stack].user_code; stack = trace.frames[stack].caller) {
    const Frame& frame = trace.frames[stack];
    const std::string_view function = trace.strings[frame.function];
    // PyTorch and Numba wrap the call in methods of these names.
    const bool wrapper = function == "record" || function == "record_event" ||
                         function == "safe_cuda_api_call" || function.ends_with(".record") ||
                         function.ends_with(".record_event");
    if (frame.kind == FrameKind::Python && !wrapper) return 0;
  }
  return stack;
}

}  // namespace gpudiag
