#pragma once

#include <set>

#include "source/timers/native/variables.hpp"

namespace gpudiag::native {

/// A clock read whose value is the result, or the output argument, of the call at `call`.
struct Read {
  StackId stack = 0;
  std::uint8_t depth = 0;  ///< Frames of helpers that only returned it.
  Position call = 0;
  std::vector<Place> callers;  ///< Of the function that holds the call, innermost first.
  bool certain = true;
  std::uint8_t first_caller = 0;  ///< The place of `callers[0]` in the stack.
};

/// A call whose clock reading an expression may hold, and how the value gets there.
struct Stamp {
  Position call = 0;
  Variable load;          ///< Where it last leaves a member or a global, if it does.
  Variable holder;        ///< Where it first enters one.
  Position argument = 0;  ///< The call that hands it down to the expression's function.
  std::uint8_t stores = 0;
  bool listed = false;  ///< It is any one of an array's items.
};

/// Follows the value of an expression back to the clock reads that it may hold.
class Stamps {
 public:
  Stamps(const Outline& code, const Variables& variables) : code_(code), variables_(variables) {}

  /// Finds the call that made a read, and the calls of the helpers that return its value. The
  /// stack is number `rank` of `twins` that have the same lines, in order of their first reads.
  void place_read(StackId stack, const std::vector<Place>& frames, std::size_t rank,
                  std::size_t twins);

  /// Empty too where the trace cannot tell which of its reads a variable holds.
  std::vector<Stamp> of(Stretch expression) const;
  std::vector<Stamp> possibly_of(Stretch expression) const;
  const std::multimap<Position, Read>& reads() const { return reads_; }
  std::vector<const Read*> reads_of(const Stamp& stamp) const;

 private:
  struct Search {
    std::set<std::pair<Position, Position>> seen;
    bool untraceable = false;
    int depth = 0;
  };

  std::vector<Position> clock_calls_at(const Place& place) const;
  std::string_view constructed_at(const Place& place) const;
  std::vector<Position> member_initializers(std::string_view class_name) const;
  Position tail_call_from(const Place& place) const;
  bool is_returned(Position call) const;
  bool converts(Position callee) const;
  std::vector<Stamp> follow(Stretch expression, const Stamp& route, Search& search) const;
  std::vector<Stamp> follow_product(Stretch product, const Stamp& route, Search& search) const;
  std::vector<Stamp> follow_variable(const Variable& load, Stamp route, Search& search) const;
  std::vector<Stamp> follow_arguments(const Variable& load, Stamp route, Search& search) const;
  bool keeps_only_some(const Store& store, Position call) const;

  const Outline& code_;
  const Variables& variables_;
  std::multimap<Position, Read> reads_;
};

/// Whether a name has one of the parts, which are in lower case, in any case.
bool mentions_any(std::string_view name, std::initializer_list<std::string_view> parts);

}  // namespace gpudiag::native
