#include "source/timers/label.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace gpudiag {
namespace {

constexpr std::size_t kLongestLabel = 48;

/// "step" for the format "step: %.1f ms", and "clone" for the " ms, clone: " between two values.
std::string_view without_formatting(std::string_view text) {
  text = text.substr(0, text.find_first_of("%{"));
  while (text.starts_with("\\n") || text.starts_with("\\t")) text.remove_prefix(2);
  text = text.substr(0, text.find('\\'));
  text = text.substr(text.find_last_of(",;|") + 1);
  constexpr std::string_view kFiller = " \t\n:=-#*>";
  text.remove_prefix(std::min(text.find_first_not_of(kFiller), text.size()));
  text = text.substr(0, text.find_last_not_of(kFiller) + 1);
  const bool is_plain =
      std::ranges::none_of(text, [](unsigned char letter) { return letter < ' '; });
  const bool has_word = std::ranges::any_of(
      text, [](unsigned char letter) { return letter > 127 || std::isalpha(letter) != 0; });
  return is_plain && has_word ? text : "";
}

/// Whether a name says more than the word "timer" does.
bool is_telling(std::string_view name) {
  constexpr auto kEmpty = std::to_array<std::string_view>(
      {"self", "this", "time", "timer", "elapsed", "duration", "diff", "delta", "sec", "secs",
       "seconds", "took", "takes", "ms", "in", "s"});
  return !name.empty() && name.size() <= kLongestLabel && std::ranges::count(kEmpty, name) == 0;
}

}  // namespace

std::string timer_label(const Naming& open, const Naming& close) {
  for (const std::string_view text :
       {without_formatting(close.label), without_formatting(open.label)}) {
    if (is_telling(text)) return std::string(text);
  }
  for (const std::string& name : {close.variable, open.variable}) {
    if (name.size() > 2 && is_telling(name)) return name;
  }
  return {};
}

}  // namespace gpudiag
