#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "source/source_files.hpp"

namespace gpudiag::native {

struct Token {
  std::string_view text;
  std::uint32_t line = 0;
  std::uint32_t last_line = 0;  ///< Later than `line` for a macro call that spans lines.
};

bool is_identifier(std::string_view text);

/// Turns C, C++ and CUDA files into tokens, with the user's own macros expanded and without
/// template arguments. It follows `#include "..."`, and keeps both sides of an `#if`.
class Preprocessor {
 public:
  explicit Preprocessor(SourceFiles& sources) : sources_(sources) {}

  /// Does nothing for a file that is already there or cannot be read.
  void add_file(const std::string& path);

  /// By path. The tokens live as long as this object and its sources.
  const std::map<std::string, std::vector<Token>>& files() const { return files_; }

 private:
  struct Macro {
    bool takes_arguments = false;
    std::vector<std::string_view> parameters;
    std::vector<Token> body;
  };
  using Arguments = std::vector<std::vector<Token>>;

  void take_directive(std::string_view text, const std::string& path);
  void expand(const std::vector<Token>& input, std::vector<Token>& output);
  std::vector<Token> substitute(const Macro& macro, const Arguments& arguments);

  SourceFiles& sources_;
  std::map<std::string, std::vector<Token>> files_;
  std::map<std::string_view, Macro> macros_;
  std::vector<std::string_view> expanding_;
  std::deque<std::string> pasted_;
  std::size_t expanded_tokens_ = 0;
};

}  // namespace gpudiag::native
