#include "source/timers/native/outline.hpp"

#include <algorithm>

namespace gpudiag::native {

/// Adds one file to an outline.
class OutlineBuilder {
 public:
  OutlineBuilder(Outline& outline, std::string_view file) : code_(outline), start_(outline.size()) {
    open(BlockKind::Plain, 0).file = file;
  }

  void add(const std::vector<Token>& tokens) {
    for (const Token& token : tokens) take(token);
    end_statement(UINT32_MAX);
    while (!open_.empty()) close(UINT32_MAX);
  }

 private:
  void take(const Token& token) {
    const std::string_view text = token.text;
    if (text == "{" && opens_block()) {
      open_braces(token.line);
    } else if (text == "}" && brackets_.empty()) {
      end_statement(token.line);
      while (!open_.back()->has_braces) close(token.line);
      if (open_.size() > 1) close(token.last_line);
      close_braceless(token.last_line);
    } else if (text == ";" && (brackets_.empty() || code_[start_] != "for")) {
      end_statement(token.line);
      close_braceless(token.last_line);
    } else if (text == ":" &&
               code_.is(start_, {"public", "private", "protected", "case", "default"})) {
      end_statement(token.line);
    } else {
      const std::string_view shown = text == "{"   ? "("
                                     : text == "}" ? ")"
                                     : text == ";" ? ","
                                                   : text;
      push({shown, token.line, token.last_line});
      open_control_block(token.line);
    }
  }

  void push(const Token& token) {
    const Position at = code_.size();
    code_.entries_.push_back({token, open_.back()});
    if (is_identifier(token.text)) code_.mentions_[token.text].push_back(at);
    if (code_.is(at, {"(", "["})) brackets_.push_back(at);
    if (code_.is(at, {")", "]"}) && !brackets_.empty()) {
      code_.entries_[at].partner = brackets_.back();
      code_.entries_[brackets_.back()].partner = at;
      brackets_.pop_back();
    }
  }

  void end_statement(std::uint32_t line) {
    if (start_ < code_.size()) push({";", line, line});
    start_ = code_.size();
    brackets_.clear();
  }

  /// The statement so far becomes the block's heading.
  Block& open(BlockKind kind, std::uint32_t line) {
    Block& block = code_.blocks_.emplace_back();
    block.begin = start_;
    block.kind = kind;
    block.first_line = start_ < code_.size() ? code_.entries_[start_].token.line : line;
    if (!open_.empty()) {
      block.parent = open_.back();
      block.file = block.parent->file;
      block.class_name = block.parent->class_name;
    }
    for (Position at = start_; at < code_.size(); ++at) code_.entries_[at].block = &block;
    open_.push_back(&block);
    end_statement(line);
    return block;
  }

  void close(std::uint32_t line) {
    open_.back()->end = code_.size();
    open_.back()->last_line = line;
    open_.pop_back();
  }

  void close_braceless(std::uint32_t line) {
    while (!open_.back()->has_braces) close(line);
  }

  /// Its body, with or without braces, is the one statement that follows.
  void open_control_block(std::uint32_t line) {
    const Position last = code_.size() - 1;
    const bool complete = code_.is(start_, {"if", "for", "while", "switch"})
                              ? code_[last] == ")" && brackets_.empty()
                              : last == start_ && code_.is(last, {"else", "do"});
    if (!complete) return;
    const bool repeats = code_.is(start_, {"for", "while", "do"});
    open(repeats ? BlockKind::Loop : BlockKind::Branch, line).has_braces = false;
  }

  Position find(std::initializer_list<std::string_view> texts) const {
    for (Position at = start_; at < code_.size(); at = code_.after(at)) {
      if (code_.is(at, texts)) return at;
    }
    return 0;
  }

  /// The capture list of the lambda whose body would begin here.
  Position find_lambda() const {
    Position lambda = 0;
    for (Position at = brackets_.empty() ? start_ : brackets_.back() + 1; at < code_.size();
         at = code_.after(at)) {
      const bool captures =
          code_[at] == "[" && code_[at + 1] != "[" && code_.is(at - 1, {"=", "(", ",", "return"});
      if (captures || code_[at] == ",") lambda = captures ? at : 0;
    }
    return lambda;
  }

  bool opens_block() const {
    const Position last = code_.size() - 1;
    if (start_ > last || find_lambda() != 0) return true;
    if (!brackets_.empty() || (find({"="}) != 0 && find({"operator"}) == 0)) return false;
    const bool trailing_type =
        find({"->"}) != 0 && code_.is(find({"->"}) - 1, {")", "const", "noexcept"});
    return trailing_type ||
           code_.is(last, {")", "const", "noexcept", "override", "final", "try"}) ||
           find({"class", "struct", "union", "namespace", "enum", "extern"}) != 0;
  }

