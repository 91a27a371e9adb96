#include "import/chrome/rank_labels.hpp"

#include <algorithm>
#include <charconv>

#include "import/tables/vocabulary.hpp"
#include "import/text.hpp"

namespace gpudiag::importing {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kNone = std::string_view::npos;

// Longer text is no mark, and each part of a file keeps its label.
constexpr std::size_t kLongestMark = 256;

std::string_view from(std::string_view text, std::size_t position) {
  return text.substr(std::min(position, text.size()));
}

}  // namespace

RankLabel label_in_number(std::string_view digits) {
  int number = -1;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number >= 0 ? RankLabel{number} : RankLabel();
}

RankLabel label_in_text(std::string_view text) {
  text = text.substr(0, kLongestMark);
  constexpr std::string_view kWord = "rank";
  if (const std::size_t word = lower_case(text).find(kWord); word != kNone) {
    return label_in_number(from(text, text.find_first_not_of(" _-:=", word + kWord.size())));
  }
  RankLabel label;
  if (!text.starts_with('[')) return label;
  text = text.substr(0, text.find_first_of("] "));
  while (!(text = from(text, text.find_first_of(kDigits))).empty()) {
    for (const int number : label_in_number(text)) label.push_back(number);
    text = from(text, text.find_first_not_of(kDigits));
  }
  return label;
}

std::optional<PrefixedName> split_rank_prefix(std::string_view name) {
  constexpr std::string_view kOpen = "[R";
  constexpr std::string_view kClose = "] ";
  if (!name.starts_with(kOpen)) return std::nullopt;
  name.remove_prefix(kOpen.size());
  const std::string_view rest = from(name, name.find_first_not_of(kDigits));
  RankLabel label = label_in_number(name);
  if (label.empty() || !rest.starts_with(kClose)) return std::nullopt;
  return PrefixedName{std::move(label), rest.substr(kClose.size())};
}

std::uint32_t process_id_of(const Event& event) {
  std::string_view pid = event.original_pid.empty() ? event.pid : event.original_pid;
  if (pid.ends_with(']')) pid.remove_suffix(1);
  pid.remove_prefix(pid.find_last_of(" _]") + 1);
  return saturate<std::uint32_t>(parse_decimal(pid).value_or(0));
}

}  // namespace gpudiag::importing
