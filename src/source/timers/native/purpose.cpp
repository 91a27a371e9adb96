#include "source/timers/native/purpose.hpp"

#include <algorithm>

namespace gpudiag::native {
namespace {

// Bounds the recursion on generated code.
constexpr std::size_t kMostValues = 1000;

bool ends_operand(const Outline& code, Position at) {
  return code.is(at, {";", ",", "<<", "?", ":", "&&", "||", "=", "+=", "-=", "return", "throw"});
}

bool compares(const Outline& code, Position at) {
  return code.is(at, {"<", ">", "<=", ">=", "==", "!="});
}

}  // namespace

Purpose::Purpose(const Outline& code, const Variables& variables, const Stamps& stamps,
                 const Read& close, const std::vector<const Read*>& opens)
    : code_(code), variables_(variables), stamps_(stamps), close_(close) {
  for (const Read* open : opens) {
    open_places_.push_back(code.place(open->call));
    open_places_.insert(open_places_.end(), open->callers.begin(), open->callers.end());
  }
  find_progress_loop();
}

bool Purpose::opens_in(const Block& block) const {
  return std::ranges::any_of(open_places_,
                             [&](const Place& place) { return Outline::contains(block, place); });
}

void Purpose::find_progress_loop() {
  std::vector<const Block*> helpers;
  bool conditional = false;
  const Block* block = &code_.block(close_.call);
  while (block != nullptr) {
    const bool loop = block->kind == BlockKind::Loop;
    const bool function = block->kind == BlockKind::Function;
    if ((loop || function) && opens_in(*block)) return;
    if (loop) {
      // A loop that calls a hook every time may be one over a list of callbacks.
      if (!conditional && !helpers.empty()) return;
      progress_ = helpers;
      progress_.push_back(block);
      return;
    }
    conditional = conditional || block->kind == BlockKind::Branch;
    if (function && helpers.size() == close_.callers.size()) return;
    if (function) helpers.push_back(block);
    block = function ? code_.block_at(close_.callers[helpers.size() - 1]) : block->parent;
  }
}

bool Purpose::measures(Stretch value) {
  if (seen_.size() == kMostValues || !seen_.emplace(value.begin, value.end).second) return false;
  if (code_[value.begin - 1] == "-") return false;  // What is left of a budget
  Position left = value.begin - 1;
  for (; !ends_operand(code_, left) && !code_.is(left, {"(", "["}); left = code_.before(left)) {
    if (compares(code_, left)) return false;
  }
  Position right = value.end;
  for (; !ends_operand(code_, right) && !code_.is(right, {")", "]"}); right = code_.after(right)) {
    if (compares(code_, right)) return false;
  }
  while (!code_.is(left, {";", "(", "[", "=", "+=", "-=", "return", "throw"}))
    left = code_.before(left);
  if (code_[left] == "return") return measures_when_returned(left);
  if (code_.is(left, {"throw", "-=", "["})) return false;
  if (const Store* store = variables_.store_of_value(left + 1);
      store != nullptr && store->kind != StoreKind::Append) {
    return measures_when_stored(*store);
  }
  return code_[left] == "(" ? measures_as_argument(value, left) : counts(value.begin);
}

bool Purpose::measures_as_argument(Stretch value, Position bracket) {
  const Position callee = bracket - 1;
  if (code_.is(callee, {"if", "while", "for", "assert"}) ||
      mentions_any(code_[callee], {"sleep"}) || code_[callee].starts_with("wait")) {
    return false;
  }
  if (const std::vector<const Block*> known = code_.functions(code_[callee]); known.size() == 1) {
    const std::size_t argument = code_.split({bracket + 1, value.begin}, {","}).size() - 1;
    return counts(value.begin) && is_measured_by(*known[0], argument);
  }
  Position begin = code_.is_name(callee) ? callee : bracket;
  while (code_[begin - 1] == "::" && code_.is_name(begin - 2)) begin -= 2;
  return measures({begin, code_.after(bracket)}) && counts(value.begin);
}

bool Purpose::is_measured_by(const Block& function, std::size_t argument) {
  bool used = false;
  for (Position at = code_.after(function.parameters);
       function.parameters != 0 && at < function.end; ++at) {
    const Variable load = variables_.at(at);
    if (load.name != at || variables_.parameter_number(load) != argument) continue;
    used = true;
    if (measures(load)) return true;
  }
  return !used;
}

bool Purpose::measures_when_stored(const Store& store) {
  const std::string_view name = code_[store.target.name];
  if (name == "eta" || name.starts_with("eta_") || mentions_any(name, {"remaining"})) return false;
  const std::vector<Variable> loads = variables_.loads(store);
  // What nothing here reads may be read in another file, or through a reference.
  if (loads.empty()) return counts(store.target.name);
  return std::ranges::any_of(loads, [&](const Variable& load) { return measures(load); });
}

bool Purpose::measures_when_returned(Position keyword) {
  const Block& function = code_.function(keyword);
  const auto is_entry = [&](Position name) { return code_[name] == function.name; };
  std::vector<Position> calls;
  // The closing read's stack shows the very caller, if the function was running then.
  for (const Place& caller : close_.callers) {
    if (calls.empty()) calls = code_.calls_at(caller, is_entry);
  }
  if (calls.empty() && !function.holds(close_.call)) {
    for (const Position name : code_.mentions(function.name)) {
      if (code_.is_call(name) && !variables_.is_declaration(name)) calls.push_back(name);
    }
  }
  if (calls.empty()) return counts(keyword);
  return std::ranges::any_of(calls, [&](Position call) {
    return measures({variables_.at(call).begin, code_.after(call + 1)});
  });
}

/// Whether the place where a difference ends up makes it a result.
bool Purpose::counts(Position use) const {
  for (const Block* block = &code_.block(use); block != nullptr; block = block->parent) {
    if (std::ranges::count(progress_, block) > 0) return false;
    if (code_[block->begin] == "if" && is_alarm(*block, true, use)) return false;
  }
  // The tests that had to fail: the one before an `else`, and those that leave early.
  return std::ranges::none_of(code_.mentions("if"), [&](Position keyword) {
    const Block& branch = code_.block(keyword);
    if (branch.kind != BlockKind::Branch || branch.begin != keyword || branch.end > use ||
        !branch.parent->holds(use))
      return false;
    const bool leaves = code_.is(code_.statement(branch.end - 2).begin, {"return", "continue"});
    const bool in_else = code_[branch.end] == "else" && code_.block(branch.end).holds(use);
    return (leaves || in_else) && is_alarm(branch, false, use);
  });
}

/// Whether the use runs only once enough time has passed, as in a heartbeat or a watchdog.
bool Purpose::is_alarm(const Block& branch, bool taken, Position use) const {
  const bool holds_whole_timer = std::ranges::any_of(open_places_, [&](const Place& place) {
    return place.file == branch.file && place.line > branch.first_line &&
           place.line < code_.place(use).line;
  });
  if (holds_whole_timer) return false;
  const Stretch condition = code_.inside(branch.begin + 1);
  return std::ranges::any_of(code_.split(condition, {"&&", "||"}), [&](const Stretch& test) {
    const std::vector<Stretch> sides = code_.split(test, {"<", "<=", ">", ">="});
    if (sides.size() != 2) return false;
    const bool rising = code_.is(sides[0].end, {">", ">="}) == taken;
    const Stretch more = sides[rising ? 0 : 1];
    const Stretch less = sides[rising ? 1 : 0];
    // `if (best > seconds) best = seconds` keeps a record, and `seconds > 0` guards a division.
    for (Position at = condition.end; at < branch.end; ++at) {
      if (code_[at + 1] == "=" && (code_[at] == code_.text(more) || code_[at] == code_.text(less)))
        return false;
    }
    return code_.text(less).find_first_not_of("0.f") != std::string::npos && is_time(more);
  });
}

/// Whether a value is computed from a clock, directly or in the step before.
bool Purpose::is_time(Stretch expression) const {
  const auto reads_clock = [&](Stretch part) {
    for (Position at = part.begin; at < part.end; ++at) {
      if (code_.is_name(at) && !stamps_.of({at, at + 1}).empty()) return true;
    }
    return false;
  };
  for (Position at = expression.begin; at < expression.end; ++at) {
    const Variable variable = variables_.at(at);
    if (variable.name != at) continue;
    if (seen_.contains({variable.begin, variable.end})) return true;
    for (const Store* store : variables_.reaching(variable)) {
      if (reads_clock(store->value)) return true;
    }
  }
  return reads_clock(expression);
}

}  // namespace gpudiag::native