  void open_braces(std::uint32_t line) {
    const Position lambda = find_lambda();
    const Position bracket = find({"("});
    const Position type = find({"class", "struct", "union"});
    const bool in_function = Outline::function_around(*open_.back()).kind == BlockKind::Function;
    if (lambda != 0) {
      Block& block = open(BlockKind::Function, line);
      if (code_[lambda - 1] == "=") block.name = code_[lambda - 2];
      if (code_[code_.after(lambda)] == "(") block.parameters = code_.after(lambda);
    } else if (bracket != 0 && !in_function) {
      Block& block = open(BlockKind::Function, line);
      block.name = code_[bracket - 1];
      block.parameters = bracket;
      block.is_destructor = code_[bracket - 2] == "~";
      const Position qualifier = bracket - (block.is_destructor ? 3 : 2);
      if (code_[qualifier] == "::") block.class_name = code_[qualifier - 1];
    } else if (type != 0) {
      Block& block = open(BlockKind::Class, line);
      block.class_name = block.name = code_[type + 1];
    } else {
      open(BlockKind::Plain, line);
    }
  }

  Outline& code_;
  Position start_;  ///< Of the statement so far.
  std::vector<Position> brackets_;
  std::vector<Block*> open_;
};

Outline::Outline(const Preprocessor& preprocessor) {
  entries_.push_back({{";"}, &blocks_.emplace_back()});
  for (const auto& [path, tokens] : preprocessor.files()) OutlineBuilder(*this, path).add(tokens);
}

bool Outline::is(Position at, std::initializer_list<std::string_view> texts) const {
  return std::ranges::find(texts, (*this)[at]) != texts.end();
}

bool Outline::is_name(Position at) const {
  return is_identifier((*this)[at]) &&
         !is(at, {"return", "throw", "new", "delete", "case", "if", "while", "for"});
}

Position Outline::after(Position at) const {
  return (at < size() ? std::max(at, entries_[at].partner) : at) + 1;
}

Position Outline::before(Position at) const {
  const Position partner = entries_[at].partner;
  return (partner != 0 ? std::min(at, partner) : at) - 1;
}

Stretch Outline::statement(Position at) const {
  Stretch whole{at, at};
  while ((*this)[whole.begin - 1] != ";") --whole.begin;
  while ((*this)[whole.end] != ";") ++whole.end;
  return whole;
}

std::vector<Stretch> Outline::split(Stretch whole,
                                    std::initializer_list<std::string_view> signs) const {
  std::vector<Stretch> parts{whole};
  for (Position at = whole.begin; at < whole.end; at = after(at)) {
    if (!is(at, signs)) continue;
    parts.back().end = at;
    parts.push_back({at + 1, whole.end});
  }
  return parts;
}

std::string Outline::text(Stretch stretch) const {
  std::string joined;
  for (Position at = stretch.begin; at < stretch.end; ++at) joined += (*this)[at];
  return joined;
}

const Block& Outline::function_around(const Block& inner) {
  const Block* block = &inner;
  while (block->parent != nullptr && block->kind != BlockKind::Function &&
         block->kind != BlockKind::Class) {
    block = block->parent;
  }
  return *block;
}

bool Outline::contains(const Block& block, const Place& place) {
  return place.line >= block.first_line && place.line <= block.last_line &&
         block.file == place.file;
}

const Block* Outline::block_at(const Place& place) const {
  const auto found = std::find_if(blocks_.rbegin(), blocks_.rend(),
                                  [&](const Block& block) { return contains(block, place); });
  return found != blocks_.rend() ? &*found : nullptr;
}

std::span<const Position> Outline::mentions(std::string_view name) const {
  const auto found = mentions_.find(name);
  return found != mentions_.end() ? std::span(found->second) : std::span<const Position>();
}

std::vector<const Block*> Outline::functions(std::string_view name) const {
  std::vector<const Block*> found;
  for (const Position at : mentions(name)) {
    const Block& named = block(at);
    if (named.kind == BlockKind::Function && named.name == name &&
        statement(at).begin == named.begin) {
      found.push_back(&named);
    }
  }
  return found;
}

bool Outline::is_call(Position at) const {
  return is_name(at) && (*this)[at + 1] == "(" && block(at).parameters != at + 1;
}

std::vector<Position> Outline::calls_at(const Place& place,
                                        const std::function<bool(Position)>& wanted) const {
  const Block* file = block_at({place.file, 0});
  std::vector<Position> exact;
  std::vector<Position> near;
  for (Position at = file != nullptr ? file->begin : 0; file != nullptr && at < file->end;) {
    const Stretch whole = statement(at);
    at = whole.end + 1;
    if (entries_[whole.begin].token.line > place.line) break;
    if (entries_[whole.end].token.last_line < place.line &&
        entries_[whole.end - 1].token.last_line < place.line)
      continue;
    for (Position name = whole.begin; name < whole.end; ++name) {
      if (!is_call(name) || !wanted(name)) continue;
      const Token& token = entries_[name].token;
      (token.line <= place.line && place.line <= token.last_line ? exact : near).push_back(name);
    }
  }
  return exact.empty() ? near : exact;
}

}  // namespace gpudiag::native
