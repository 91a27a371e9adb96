#include "knowledge/name.hpp"

#include <algorithm>

namespace gpudiag::knowledge {
namespace {

bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_letter(char letter) { return is_upper(letter) || is_lower(letter); }
char to_lower(char letter) {
  return is_upper(letter) ? static_cast<char>(letter - 'A' + 'a') : letter;
}

}  // namespace

bool is_word_letter(char letter) {
  return is_letter(letter) || (letter >= '0' && letter <= '9') || letter == '_';
}

Name::Name(std::string_view text) : text_(text), lower_(text) {
  std::ranges::transform(lower_, lower_.begin(), to_lower);
}

bool Name::mentions(Words words) const {
  return std::ranges::any_of(words, [&](auto word) { return lower_.find(word) != lower_.npos; });
}

bool Name::word_begins_at(std::size_t at) const {
  return at == 0 || !is_letter(text_[at - 1]) || (is_lower(text_[at - 1]) && is_upper(text_[at]));
}

bool Name::has_word_starting(Words words) const {
  for (const std::string_view word : words) {
    for (auto at = lower_.find(word); at != std::string::npos; at = lower_.find(word, at + 1)) {
      if (word_begins_at(at)) return true;
    }
  }
  return false;
}

bool Name::starts_with(Words words) const {
  return std::ranges::any_of(words, [&](auto word) { return lower_.starts_with(word); });
}

bool Name::has_first_word(Words words) const {
  const std::string_view first(lower_.begin(), std::ranges::find_if_not(lower_, is_word_letter));
  return std::ranges::find(words, first) != words.end();
}

std::string lower_case_letters(std::string_view text) {
  std::string letters;
  for (const char letter : text) {
    if (is_letter(letter)) letters += to_lower(letter);
  }
  return letters;
}

}  // namespace gpudiag::knowledge
