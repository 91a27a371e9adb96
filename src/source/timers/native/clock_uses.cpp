// Finds the places where native code takes one clock read from another.

#include <fmt/format.h>

#include <algorithm>

#include "source/timers/clock_use.hpp"
#include "source/timers/native/labels.hpp"
#include "source/timers/native/purpose.hpp"
#include "trace/stacks.hpp"

namespace gpudiag {
namespace native {
namespace {

constexpr const char* kUnknownOwner = "?";

struct Difference {
  Stretch value;
  std::vector<Stamp> closes;
  std::vector<Stamp> opens;
  bool certain = true;
};

class Analysis {
 public:
  Analysis(const Outline& code, const Variables& variables, const Stamps& stamps, ClockUses& found)
      : code_(code), variables_(variables), stamps_(stamps), found_(found) {}

  void run() {
    for (Position at = 1; at < code_.size(); ++at) {
      if (code_[at] == "-") take_subtraction(at);
      if (code_[at] == "+=") take_total(at);
      if (code_.is_call(at)) take_unseen_function(at);
    }
    for (const auto& [call, read] : stamps_.reads()) {
      if (leaves_sight(call)) found_.unclear.push_back({read.stack, read.depth});
    }
  }

 private:
  /// Whether a read is put in a member or a global that only another file can subtract.
  bool leaves_sight(Position call) const {
    for (Position at = code_.statement(call).begin; at <= call; ++at) {
      const Store* store = variables_.store_of_value(at);
      if (store != nullptr && store->kind == StoreKind::Assign && store->value.holds(call) &&
          !variables_.is_local(store->target) && variables_.loads(*store).empty() &&
          !stamps_.of(store->value).empty()) {
        return true;
      }
    }
    return false;
  }

  std::vector<const Read*> reads_of(const std::vector<Stamp>& stamps) const {
    std::vector<const Read*> reads;
    for (const Stamp& stamp : stamps)
      std::ranges::copy(stamps_.reads_of(stamp), std::back_inserter(reads));
    return reads;
  }

  /// A difference of two times, of which it is not known which reads they are.
  void take_unclear(const Difference& difference) {
    const std::vector<const Read*> opens = reads_of(difference.opens);
    if (opens.empty()) return;
    for (const Read* close : reads_of(difference.closes)) {
      if (!Purpose(code_, variables_, stamps_, *close, opens).measures(difference.value)) continue;
      found_.unclear.push_back({close->stack, close->depth});
      for (const Read* open : opens) found_.unclear.push_back({open->stack, open->depth});
    }
  }

  bool continues_product(Position at) const {
    const char first = code_[at][0];
    return code_.is_name(at) || (first >= '0' && first <= '9') ||
           code_.is(at, {"*", "/", ".", "->", "::"});
  }

  void take_subtraction(Position minus) {
    Position before = minus - 1;
    while (continues_product(before) || code_.is(before, {")", "]"})) before = code_.before(before);
    Position end = minus + 1;
    while (continues_product(end) || code_.is(end, {"(", "["})) end = code_.after(end);
    const Stretch left{before + 1, minus};
    const Stretch right{minus + 1, end};
    if (code_[before] == "-" || left.begin == left.end) return;
    Difference difference{{left.begin, end}, stamps_.possibly_of(left)};
    if (difference.closes.empty()) return;
    difference.opens = stamps_.possibly_of(right);
    if (stamps_.of(left).empty() || stamps_.of(right).empty()) return take_unclear(difference);
    if (is_one_series(difference)) {
      // Each item less the one before. A loop that adds two may want every second lap only.
      const std::string text = code_.text(difference.value);
      if (text.find("+1]") == std::string::npos && text.find("-1]") == std::string::npos) {
        return take_unclear(difference);
      }
      difference.certain = std::ranges::count_if(difference.closes, [&](const Stamp& stamp) {
                             return variables_.control(stamp.call, true) != nullptr;
                           }) <= 1;
    } else if (is_reversed(difference)) {
      // `limit + start - now` is the time that is left; `start - end` only has the wrong sign.
      if (code_[before] == "+") return;
      std::swap(difference.closes, difference.opens);
    }
    take(difference);
  }

  /// Whether both are reads by one call that were kept side by side, in an array or in objects.
  bool is_one_series(const Difference& difference) const {
    return std::ranges::any_of(difference.closes, [&](const Stamp& close) {
      return std::ranges::any_of(difference.opens, [&](const Stamp& open) {
        const bool same_field =
            open.load.name != 0 && code_[open.load.name] == code_[close.load.name];
        return open.call == close.call && (same_field || (open.listed && close.listed));
      });
    });
  }

  /// Whether the code before the subtraction plainly reads the first operand's clock first.
  bool is_reversed(const Difference& difference) const {
    if (difference.closes.size() != 1 || difference.opens.size() != 1) return false;
    const Stamp& close = difference.closes[0];
    const Stamp& open = difference.opens[0];
    const Block& function = code_.function(difference.value.begin);
    return close.stores <= 1 && open.stores <= 1 && function.holds(close.call) &&
           close.call < open.call && open.call < difference.value.end;
  }

