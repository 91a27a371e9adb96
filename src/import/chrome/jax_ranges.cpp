#include "import/chrome/jax_ranges.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "knowledge/ranges.hpp"

namespace gpudiag::importing {
namespace {

bool encloses(const Range* outer, const Range& inner) {
  return outer != nullptr && outer->thread == inner.thread && inner.start < outer->end &&
         inner.end <= outer->end;
}

}  // namespace

void add_jax_ranges(std::vector<Range> spans, const StringTable& names, TraceBuilder& builder) {
  std::ranges::sort(spans, [](const Range& a, const Range& b) {
    return std::tie(a.thread, a.start, b.end, a.name) < std::tie(b.thread, b.start, a.end, b.name);
  });
  std::set<ThreadId> program_threads;
  for (const Range& span : spans) {
    if (classify_jax_span(names[span.name]) <= JaxSpan::Dispatch)
      program_threads.insert(span.thread);
  }

  // A TraceAnnotation bears no mark. It is a span on one of the program's own threads that lies
  // outside JAX's runtime.
  const Range* in_runtime = nullptr;
  for (const Range& span : spans) {
    const JaxSpan role = classify_jax_span(names[span.name]);
    if (role == JaxSpan::Compilation) {
      builder.trace().overheads.push_back({span.start, span.end, span.thread, OverheadKind::Jit});
    }
    if (role != JaxSpan::Step && encloses(in_runtime, span)) continue;
    if (role != JaxSpan::Step && role != JaxSpan::Unknown) in_runtime = &span;
    if (role == JaxSpan::Compilation || role == JaxSpan::Internal) continue;
    if (!program_threads.contains(span.thread)) continue;
    builder.trace().ranges.push_back(
        {.start = span.start,
         .end = span.end,
         .thread = span.thread,
         .name = builder.intern(names[span.name]),
         .kind = role == JaxSpan::Dispatch ? RangeKind::Operator : RangeKind::Annotation});
  }
}

}  // namespace gpudiag::importing
