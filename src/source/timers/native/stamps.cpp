#include "source/timers/native/stamps.hpp"

#include <algorithm>
#include <cctype>

namespace gpudiag::native {
namespace {

// Of brackets and copies between a read and its use; it bounds the recursion.
constexpr int kDeepestSearch = 32;

void add(std::vector<Stamp>& stamps, const std::vector<Stamp>& more) {
  stamps.insert(stamps.end(), more.begin(), more.end());
}

/// Whether it takes a part of a timespec or timeval.
bool has_time_field(const Outline& code, Stretch expression) {
  return expression.has([&](Position at) { return code[at].starts_with("tv_"); });
}

}  // namespace

bool mentions_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  std::string lowered(name);
  for (char& letter : lowered)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return lowered.find(part) != std::string::npos; });
}

std::vector<Position> Stamps::clock_calls_at(const Place& place) const {
  return code_.calls_at(place, [&](Position name) {
    return code_.is(name, {"now", "clock", "omp_get_wtime", "MPI_Wtime"}) ||
           has_output_argument(code_[name]);
  });
}

/// The class whose constructor has this line; an implicit one has the class's own.
std::string_view Stamps::constructed_at(const Place& place) const {
  const Block* block = code_.block_at(place);
  if (block == nullptr) return {};
  const Block& function = Outline::function_around(*block);
  return function.name == function.class_name && !function.is_destructor ? function.name : "";
}

std::vector<Position> Stamps::member_initializers(std::string_view class_name) const {
  std::vector<Position> calls;
  std::ranges::copy_if(code_.mentions("now"), std::back_inserter(calls), [&](Position name) {
    const Block& block = code_.block(name);
    return block.kind == BlockKind::Class && block.name == class_name && code_.is_call(name);
  });
  return calls;
}

/// An optimised helper that ends in its clock call jumps there, and leaves no frame.
Position Stamps::tail_call_from(const Place& place) const {
  for (const Position call : code_.calls_at(place, [](Position) { return true; })) {
    const std::vector<const Block*> helpers = code_.functions(code_[call]);
    for (const Block* helper : helpers) {
      const std::vector<Position> clocks = clock_calls_at(code_.place(helper->end - 2));
      if (clocks.size() == 1 && helper->holds(clocks[0])) return clocks[0];
    }
    const bool like_a_clock =
        code_[call + 2] == ")" && mentions_any(code_[call], {"time", "clock", "now"});
    if (helpers.empty() && like_a_clock && code_[call] != "time_since_epoch") return call;
  }
  return 0;
}

void Stamps::place_read(StackId stack, const std::vector<Place>& frames, std::size_t rank,
                        std::size_t twins) {
  std::vector<Position> calls = clock_calls_at(frames[0]);
  std::size_t caller = 1;
  // A member's initializer gets its constructor's line, or a frame of its own inside that one.
  if (calls.empty()) calls = member_initializers(constructed_at(frames[0]));
  if (!calls.empty() && frames.size() > 1 && code_.block(calls[0]).kind == BlockKind::Class &&
      constructed_at(frames[1]) == code_.block(calls[0]).name) {
    caller = 2;
  }
  if (const Position hidden = calls.empty() ? tail_call_from(frames[0]) : 0; hidden != 0) {
    calls = {hidden};
    if (!Outline::contains(code_.function(hidden), frames[0])) caller = 0;
  }
  const std::size_t first_caller = std::max<std::size_t>(caller, 1);
  for (bool certain = true; !calls.empty(); ++caller) {
    // The reads on one line, as in a macro, first happen in the order in which they are written.
    if (calls.size() == twins) calls = {calls[rank]};
    certain = certain && calls.size() == 1;
    const auto depth = static_cast<std::uint8_t>(std::max(caller, first_caller) - first_caller);
    const std::vector<Place> callers(frames.begin() + static_cast<std::ptrdiff_t>(caller),
                                     frames.end());
    for (const Position call : calls)
      reads_.emplace(call,
                     Read{stack, depth, call, callers, certain, static_cast<std::uint8_t>(caller)});
    if (callers.empty() || !is_returned(calls[0])) return;
    const std::string_view helper = code_.function(calls[0]).name;
    calls = code_.calls_at(callers[0], [&](Position name) { return code_[name] == helper; });
  }
}

bool Stamps::is_returned(Position call) const {
  if (variables_.fills_parameter(call)) return true;
  return std::ranges::any_of(code_.mentions("return"), [&](Position keyword) {
    if (&code_.function(keyword) != &code_.function(call)) return false;
    return std::ranges::count(of({keyword + 1, code_.statement(keyword).end}), call, &Stamp::call) >
           0;
  });
}

std::vector<const Read*> Stamps::reads_of(const Stamp& stamp) const {
  std::vector<const Read*> found;
  const auto [first, last] = reads_.equal_range(stamp.call);
  for (auto entry = first; entry != last; ++entry) found.push_back(&entry->second);
  return found;
}

