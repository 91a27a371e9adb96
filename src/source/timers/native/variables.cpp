#include "source/timers/native/variables.hpp"

#include <algorithm>

namespace gpudiag::native {
namespace {

bool is_literal(const Outline& code, Stretch index) {
  return index.end == index.begin + 1 && !code.is_name(index.begin);
}

}  // namespace

bool has_output_argument(std::string_view clock) {
  return clock == "clock_gettime" || clock == "gettimeofday" || clock == "timespec_get";
}

Variables::Variables(const Outline& code) : code_(code), declares_(code.size() + 1) {
  for (Position at = 1; at < code.size(); at = code.statement(at).end + 1) {
    const Position parameters = code.block(at).parameters;
    if (parameters != 0 && code.block(at).begin == at) {
      find_declarations(code.inside(parameters), true);
    } else {
      find_declarations(code.is(at, {"for", "if"}) ? code.inside(at + 1) : code.statement(at),
                        false);
    }
  }
  for (Position at = 1; at < code.size(); ++at) find_store(at);
}

/// In a list, a declaration is a run of names that ends in the declared one.
void Variables::find_declarations(Stretch list, bool in_signature) {
  bool has_type = false;
  for (const Stretch& part : code_.split(list, {","})) {
    Position end = part.begin;
    while (end < part.end && (code_.is_name(end) || code_.is(end, {"::", "*", "&"}))) ++end;
    const bool ends_well = end == part.end || code_.is(end, {"=", "(", "[", ":"});
    const bool typed = end > part.begin + 1 && code_[end - 2] != "::";
    has_type = (has_type && !in_signature) || (typed && ends_well);
    if (!has_type && !in_signature) return;
    if (has_type && ends_well && code_.is_name(end - 1)) declares_[end - 1] = true;
  }
}

void Variables::find_store(Position at) {
  Store store;
  if (code_.is(at, {"=", "+=", "-="})) {
    store = {before(at), {at + 1, at + 1}};
    if (code_[at] != "=") store.kind = code_[at] == "+=" ? StoreKind::Add : StoreKind::Subtract;
    while (!code_.is(store.value.end, {";", ",", ")"}))
      store.value.end = code_.after(store.value.end);
  } else if (!code_.is_call(at)) {
    return;
  } else if (has_output_argument(code_[at])) {
    const std::vector<Stretch> arguments = code_.split(code_.inside(at + 1), {","});
    const Stretch output = code_[at] == "clock_gettime" ? arguments.back() : arguments.front();
    const bool bracketed = code_[output.end - 1] == ")";  // &(timer.start)
    store = {before(output.end - (bracketed ? 1 : 0)), {at, code_.after(at + 1)}};
  } else if (code_.is(at, {"push_back", "emplace_back", "push"}) && code_.is(at - 1, {".", "->"})) {
    store = {before(at - 1), code_.inside(at + 1), StoreKind::Append};
  } else {
    const Block& block = code_.block(at);
    const bool initializes_member = block.parameters != 0 && at >= code_.after(block.parameters) &&
                                    code_.statement(at).begin == block.begin &&
                                    code_.is(at - 1, {":", ","});
    if (!declares_[at] && !initializes_member) return;
    store = {{{at, at + 1}, at}, code_.inside(at + 1)};
  }
  add(store);
  pass_to_callers(store);
}

void Variables::add(const Store& store) {
  if (store.target.name == 0) return;
  by_value_[store.value.begin] = &stores_.emplace(code_[store.target.name], store)->second;
}

/// `void stamp(Time& time) { time = Clock::now(); }` makes each of its calls a store.
void Variables::pass_to_callers(const Store& store) {
  const Position clock = code_.before(store.value.end - 1);
  if (!code_.is(clock, {"now", "clock"}) && !has_output_argument(code_[clock])) return;
  const std::optional<std::size_t> number = parameter_number(store.target);
  if (!number || !code_.is(declaration(store.target) - 1, {"&", "*"})) return;
  filling_calls_.insert(clock);
  for (const Position call : code_.mentions(code_.function(clock).name)) {
    if (!code_.is_call(call) || declares_[call]) continue;
    const std::vector<Stretch> arguments = code_.split(code_.inside(call + 1), {","});
    if (*number < arguments.size())
      add({before(arguments[*number].end), {call, code_.after(call + 1)}});
  }
}

Variable Variables::at(Position at) const {
  Variable variable{{at, at}};
  while (code_.is(variable.begin - 1, {".", "->", "::"})) {
    Position part = variable.begin - 2;
    while (code_.is(part, {"]", ")"})) part = code_.before(part);
    if (!code_.is_name(part)) break;
    variable.begin = part;
  }
  for (Position name = at; code_.is_name(name); name = variable.end + 1) {
    if (code_[name + 1] == "(" && !declares_[name]) break;
    variable.end = name + 1;
    if (code_[name].starts_with("tv_") && variable.name != 0) break;
    variable.name = name;
    variable.index = {};
    const bool member =
        name > variable.begin && code_[name - 1] != "::" && code_[name - 2] != "this";
    variable.object = member ? Stretch{variable.begin, name - 1} : Stretch{};
    for (; code_[variable.end] == "["; variable.end = code_.after(variable.end)) {
      variable.index = code_.inside(variable.end);
    }
    if (!code_.is(variable.end, {".", "->", "::"})) break;
    if (code_[variable.end] == "::") variable.name = 0;
  }
  return variable;
}

Variable Variables::before(Position end) const {
  Position name = end - 1;
  while (code_[name] == "]") name = code_.before(name);
  return code_.is_name(name) ? at(name) : Variable();
}

Position Variables::declaration(const Variable& variable) const {
  if (variable.object.end != 0 || code_[variable.name - 1] == "->") return 0;
  const std::span<const Position> mentions = code_.mentions(code_[variable.name]);
  for (auto next = mentions.rbegin(); next != mentions.rend(); ++next) {
    const Position at = *next;
    if (at <= variable.name && declares_[at] && code_.block(at).holds(variable.name)) return at;
  }
  return 0;
}

bool Variables::is_local(const Variable& variable) const {
  const Position declared = declaration(variable);
  return code_.function(declared).kind == BlockKind::Function &&
         !code_.is(code_.statement(declared).begin, {"static", "thread_local"});
}

std::optional<std::size_t> Variables::parameter_number(const Variable& variable) const {
  const Position declared = declaration(variable);
  const Position bracket = code_.block(declared).parameters;
  if (bracket == 0 || !code_.inside(bracket).holds(declared)) return std::nullopt;
  return code_.split({bracket + 1, declared}, {","}).size() - 1;
}

bool Variables::may_be_same(const Variable& first, const Variable& second) const {
  if (is_local(first) || is_local(second)) return declaration(first) == declaration(second);
  const Block& one = code_.function(first.name);
  const Block& other = code_.function(second.name);
  if (&one == &other) return code_.text(first.object) == code_.text(second.object);
  const bool own_members = first.object.end == 0 && second.object.end == 0 &&
                           !one.class_name.empty() && !other.class_name.empty();
  return !own_members || one.class_name == other.class_name;
}

std::vector<const Store*> Variables::stores(const Variable& variable) const {
  std::vector<const Store*> found;
  const auto [first, last] = stores_.equal_range(code_[variable.name]);
  for (auto entry = first; entry != last; ++entry) {
    const Store& store = entry->second;
    const bool fixed = is_literal(code_, store.target.index) || is_literal(code_, variable.index);
    const bool same_item = !fixed || code_.text(store.target.index) == code_.text(variable.index);
    if (same_item && may_be_same(store.target, variable)) found.push_back(&store);
  }
  return found;
}

const Block* Variables::control(Position at, bool loops_only) const {
  const Block& function = code_.function(at);
  for (const Block* block = &code_.block(at); block != &function; block = block->parent) {
    if (block->kind == BlockKind::Loop || (block->kind == BlockKind::Branch && !loops_only))
      return block;
  }
  return nullptr;
}

std::vector<const Store*> Variables::reaching(const Variable& load) const {
  std::vector<const Store*> all = stores(load);
  const auto is_here = [&](const Store* store) {
    return &code_.function(store->target.name) == &code_.function(load.name);
  };
  Position overwritten = 0;  // By the last store that always runs before the load
  for (const Store* store : all) {
    const Block* condition = control(store->target.name);
    const bool whole = store->target.index.end == 0 || is_literal(code_, store->target.index);
    if (is_here(store) && whole && store->kind == StoreKind::Assign &&
        store->value.end <= load.begin && (condition == nullptr || condition->holds(load.name))) {
      overwritten = std::max(overwritten, store->target.name);
    }
  }
  if (overwritten == 0 && !is_local(load)) return all;
  std::erase_if(all, [&](const Store* store) {
    if (!is_here(store)) return false;
    if (store->value.end <= load.begin) return store->target.name < overwritten;
    // A later store comes round again, unless each pass overwrites it first.
    const Block* loop = control(load.name, true);
    while (loop != nullptr && (loop->kind != BlockKind::Loop || !loop->holds(store->target.name))) {
      loop = loop->parent;
    }
    return loop == nullptr ||
           (loop->holds(overwritten) && code_.statement(overwritten).begin != loop->begin);
  });
  return all;
}

const Store* Variables::store_of_value(Position begin) const {
  const auto found = by_value_.find(begin);
  return found != by_value_.end() ? found->second : nullptr;
}

std::vector<Variable> Variables::loads(const Store& store) const {
  std::vector<Variable> found;
  for (const Position name : code_.mentions(code_[store.target.name])) {
    const Variable load = at(name);
    const bool written = declares_[name] || code_.is(load.end, {"=", "+=", "-="});
    if (load.name == name && !written && std::ranges::count(reaching(load), &store) > 0) {
      found.push_back(load);
    }
  }
  return found;
}

}  // namespace gpudiag::native
