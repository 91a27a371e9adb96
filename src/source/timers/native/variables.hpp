#pragma once

#include <set>

#include "source/timers/native/outline.hpp"

namespace gpudiag::native {

/// A mention such as `timer->laps[0].tv_sec`, whose name is `laps` and whose object is `timer`.
struct Variable : Stretch {
  Position name = 0;  ///< 0 if the tokens name a function, or nothing.
  Stretch object;
  Stretch index;
};

enum class StoreKind : std::uint8_t { Assign, Add, Subtract, Append };

struct Store {
  Variable target;
  Stretch value;  ///< For an output argument, the whole call.
  StoreKind kind = StoreKind::Assign;
};

/// Where the variables of an outline are declared, written and read.
class Variables {
 public:
  explicit Variables(const Outline& code);

  /// The mention that holds the name at `at`.
  Variable at(Position at) const;
  /// The mention that ends just before `end`.
  Variable before(Position end) const;

  bool is_declaration(Position at) const { return declares_[at]; }
  /// 0 for a member of an object, and for what is declared out of sight.
  Position declaration(const Variable& variable) const;
  /// Whether it lives in one call of a function.
  bool is_local(const Variable& variable) const;
  /// Its number among its function's parameters.
  std::optional<std::size_t> parameter_number(const Variable& variable) const;

  /// Whether a clock call leaves its time in a parameter, for its function's caller.
  bool fills_parameter(Position call) const { return filling_calls_.contains(call); }

  std::vector<const Store*> stores(const Variable& variable) const;
  /// Those whose value the variable may hold where it is read.
  std::vector<const Store*> reaching(const Variable& load) const;
  /// The store that the sign or bracket before a value belongs to.
  const Store* store_of_value(Position begin) const;
  std::vector<Variable> loads(const Store& store) const;

  /// The innermost loop or branch around a token in its function; with `loops_only`, loop.
  const Block* control(Position at, bool loops_only = false) const;

 private:
  void find_declarations(Stretch list, bool in_signature);
  void find_store(Position at);
  void add(const Store& store);
  void pass_to_callers(const Store& store);
  bool may_be_same(const Variable& first, const Variable& second) const;

  const Outline& code_;
  std::vector<bool> declares_;
  std::multimap<std::string_view, Store> stores_;
  std::map<Position, const Store*> by_value_;
  std::set<Position> filling_calls_;
};

/// Whether a function writes the time into one of its arguments.
bool has_output_argument(std::string_view clock);

}  // namespace gpudiag::native
