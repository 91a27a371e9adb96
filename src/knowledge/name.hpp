#pragma once

// The matching that this folder's classifiers share. Other folders ask the classifiers.

#include <initializer_list>
#include <string>
#include <string_view>

namespace gpudiag::knowledge {

/// In lower case.
using Words = std::initializer_list<std::string_view>;

bool is_word_letter(char letter);

/// A name that is searched without regard to case. It refers to the text that it was made from.
class Name {
 public:
  explicit Name(std::string_view text);

  bool mentions(Words words) const;
  /// Only where a word begins: "dgemm" is in "volta_dgemm" and "cublasDgemm", not "GroupedGemm".
  bool has_word_starting(Words words) const;
  bool starts_with(Words words) const;
  /// The name's first word is one of these: "load" is that of "load batch", not of "loading".
  bool has_first_word(Words words) const;

 private:
  bool word_begins_at(std::size_t at) const;

  std::string_view text_;
  std::string lower_;
};

/// "All_Reduce 2" is "allreduce".
std::string lower_case_letters(std::string_view text);

}  // namespace gpudiag::knowledge