  /// `total += clock()`, after `total -= clock()` or `total = -clock()`.
  void take_total(Position sign) {
    const Store* addition = variables_.store_of_value(sign + 1);
    if (addition == nullptr) return;
    Difference difference{addition->value, stamps_.of(addition->value)};
    if (difference.closes.empty()) return;
    for (const Store* store : variables_.stores(addition->target)) {
      const bool negates = store->kind == StoreKind::Assign && code_[store->value.begin] == "-";
      if (!negates && store->kind != StoreKind::Subtract) continue;
      for (Stamp stamp : stamps_.of({store->value.begin + (negates ? 1 : 0), store->value.end})) {
        if (!variables_.is_local(store->target))
          stamp = {stamp.call, addition->target, store->target};
        difference.opens.push_back(stamp);
      }
    }
    take(difference);
  }

  /// A function that is defined out of sight and takes two stamps, such as `timersub`.
  void take_unseen_function(Position callee) {
    if (!mentions_any(code_[callee],
                      {"diff", "sub", "elapsed", "duration", "between", "delta", "interval"}) ||
        !code_.functions(code_[callee]).empty()) {
      return;
    }
    const std::vector<Stretch> arguments = code_.split(code_.inside(callee + 1), {","});
    std::vector<std::vector<Stamp>> operands;
    for (const Stretch& argument : arguments) {
      if (auto stamps = stamps_.of(argument); !stamps.empty())
        operands.push_back(std::move(stamps));
    }
    if (operands.size() != 2) return;
    Difference difference{{callee, code_.after(callee + 1)}, operands[0], operands[1]};
    // Such functions disagree about the order of their arguments.
    if (is_reversed(difference)) {
      std::swap(difference.closes, difference.opens);
    } else if (!code_.is(callee, {"timersub", "difftime"}) &&
               !is_reversed({difference.value, operands[1], operands[0]})) {
      return take_unclear(difference);
    }
    take(difference);
  }

  /// A helper such as `since(start)` is one subtraction for each call that passes it a stamp.
  void take(const Difference& difference) {
    std::set<Position> calls;
    for (const auto* side : {&difference.closes, &difference.opens}) {
      for (const Stamp& stamp : *side) calls.insert(stamp.argument);
    }
    if (calls.size() > 1) calls.erase(0);
    for (const Position call : calls) {
      Difference part = difference;
      const auto elsewhere = [&](const Stamp& stamp) {
        return stamp.argument != 0 && stamp.argument != call;
      };
      std::erase_if(part.closes, elsewhere);
      std::erase_if(part.opens, elsewhere);
      if (!part.opens.empty()) add_uses(part, call);
    }
  }

  void add_uses(const Difference& difference, Position handed_by) {
    // By the reads, so that subtracting seconds and nanoseconds apart makes one timer.
    std::string name = "native";
    std::set<const Block*> functions;
    for (const auto* side : {&difference.closes, &difference.opens}) {
      name += "/";
      for (const Stamp& stamp : *side) {
        name += fmt::format("-{}", stamp.call);
        functions.insert(&code_.function(stamp.call));
      }
    }
    Variable held;
    for (const Stamp& stamp : difference.opens) {
      if (stamp.load.name != 0) held = stamp.load;
    }
    const std::vector<const Read*> opens = reads_of(difference.opens);
    const std::vector<const Read*> closers = reads_of(difference.closes);
    const auto add = [&](const Stamp& stamp, const Read& read, bool closes) {
      std::string owner;
      if (held.name != 0) {
        owner = owner_of(stamp.holder.name != 0 ? stamp.holder : held, read);
      } else if (functions.size() == 1 && !read.callers.empty()) {
        owner = fmt::format("{}:{}", read.callers[0].file, read.callers[0].line);
      }
      found_.uses.insert({read.stack, name, closes, owner, read.certain && difference.certain,
                          name_timer(code_, variables_, read, closes ? opens : closers,
                                     held.name != 0, difference.value)});
    };
    for (const Stamp& stamp : difference.closes) {
      for (const Read* read : stamps_.reads_of(stamp)) {
        if ((stamp.argument == handed_by || ran_under(handed_by, *read)) &&
            Purpose(code_, variables_, stamps_, *read, opens).measures(difference.value)) {
          add(stamp, *read, true);
        }
      }
    }
    for (const Stamp& stamp : difference.opens) {
      for (const Read* read : stamps_.reads_of(stamp)) add(stamp, *read, false);
    }
  }

  bool ran_under(Position call, const Read& read) const {
    return !read.callers.empty() &&
           !code_.calls_at(read.callers[0], [&](Position name) { return name == call; }).empty();
  }