std::vector<Stamp> Stamps::of(Stretch expression) const {
  Search search;
  std::vector<Stamp> found = follow(expression, {}, search);
  if (search.untraceable) found.clear();
  return found;
}

std::vector<Stamp> Stamps::possibly_of(Stretch expression) const {
  Search search;
  return follow(expression, {}, search);
}

std::vector<Stamp> Stamps::follow(Stretch expression, const Stamp& route, Search& search) const {
  if (search.depth == kDeepestSearch ||
      !search.seen.emplace(expression.begin, route.argument).second ||
      code_.split(expression, {"-", "<", ">", "<=", ">=", "==", "!=", ",", "%"}).size() > 1) {
    return {};
  }
  ++search.depth;
  // Seconds plus nanoseconds are a time stamp; a time stamp plus anything else is a deadline.
  const std::vector<Stretch> terms = code_.split(expression, {"+"});
  std::vector<Stamp> found = follow_product(terms[0], route, search);
  for (const Stretch& term : std::span(terms).subspan(1)) {
    if (!has_time_field(code_, term)) found.clear();
  }
  --search.depth;
  return found;
}

/// Whether a function of one argument may return it in another unit or type.
bool Stamps::converts(Position callee) const {
  if (!code_.is_name(callee)) return true;
  return std::ranges::none_of(code_.functions(code_[callee]), [&](const Block* function) {
    return function->has([&](Position at) { return code_[at] == "-"; });
  });
}

std::vector<Stamp> Stamps::follow_product(Stretch product, const Stamp& route,
                                          Search& search) const {
  std::vector<Stamp> found;
  for (Position at = product.begin; at < product.end && code_[at] != "/";) {
    const Variable variable = code_.is(at - 1, {".", "->"}) ? Variable() : variables_.at(at);
    if (reads_.contains(at)) {
      found.emplace_back(route).call = at;
      at = code_.after(at + 1);
    } else if (variable.name != 0) {
      add(found, follow_variable(variable, route, search));
      at = variable.end;
    } else {
      if (code_[at] == "(" && converts(at - 1)) add(found, follow(code_.inside(at), route, search));
      at = code_.after(at);
    }
  }
  return found;
}

std::vector<Stamp> Stamps::follow_variable(const Variable& load, Stamp route,
                                           Search& search) const {
  if (route.load.name == 0 && !variables_.is_local(load)) route.load = load;
  std::vector<Stamp> found;
  bool shifted = false;
  bool overwritten = false;
  for (const Store* store : variables_.reaching(load)) {
    const bool adjusts = store->kind == StoreKind::Add || store->kind == StoreKind::Subtract;
    shifted = shifted || (adjusts && !has_time_field(code_, store->value));
    overwritten = overwritten || store->value.end <= load.begin;
    if (adjusts) continue;
    Stamp held = route;
    ++held.stores;
    if (!variables_.is_local(store->target)) held.holder = store->target;
    const Stretch index = store->target.index;
    held.listed = held.listed || store->kind == StoreKind::Append || index.end > index.begin + 1 ||
                  code_.is_name(index.begin);
    for (const Stamp& stamp : follow(store->value, held, search)) {
      search.untraceable = search.untraceable || keeps_only_some(*store, stamp.call);
      found.push_back(stamp);
    }
  }
  if (!overwritten) add(found, follow_arguments(load, route, search));
  search.untraceable = search.untraceable || (shifted && !found.empty());
  return found;
}

std::vector<Stamp> Stamps::follow_arguments(const Variable& load, Stamp route,
                                            Search& search) const {
  const std::optional<std::size_t> number = variables_.parameter_number(load);
  if (!number || route.argument != 0) return {};
  std::vector<Stamp> found;
  for (const Position call : code_.mentions(code_.function(variables_.declaration(load)).name)) {
    if (!code_.is_call(call) || variables_.is_declaration(call)) continue;
    const std::vector<Stretch> arguments = code_.split(code_.inside(call + 1), {","});
    // Once a value has been put away, the call that brought it is long over.
    if (route.load.name == 0) route.argument = call;
    if (*number < arguments.size()) add(found, follow(arguments[*number], route, search));
  }
  return found;
}

/// Whether a read is copied on some passes only, as in `if (due) last = now`.
bool Stamps::keeps_only_some(const Store& store, Position call) const {
  const Position copy = store.target.name;
  if (&code_.function(copy) != &code_.function(call)) return false;
  const Block* condition = variables_.control(copy);
  const Block* loop = variables_.control(call, true);
  return (condition != nullptr && condition->kind == BlockKind::Branch &&
          !condition->holds(call)) ||
         (loop != nullptr && !loop->holds(copy));
}

}  // namespace gpudiag::native
