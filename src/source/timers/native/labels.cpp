#include "source/timers/native/labels.hpp"

#include <algorithm>

namespace gpudiag::native {
namespace {

/// The first string literal among some tokens, without its quotes.
std::string first_text(const Outline& code, Stretch stretch) {
  for (Position at = stretch.begin; at < stretch.end; ++at) {
    const std::string_view token = code[at];
    if (token.size() > 2 && token[0] == '"') return std::string(token.substr(1, token.size() - 2));
  }
  return {};
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

bool takes_a_label(const Outline& code, const Block& function) {
  return function.parameters != 0 && code.inside(function.parameters).has([&](Position at) {
    return code.is(at, {"name", "label", "tag", "title", "section", "stage", "phase", "what"});
  });
}

/// A lambda among the arguments ends the statement, and leaves their bracket open.
std::string text_given_to(const Outline& code, Position call) {
  const bool closed = code.after(call + 1) > call + 2;
  return first_text(code, {call, closed ? code.after(call + 1) : code.statement(call).end});
}

/// By its name, or by taking a label. One with a loop does work of its own.
bool keeps_time(const Outline& code, const Block& function) {
  if (function.has([&](Position at) { return code.is(at, {"for", "while"}); })) return false;
  const auto is_timer = [](std::string_view name) {
    return mentions_any(
               name, {"timer", "timing", "stopwatch", "chrono", "profiler", "elapsed", "since"}) ||
           is_one_of(name, {"tic", "toc", "tick", "tock", "lap", "Clock", "Watch"});
  };
  return is_timer(function.name) || is_timer(function.class_name) || takes_a_label(code, function);
}

bool runs_any(const Outline& code, const Block& function, std::span<const Read* const> reads) {
  return std::ranges::any_of(reads, [&](const Read* read) {
    return &code.function(read->call) == &function ||
           std::ranges::any_of(read->callers, [&](const Place& place) {
             return Outline::contains(function, place);
           });
  });
}

Position call_of(const Outline& code, const Block& function, const Place& caller) {
  const std::vector<Position> calls =
      code.calls_at(caller, [&](Position name) { return code[name] == function.name; });
  return calls.size() == 1 ? calls[0] : 0;
}

/// The name in the declaration of the object that is constructed on a line.
Position constructed_on(const Outline& code, const Variables& variables, std::string_view type,
                        const Place& place) {
  for (const Position at : code.mentions(type)) {
    const Position object = code[at - 1] == "=" ? at - 2 : at + 1;
    if (code.place(at).line == place.line && code.place(at).file == place.file &&
        variables.is_declaration(object)) {
      return object;
    }
  }
  return 0;
}

/// The text just before a value in `printf("...", value)` or `out << "..." << value`.
std::string printed_text(const Outline& code, Stretch value) {
  const Stretch statement = code.statement(value.begin);
  int separators = 0;
  for (Position at = value.begin - 1; at >= statement.begin && separators <= 1;
       at = code.before(at)) {
    if (code[at][0] == '"') return first_text(code, {at, at + 1});
    if (code.is(at, {",", "<<"})) ++separators;
  }
  return {};
}

Position result_variable(const Outline& code, const Variables& variables, Stretch value) {
  const Stretch statement = code.statement(value.begin);
  for (Position at = value.begin; at >= statement.begin; --at) {
    if (const Store* store = variables.store_of_value(at);
        store != nullptr && store->value.holds(value.begin)) {
      return store->target.name;
    }
  }
  return 0;
}

}  // namespace

Naming name_timer(const Outline& code, const Variables& variables, const Read& read,
                  std::span<const Read* const> partners, bool held, Stretch difference) {
  Naming naming{read.depth};
  const Block* function = &code.function(read.call);
  const Block& helper = *function;
  const auto only_keeps_time = [&](const Block& block) {
    const bool holds_start =
        held &&
        (&block == &helper || (!block.class_name.empty() && block.class_name == helper.class_name));
    return keeps_time(code, block) && (holds_start || !runs_any(code, block, partners));
  };
  std::size_t climbed = 0;
  for (; naming.label.empty() && climbed < read.callers.size() && only_keeps_time(*function);
       ++climbed) {
    const Place& caller = read.callers[climbed];
    const Block* block = code.block_at(caller);
    const bool makes_or_ends_object = function->name == function->class_name;
    const Position call = makes_or_ends_object ? 0 : call_of(code, *function, caller);
    if (block == nullptr || (call == 0 && !makes_or_ends_object)) break;
    naming.depth = static_cast<std::uint8_t>(read.first_caller + climbed);
    Position object = 0;
    if (makes_or_ends_object) {
      if (!function->is_destructor)
        object = constructed_on(code, variables, function->name, caller);
    } else if (code.is(call - 1, {".", "->"})) {
      object = variables.before(call - 1).name;
    }
    naming.label = call != 0 ? text_given_to(code, call) : "";
    if (object != 0) {
      naming.variable = code[object];
      const Position declared = variables.declaration(variables.at(object));
      if (naming.label.empty() && declared != 0 &&
          !variables.parameter_number(variables.at(object))) {
        naming.label = first_text(code, {declared, code.statement(declared).end});
      }
    }
    function = &Outline::function_around(*block);
  }
  if (climbed > 0) return naming;
  if (!read.callers.empty() && takes_a_label(code, *function)) {
    const Position call = call_of(code, *function, read.callers[0]);
    if (call != 0) naming.label = text_given_to(code, call);
  }
  if (naming.label.empty()) naming.label = printed_text(code, difference);
  if (const Position result = result_variable(code, variables, difference); result != 0) {
    naming.variable = code[result];
  }
  return naming;
}

}  // namespace gpudiag::native