  /// The same text for the reads of one timer object, as far as the stack shows it.
  std::string owner_of(const Variable& holder, const Read& read) const {
    const Block& function = code_.function(holder.name);
    std::span<const Place> callers = read.callers;
    if (!function.holds(read.call)) {
      while (!callers.empty() && !Outline::contains(function, callers[0]))
        callers = callers.subspan(1);
      if (!callers.empty()) callers = callers.subspan(1);
    }
    std::string owner =
        holder.object.end != 0 ? identity(holder.object, callers) : this_object(function, callers);
    if (variables_.parameter_number(variables_.at(holder.index.begin)))
      owner += identity(holder.index, callers);
    return owner;
  }

  std::string identity(Stretch expression, std::span<const Place> callers) const {
    while (code_.is(expression.begin, {"&", "*"})) ++expression.begin;
    const Variable root{{expression.begin, expression.begin + 1}, expression.begin};
    const std::string rest = code_.text({root.end, expression.end});
    const Block& function = code_.function(root.name);
    if (const std::optional<std::size_t> number = variables_.parameter_number(root)) {
      const Position call = entry(function, callers);
      const std::vector<Stretch> arguments = code_.split(code_.inside(call + 1), {","});
      if (call == 0 || *number >= arguments.size()) return kUnknownOwner;
      return identity(arguments[*number], callers.subspan(1)) + rest;
    }
    const Position declared = variables_.declaration(root);
    return (variables_.is_local(root) ? std::to_string(declared) : std::string(code_[root.name])) +
           rest;
  }

  Position entry(const Block& function, std::span<const Place> callers) const {
    if (callers.empty()) return 0;
    const std::vector<Position> calls =
        code_.calls_at(callers[0], [&](Position name) { return code_[name] == function.name; });
    return calls.empty() ? 0 : calls[0];
  }

  std::string this_object(const Block& function, std::span<const Place> callers) const {
    if (function.class_name.empty()) return "";
    if (callers.empty()) return kUnknownOwner;
    if (function.name == function.class_name) return constructed(function, callers);
    const Position call = entry(function, callers);
    if (call == 0) return kUnknownOwner;
    if (!code_.is(call - 1, {".", "->"}) || code_[call - 2] == "this") {
      return this_object(code_.function(call), callers.subspan(1));
    }
    return identity({variables_.at(call).begin, call - 1}, callers.subspan(1));
  }

  /// A constructor runs on the line of its object's declaration, and a destructor further down in
  /// the same block.
  std::string constructed(const Block& function, std::span<const Place> callers) const {
    const Place& place = callers[0];
    const std::span<const Position> mentions = code_.mentions(function.class_name);
    for (auto next = mentions.rbegin(); next != mentions.rend(); ++next) {
      const Position type = *next;
      const Position object = code_[type - 1] == "=" ? type - 2 : type + 1;
      if (!variables_.is_declaration(object) || !Outline::contains(code_.block(type), place))
        continue;
      const std::uint32_t line = code_.place(type).line;
      if (line == place.line || (function.is_destructor && line < place.line)) {
        return identity({object, object + 1}, callers.subspan(1));
      }
    }
    return kUnknownOwner;
  }

  const Outline& code_;
  const Variables& variables_;
  const Stamps& stamps_;
  ClockUses& found_;
};

}  // namespace
}  // namespace native

ClockUses find_native_clock_uses(const Trace& trace, std::span<const StackId> stacks,
                                 SourceFiles& sources) {
  using Lines = std::vector<std::pair<StringId, std::uint32_t>>;
  std::map<Lines, std::vector<StackId>> twins;
  native::Preprocessor preprocessor(sources);
  ClockUses found;
  for (const StackId stack : stacks) {
    Lines lines;
    for (const Frame* frame : user_frames(trace, stack)) {
      // Without a line, the file is a binary.
      if (frame->line == 0) break;
      preprocessor.add_file(std::string(trace.strings[frame->file]));
      lines.emplace_back(frame->file, frame->line);
    }
    if (lines.empty() || !preprocessor.files().contains(std::string(trace.strings[lines[0].first])))
      continue;
    found.examined.insert(stack);
    twins[lines].push_back(stack);
  }
  const native::Outline code(preprocessor);
  const native::Variables variables(code);
  native::Stamps stamps(code, variables);
  for (const auto& [lines, alike] : twins) {
    std::vector<native::Place> frames;
    for (const auto& [file, line] : lines) frames.push_back({trace.strings[file], line});
    for (std::size_t rank = 0; rank < alike.size(); ++rank) {
      stamps.place_read(alike[rank], frames, rank, alike.size());
    }
  }
  native::Analysis(code, variables, stamps, found).run();
  std::set<StackId> placed;
  for (const auto& [call, read] : stamps.reads()) placed.insert(read.stack);
  for (const StackId stack : found.examined) {
    // The line shows no clock, as with a macro from a header that is out of sight.
    if (!placed.contains(stack) && trace.frames[stack].user_code) found.unclear.push_back({stack});
  }
  return found;
}

}  // namespace gpudiag
