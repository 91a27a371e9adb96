#include "import/chrome/python_stacks.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "import/tables/vocabulary.hpp"
#include "import/text.hpp"
#include "knowledge/libraries.hpp"

namespace gpudiag::importing {
namespace {

using Span = PythonStacks::Span;

struct Site {
  std::string_view file;
  std::string_view function;
  std::uint32_t line = 0;
};

// Empty for "<built-in function len>" and "nn.Module: Linear_0", which are not frames.
std::optional<Site> parse_site(std::string_view text) {
  const std::size_t close = text.rfind("): ");
  if (close == std::string_view::npos) return std::nullopt;
  const std::size_t open = text.rfind('(', close);
  if (open == std::string_view::npos) return std::nullopt;
  const auto line = parse_decimal(text.substr(open + 1, close - open - 1));
  if (!line) return std::nullopt;
  return Site{text.substr(0, open), text.substr(close + 3), saturate<std::uint32_t>(*line)};
}

// Stores each distinct frame once.
class FrameTable {
 public:
  explicit FrameTable(TraceBuilder& builder) : builder_(builder) {}

  StackId push(StackId caller, const Site& site) {
    std::vector<Frame>& frames = builder_.trace().frames;
    const StringId file = builder_.intern(site.file);
    const StringId function = builder_.intern(site.function);
    const auto [entry, added] =
        ids_.try_emplace({caller, file, function, site.line}, static_cast<StackId>(frames.size()));
    if (added) {
      frames.push_back({.file = file,
                        .function = function,
                        .line = site.line,
                        .caller = caller,
                        .user_code = is_user_file_in_pytorch_trace(site.file)});
    }
    return entry->second;
  }

  // The line of a function event is that of its "def", or where it stood when profiling began.
  // Neither is the line that made a call, so it is dropped.
  StackId push_function(StackId caller, std::string_view name) {
    Site site = parse_site(name).value_or(Site{});
    site.line = 0;
    return push(caller, site);
  }

  StackId whole_stack(std::string_view frames) {
    StackId stack = 0;
    while (!frames.empty()) {
      const std::size_t cut = frames.rfind(';');
      if (const auto site = parse_site(frames.substr(cut + 1))) stack = push(stack, *site);
      frames = frames.substr(0, cut == std::string_view::npos ? 0 : cut);
    }
    return stack;
  }

 private:
  TraceBuilder& builder_;
  std::map<std::tuple<StackId, StringId, StringId, std::uint32_t>, StackId> ids_;
};

// The spans of one thread that enclose a point in time, outermost first.
class OpenSpans {
 public:
  void enter(const Span& span) {
    move_to(span.thread, span.start);
    spans_.push_back(span);
  }

  void move_to(ThreadId thread, Nanos time) {
    while (!spans_.empty() && (spans_.back().thread != thread || spans_.back().end <= time)) {
      spans_.pop_back();
    }
    stacks_.resize(std::min(stacks_.size(), spans_.size()));
  }

  // `resolve(caller, text)` gives a span's stack; it is asked at most once for each span.
  template <typename Resolve>
  StackId stack(const Resolve& resolve) {
    while (stacks_.size() < spans_.size()) {
      stacks_.push_back(resolve(stacks_.empty() ? 0 : stacks_.back(), spans_[stacks_.size()].text));
    }
    return stacks_.empty() ? 0 : stacks_.back();
  }

 private:
  std::vector<Span> spans_;
  std::vector<StackId> stacks_;
};

template <typename Resolve>
void assign_stacks(std::vector<Call>& calls, std::deque<Span> spans, const Resolve& resolve) {
  const auto outer_first = [](const Span& a, const Span& b) {
    return std::tie(a.thread, a.start, b.end) < std::tie(b.thread, b.start, a.end);
  };
  if (!std::ranges::is_sorted(spans, outer_first)) std::ranges::sort(spans, outer_first);
  OpenSpans open;
  for (Call& call : calls) {
    while (!spans.empty() && std::tie(spans.front().thread, spans.front().start) <=
                                 std::tie(call.thread, call.start)) {
      open.enter(spans.front());
      spans.pop_front();
    }
    open.move_to(call.thread, call.start);
    call.stack = open.stack(resolve);
  }
}

}  // namespace

void PythonStacks::add_function(Interval interval, ThreadId thread, std::string_view name) {
  if (parse_site(name)) {
    functions_.push_back({interval.start, interval.end, thread, texts_.intern(name)});
  }
}

void PythonStacks::add_operator_stack(Interval interval, ThreadId thread, std::string_view frames) {
  operator_stacks_.push_back({interval.start, interval.end, thread, texts_.intern(frames)});
}

void PythonStacks::absorb(const PythonStacks& other) {
  const auto copy = [&](const std::deque<Span>& from, std::deque<Span>& to) {
    for (Span span : from) {
      span.text = texts_.intern(other.texts_[span.text]);
      to.push_back(span);
    }
  };
  copy(other.functions_, functions_);
  copy(other.operator_stacks_, operator_stacks_);
}

void PythonStacks::assign(TraceBuilder& builder) {
  FrameTable frames(builder);
  std::vector<Call>& calls = builder.trace().calls;
  // Versions that trace functions derive "Call stack" from them, with the same misleading lines.
  // Earlier versions walk the interpreter's stack, and so give the executing lines.
  if (!functions_.empty()) {
    assign_stacks(calls, std::move(functions_), [&](StackId caller, StringId text) {
      return frames.push_function(caller, texts_[text]);
    });
  } else if (!operator_stacks_.empty()) {
    std::vector<StackId> known(texts_.size());
    assign_stacks(calls, std::move(operator_stacks_), [&](StackId /*caller*/, StringId text) {
      if (known[text] == 0) known[text] = frames.whole_stack(texts_[text]);
      return known[text];
    });
  }
}

}  // namespace gpudiag::importing
