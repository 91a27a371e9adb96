#pragma once

#include <initializer_list>
#include <span>
#include <unordered_map>

#include "source/timers/native/tokens.hpp"

namespace gpudiag::native {

/// A token's place among those of all files. The first token is a ";", so 0 can mean none.
using Position = std::size_t;

/// The tokens from `begin` up to, and without, `end`.
struct Stretch {
  Position begin = 0;
  Position end = 0;

  bool holds(Position at) const { return at >= begin && at < end; }
  bool has(const auto& wanted) const {
    for (Position at = begin; at < end; ++at) {
      if (wanted(at)) return true;
    }
    return false;
  }
};

enum class BlockKind : std::uint8_t { Plain, Class, Function, Loop, Branch };

/// Includes its heading, such as a function's signature or a loop's condition.
struct Block : Stretch {
  BlockKind kind = BlockKind::Plain;
  const Block* parent = nullptr;
  std::string_view file;
  std::uint32_t first_line = 0;
  std::uint32_t last_line = UINT32_MAX;
  std::string_view name;        ///< Of a function or class; a lambda has its variable's.
  std::string_view class_name;  ///< Of the class that the block is or belongs to.
  Position parameters = 0;      ///< A function's opening bracket.
  bool is_destructor = false;
  bool has_braces = true;
};

struct Place {
  std::string_view file;
  std::uint32_t line = 0;
};

/// The statements, brackets and blocks of some files. This is no parser: it knows no types, and
/// serves to follow a value through the ways in which people write a timer. Every statement and
/// heading ends in ";", and an initializer's braces are round brackets.
class Outline {
 public:
  explicit Outline(const Preprocessor& preprocessor);
  Outline(const Outline&) = delete;
  Outline& operator=(const Outline&) = delete;

  Position size() const { return entries_.size(); }
  std::string_view operator[](Position at) const {
    return at < size() ? entries_[at].token.text : ";";
  }
  bool is(Position at, std::initializer_list<std::string_view> texts) const;
  bool is_name(Position at) const;
  bool is_call(Position at) const;

  /// The next and the previous token, over a whole pair of brackets.
  Position after(Position at) const;
  Position before(Position at) const;
  Stretch statement(Position at) const;
  Stretch inside(Position bracket) const { return {bracket + 1, after(bracket) - 1}; }
  /// The parts between the signs that are in no bracket.
  std::vector<Stretch> split(Stretch whole, std::initializer_list<std::string_view> signs) const;
  std::string text(Stretch stretch) const;

  Place place(Position at) const { return {block(at).file, entries_[at].token.line}; }
  const Block& block(Position at) const { return *entries_[at].block; }
  /// The innermost function, else class, else file.
  const Block& function(Position at) const { return function_around(block(at)); }
  static const Block& function_around(const Block& inner);
  /// Null for a file that is not here.
  const Block* block_at(const Place& place) const;
  static bool contains(const Block& block, const Place& place);

  std::span<const Position> mentions(std::string_view name) const;
  std::vector<const Block*> functions(std::string_view name) const;
  /// The names that are called on a line, or else in a statement that spans it, and pass the test.
  std::vector<Position> calls_at(const Place& place,
                                 const std::function<bool(Position)>& wanted) const;

 private:
  friend class OutlineBuilder;

  struct Entry {
    Token token;
    const Block* block = nullptr;
    Position partner = 0;
  };

  std::vector<Entry> entries_;
  std::deque<Block> blocks_;
  std::unordered_map<std::string_view, std::vector<Position>> mentions_;
};

}  // namespace gpudiag::native
