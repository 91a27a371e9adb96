#include "import/chrome/pytorch.hpp"

#include <array>
#include <limits>
#include <utility>

#include "import/chrome/event_parser.hpp"
#include "import/chrome/pytorch_metadata.hpp"
#include "import/tables/vocabulary.hpp"
#include "import/text.hpp"
#include "knowledge/ranges.hpp"

namespace gpudiag::importing {
namespace {

enum class Category : std::uint8_t {
  Foreign,
  Unused,
  Operator,
  Annotation,
  Call,
  Kernel,
  Copy,
  Memset,
  Sync,
  Overhead,
  PythonFunction,
  Counters,
};

// The most frequent first. The capitalized ones are from PyTorch 1.12 and earlier.
constexpr auto kCategories = std::to_array<std::pair<std::string_view, Category>>({
    {"cpu_op", Category::Operator},
    {"cuda_runtime", Category::Call},
    {"kernel", Category::Kernel},
    {"python_function", Category::PythonFunction},
    {"cuda_driver", Category::Call},
    {"gpu_memcpy", Category::Copy},
    {"gpu_memset", Category::Memset},
    {"user_annotation", Category::Annotation},
    {"cuda_sync", Category::Sync},
    {"overhead", Category::Overhead},
    {"gpu_user_annotation", Category::Unused},
    {"cuda_profiler_range", Category::Counters},
    {"Operator", Category::Operator},
    {"Runtime", Category::Call},
    {"Kernel", Category::Kernel},
    {"Memcpy", Category::Copy},
    {"Memset", Category::Memset},
});

Category category_of(const Event& event) {
  for (const auto& [name, category] : kCategories) {
    if (event.category == name) return category;
  }
  // The autograd profiler from before Kineto gives no categories.
  return event.pid == "CPU functions" ? Category::Operator : Category::Foreign;
}

std::uint16_t device_of(const Event& event) {
  for (const std::string_view field : {event.device, event.pid}) {
    const std::int64_t id = parse_decimal(field).value_or(-1);
    if (id >= 0 && id <= std::numeric_limits<std::uint16_t>::max()) {
      return static_cast<std::uint16_t>(id);
    }
  }
  return 0;
}

// Without the argument, the track tells: 7, or "stream 7" in old files.
std::uint32_t stream_of(const Event& event) {
  const std::string_view track = event.tid.substr(event.tid.rfind(' ') + 1);
  return static_cast<std::uint32_t>(
      parse_decimal(event.stream.empty() ? track : event.stream).value_or(0));
}

HostMemory host_memory_of(std::string_view copy_name) {
  if (contains(copy_name, "Pageable")) return HostMemory::Pageable;
  return contains(copy_name, "Pinned") ? HostMemory::Pinned : HostMemory::Unknown;
}

}  // namespace

bool PytorchImporter::add(const Event& event) {
  if (event.phase != "X") return false;
  const Category category = category_of(event);
  if (category == Category::Foreign) return false;
  has_events_ = true;
  has_counters_ = has_counters_ || category == Category::Counters;
  if (category == Category::Unused || category == Category::Counters) return true;
  if (category == Category::Sync) {
    builder_.add_stream_wait(parse_count(event.correlation), stream_of(event));
    return true;
  }

  const std::optional<Interval> interval = admit(builder_, event);
  if (!interval) return true;
  switch (category) {
    case Category::Operator: add_range(event, *interval, RangeKind::Operator); break;
    case Category::Annotation: add_range(event, *interval, RangeKind::Annotation); break;
    case Category::Call: add_call(event, *interval); break;
    case Category::Kernel: add_gpu_op(event, *interval, OpKind::Kernel); break;
    case Category::Copy: add_gpu_op(event, *interval, OpKind::Copy); break;
    case Category::Memset: add_gpu_op(event, *interval, OpKind::Memset); break;
    case Category::Overhead: add_overhead(event, *interval); break;
    default: stacks_.add_function(*interval, threads_(event.tid), name_of(event)); break;
  }
  return true;
}

void PytorchImporter::add_metadata(std::string_view key, std::string_view json) {
  has_header_ = has_header_ || key == "schemaVersion" || key == "deviceProperties";
  read_pytorch_metadata(key, json, builder_);
}

std::string_view PytorchImporter::name_of(const Event& event) {
  return unescape(event.name, unescaped_);
}

ThreadId PytorchImporter::host_thread(const Event& event) {
  std::uint32_t& pid = builder_.trace().pid;
  if (pid == 0) pid = saturate<std::uint32_t>(parse_decimal(event.pid).value_or(0));
  return threads_(event.tid);
}

void PytorchImporter::add_gpu_op(const Event& event, Interval interval, OpKind kind) {
  if (interval.start == 0 && interval.end == 0) {  // CUPTI could not time it.
    builder_.skip();
    return;
  }
  GpuOp op{.start = interval.start,
           .end = interval.end,
           .correlation = parse_count(event.correlation),
           .stream = stream_of(event),
           .device = device_of(event),
           .kind = kind};
  if (kind == OpKind::Kernel) {
    op.name = builder_.intern(name_of(event));
    op.blocks = parse_product(event.grid);
    op.threads_per_block = saturate<std::uint16_t>(parse_product(event.block));
  } else {
    op.bytes = parse_count(event.bytes);
  }
  if (kind == OpKind::Copy) {
    op.direction = copy_direction(event.name);
    op.host_memory = host_memory_of(event.name);
  }
  builder_.trace().ops.push_back(op);
}

void PytorchImporter::add_range(const Event& event, Interval interval, RangeKind kind) {
  if (is_pytorch_annotation(event.name)) kind = RangeKind::Annotation;
  Range range{.start = interval.start,
              .end = interval.end,
              .thread = host_thread(event),
              .name = builder_.intern(name_of(event)),
              .kind = kind};
  if (kind == RangeKind::Operator) {
    range.operands = operands_.intern(event.input_sizes, event.input_strides, event.input_types);
  }
  // An annotation's stack is that of its "with" line, not of the calls inside it.
  if (kind == RangeKind::Operator && !event.call_stack.empty()) {
    stacks_.add_operator_stack(interval, range.thread, unescape(event.call_stack, unescaped_));
  }
  builder_.trace().ranges.push_back(range);
}

void PytorchImporter::add_call(const Event& event, Interval interval) {
  builder_.add_call({.start = interval.start,
                     .end = interval.end,
                     .correlation = parse_count(event.correlation),
                     .thread = host_thread(event)},
                    name_of(event));
}

void PytorchImporter::add_overhead(const Event& event, Interval interval) {
  // Kineto puts these on a track of its own, in process -1.
  const ThreadId thread = parse_count(event.pid) > 0 ? threads_(event.tid) : 0;
  builder_.trace().overheads.push_back(
      {interval.start, interval.end, thread, overhead_kind(event.name, OverheadKind::Other)});
}

Trace PytorchImporter::finish() {
  builder_.link_calls();
  stacks_.assign(builder_);
  operands_.move_into(builder_.trace());
  return builder_.finish(builder_.origin());
}

std::string PytorchImporter::why_no_gpu_work(const Trace& trace) const {
  if (has_counters_) {
    return "The trace has no GPU work: the profiler collected hardware counters, which replaces "
           "kernel timing. Record again without profiler_metrics in experimental_config.";
  }
  if (!trace.calls.empty()) {
    return "The trace has CUDA calls but no GPU work. Either none ran while the profiler was "
           "active, or CUPTI could not record it: check the program's output for CUPTI errors, "
           "and run no other profiler at the same time.";
  }
  return "The trace has no GPU work: the profiler recorded CPU activity only, or the program did "
         "not use a GPU. Record with activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA].";
}

}  // namespace gpudiag::importing
