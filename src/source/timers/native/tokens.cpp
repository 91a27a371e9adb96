#include "source/timers/native/tokens.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <utility>

namespace gpudiag::native {
namespace {

// Macros can multiply each other; past these limits they stay as they are written.
constexpr std::size_t kMaxExpandedTokens = 2'000'000;
constexpr std::size_t kMaxMacroDepth = 16;
constexpr std::size_t kMaxFiles = 200;

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::size_t length_through(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t at = text.find(closer, from);
  return at == std::string_view::npos ? text.size() : at + closer.size();
}

/// Of the comment or space that `text` starts with; else 0.
std::size_t ignored_length(std::string_view text) {
  if (text.starts_with("//")) return length_through(text, "\n", 2);
  if (text.starts_with("/*")) return length_through(text, "*/", 2);
  return std::isspace(static_cast<unsigned char>(text[0])) != 0 || text[0] == '\\' ? 1 : 0;
}

std::size_t directive_length(std::string_view text) {
  std::size_t end = length_through(text, "\n", 0);
  while (end < text.size() &&
         (text.substr(0, end).ends_with("\\\n") || text.substr(0, end).ends_with("\\\r\n"))) {
    end = length_through(text, "\n", end);
  }
  return end;
}

std::size_t token_length(std::string_view text) {
  std::size_t at = 1;
  if (text.starts_with("R\"") && text.find('(') != std::string_view::npos) {
    return length_through(text, ")" + std::string(text.substr(2, text.find('(') - 2)) + '"', 2);
  }
  if (text[0] == '"' || text[0] == '\'') {
    while (at < text.size() && text[at] != text[0] && text[at] != '\n')
      at += text[at] == '\\' ? 2 : 1;
    return std::min(at + 1, text.size());
  }
  if (is_word_letter(text[0])) {
    const auto in_number = [&] {
      const bool exponent = text[at] == '-' && (text[at - 1] == 'e' || text[at - 1] == 'E');
      return !is_identifier(text) && (text[at] == '.' || text[at] == '\'' || exponent);
    };
    while (at < text.size() && (is_word_letter(text[at]) || in_number())) ++at;
    return at;
  }
  for (const std::string_view sign : {"...", "::", "->", "==", "!=", "<=", ">=", "+=", "-=", "*=",
                                      "/=", "--", "++", "<<", "&&", "||", "##"}) {
    if (text.starts_with(sign)) return sign.size();
  }
  return 1;
}

/// With `directives`, each of those is one token.
std::vector<Token> split(std::string_view source, bool directives) {
  std::vector<Token> tokens;
  for (std::uint32_t line = 1; !source.empty();) {
    std::size_t length = ignored_length(source);
    if (length == 0) {
      length = directives && source[0] == '#' ? directive_length(source) : token_length(source);
      tokens.push_back({source.substr(0, length), line, line});
    }
    line += std::ranges::count(source.substr(0, length), '\n');
    source.remove_prefix(length);
  }
  return tokens;
}

/// The position after the template arguments that open at `at`, or `at` for a comparison.
std::size_t after_template_arguments(const std::vector<Token>& tokens, std::size_t at) {
  if (at == 0 || tokens[at].text != "<" || !is_identifier(tokens[at - 1].text)) return at;
  int depth = 0;
  for (std::size_t i = at; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    if (text == "<") {
      ++depth;
    } else if (text == ">") {
      if (--depth == 0) return i + 1;
    } else if (tokens[at - 1].text != "template" && !is_word_letter(text[0]) && text != "::" &&
               text != "," && text != "*" && text != "...") {
      break;
    }
  }
  return at;
}

std::vector<Token> without_template_arguments(const std::vector<Token>& tokens) {
  std::vector<Token> kept;
  for (std::size_t at = 0; at < tokens.size();) {
    const std::size_t after = after_template_arguments(tokens, at);
    if (after == at) kept.push_back(tokens[at]);
    at = std::max(after, at + 1);
  }
  return kept;
}

/// Moves `at` from a macro call's name to its last token. The last parameter takes what is left.
std::vector<std::vector<Token>> take_arguments(const std::vector<Token>& input, std::size_t& at,
                                               std::size_t count) {
  std::vector<std::vector<Token>> arguments(1);
  int depth = 0;
  for (++at; at + 1 < input.size();) {
    const Token& token = input[++at];
    if (token.text == "(") ++depth;
    if (token.text == ")" && depth-- == 0) break;
    if (token.text == "," && depth == 0 && arguments.size() < count) {
      arguments.emplace_back();
    } else {
      arguments.back().push_back(token);
    }
  }
  arguments.resize(count);
  return arguments;
}

}  // namespace

bool is_identifier(std::string_view text) {
  return is_word_letter(text[0]) && std::isdigit(static_cast<unsigned char>(text[0])) == 0;
}

void Preprocessor::add_file(const std::string& path) {
  if (files_.contains(path) || files_.size() == kMaxFiles) return;
  const std::string* source = sources_.text(path);
  if (source == nullptr) return;
  std::vector<Token>& result = files_[path];
  std::vector<Token> code;
  for (const Token& token : split(*source, true)) {
    if (token.text[0] != '#') {
      code.push_back(token);
      continue;
    }
    expand(code, result);
    code.clear();
    take_directive(token.text.substr(1), path);
  }
  expand(code, result);
  result = without_template_arguments(result);
}

void Preprocessor::take_directive(std::string_view text, const std::string& path) {
  const std::vector<Token> words = split(text, false);
  if (words.size() < 2) return;
  const std::string_view name = words[1].text;
  if (words[0].text == "include" && name[0] == '"' && name.size() > 2) {
    const auto folder = std::filesystem::path(path).parent_path();
    add_file((folder / name.substr(1, name.size() - 2)).lexically_normal());
  }
  if (words[0].text != "define") return;
  Macro macro;
  std::size_t at = 2;
  macro.takes_arguments =
      at < words.size() && words[at].text == "(" && words[at].text.begin() == name.end();
  for (bool listing = macro.takes_arguments; listing && at < words.size(); ++at) {
    const std::string_view word = words[at].text;
    if (is_identifier(word) || word == "...")
      macro.parameters.push_back(word == "..." ? "__VA_ARGS__" : word);
    listing = word != ")";
  }
  macro.body.assign(words.begin() + static_cast<std::ptrdiff_t>(at), words.end());
  // Of a timing macro's two definitions, the empty one switches it off, and then nothing is read.
  if (Macro& known = macros_[name]; macro.body.size() >= known.body.size())
    known = std::move(macro);
}

void Preprocessor::expand(const std::vector<Token>& input, std::vector<Token>& output) {
  for (std::size_t at = 0; at < input.size(); ++at) {
    const Token& name = input[at];
    const auto found = macros_.find(name.text);
    const bool called = at + 1 < input.size() && input[at + 1].text == "(";
    if (found == macros_.end() || (found->second.takes_arguments && !called) ||
        std::ranges::count(expanding_, name.text) > 0 || expanding_.size() == kMaxMacroDepth ||
        expanded_tokens_ > kMaxExpandedTokens) {
      output.push_back(name);
      continue;
    }
    const Macro& macro = found->second;
    const Arguments arguments =
        macro.takes_arguments ? take_arguments(input, at, macro.parameters.size()) : Arguments();
    std::vector<Token> body = substitute(macro, arguments);
    for (Token& token : body) token = {token.text, name.line, input[at].last_line};
    expanded_tokens_ += body.size() + 1;
    expanding_.push_back(name.text);
    expand(body, output);
    expanding_.pop_back();
  }
}

std::vector<Token> Preprocessor::substitute(const Macro& macro, const Arguments& arguments) {
  std::vector<Token> result;
  std::string_view previous;
  for (const Token& token : macro.body) {
    const std::string_view before = std::exchange(previous, token.text);
    if (token.text == "#" || token.text == "##") continue;
    const std::size_t parameter =
        std::ranges::find(macro.parameters, token.text) - macro.parameters.begin();
    std::vector<Token> part =
        parameter < arguments.size() ? arguments[parameter] : std::vector{token};
    if (before == "#") part = {{"\"\""}};
    if (before == "##" && !part.empty() && !result.empty() && is_identifier(result.back().text)) {
      part[0].text = pasted_.emplace_back(std::string(result.back().text).append(part[0].text));
      result.pop_back();
    }
    result.insert(result.end(), part.begin(), part.end());
  }
  return result;
}

}  // namespace gpudiag::native
