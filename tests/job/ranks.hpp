#pragma once

// Writes the traces of a job's ranks, in microseconds of a clock that they all agree on.

#include <doctest/doctest.h>

#include <deque>
#include <string_view>

#include "analysis/job/job.hpp"

namespace gpudiag::test {

constexpr Nanos kUs = kMicrosecond;
constexpr ThreadId kMainThread = 1;
constexpr std::string_view kAllReduce = "ncclDevKernel_AllReduce_Sum_f32_RING_LL";

class Rank {
 public:
  /// Makes a call that queues `op`, which starts right after it.
  Rank& queue(std::string_view call_name, GpuOp op, Nanos start, Nanos end, ThreadId thread) {
    call(call_name, start - 1, start, thread);
    op.start = time(start);
    op.end = time(end);
    op.correlation = trace.calls.size();
    op.device = device;
    trace.ops.push_back(op);
    return *this;
  }
  Rank& kernel(std::string_view name, Nanos start, Nanos end, std::uint32_t stream = 7) {
    return queue("cudaLaunchKernel", {.stream = stream, .name = trace.strings.intern(name)}, start,
                 end, kMainThread);
  }
  Rank& copy(CopyDirection direction, std::uint64_t bytes, Nanos start, ThreadId thread) {
    return queue("cudaMemcpyAsync",
                 {.bytes = bytes, .stream = 20, .kind = OpKind::Copy, .direction = direction},
                 start, start + 10, thread);
  }
  Rank& call(std::string_view name, Nanos start, Nanos end, ThreadId thread) {
    trace.calls.push_back(
        {time(start), time(end), trace.calls.size() + 1, thread, trace.strings.intern(name)});
    return *this;
  }
  Rank& range(std::string_view name, Nanos start, Nanos end, ThreadId thread = kMainThread) {
    trace.ranges.push_back({time(start), time(end), thread, trace.strings.intern(name)});
    return *this;
  }
  /// What PyTorch says about the last kernel.
  Rank& note(std::string_view operation, std::string_view group, std::uint64_t sequence = 0) {
    const GpuOp& op = trace.ops.back();
    trace.collective_notes.push_back({op.start, op.end, 1, sequence, op.stream,
                                      trace.strings.intern(operation), trace.strings.intern(group),
                                      device});
    return *this;
  }
  /// Samples the main thread every 4 ms.
  Rank& python(std::string_view file, std::string_view function, Nanos start, Nanos end) {
    trace.frames.push_back(
        {.file = trace.strings.intern(file), .function = trace.strings.intern(function)});
    for (; start < end; start += 4000) {
      trace.thread_samples.push_back(
          {time(start), 0, kMainThread, static_cast<StackId>(trace.frames.size() - 1)});
    }
    return *this;
  }

  Trace trace;
  std::uint16_t device = 0;
  Nanos clock_ahead = 0;  ///< In nanoseconds.
  double drift = 0;

 private:
  Nanos time(Nanos microseconds) const {
    return kSecond + clock_ahead +
           static_cast<Nanos>(static_cast<double>(microseconds * kUs) * (1 + drift));
  }
};

struct Ranks : std::deque<Rank> {
  /// In an imported format, each rank's clock is a minute ahead of the one before.
  explicit Ranks(int count, Format format = Format::Pytorch) {
    for (int number = 0; number < count; ++number) {
      Rank& rank = emplace_back();
      rank.trace.format = format;
      rank.trace.rank = number;
      rank.clock_ahead = format == Format::Gpudiag ? 0 : number * 60 * kSecond;
    }
  }

  Job job() const {
    Timelines timelines;
    for (const Rank& rank : *this) {
      for (Timeline& timeline : build_timelines(rank.trace)) {
        timelines.push_back(std::make_shared<const Timeline>(std::move(timeline)));
      }
    }
    return build_job(std::move(timelines));
  }
};

/// When a step's collective ends: every 10 ms or so, differently for each seed.
inline Nanos step_end(Nanos step, Nanos seed = 1) {
  return (step + 1) * 10'000 + (step + 3) * (step + 3) * 7919 * seed % 2003;
}

/// Steps whose all-reduce takes 100 us once every rank has joined, and `wait` more on this rank.
inline void train(Rank& rank, int first, int last, Nanos wait, Nanos seed = 1) {
  for (int step = first; step < last; ++step) {
    const Nanos end = step_end(step, seed);
    rank.kernel("gemm", end - 7000, end - 100 - wait).kernel(kAllReduce, end - 100 - wait, end);
  }
}

}  // namespace gpudiag::test
