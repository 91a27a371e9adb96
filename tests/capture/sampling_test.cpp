#include <doctest/doctest.h>
#include <malloc.h>

#include <set>

#include "capture/cupti_buffer_size.hpp"
#include "capture/spare_buffers.hpp"
#include "tests/capture/fake_machine.hpp"
#include "trace/stacks.hpp"

namespace gpudiag::test {

TEST_CASE_FIXTURE(FakeMachine, "samples name the Python lines that run between CUDA calls") {
  const auto program = folder.write("main.py", R"(import ctypes, threading, time
driver = ctypes.CDLL("libcuda.so.1")
def load(
    seconds,
):

    time.sleep(seconds)
worker = threading.Thread(target=driver.fake_launch)
worker.start()
worker.join()
for _ in range(3):
    driver.fake_launch()
    load(0.1)
    threading.Event().wait(0.1)
)");
  const TracedRun run = trace_command({"python3", "-B", program});
  const Trace& trace = only_trace(run);
  std::set<std::vector<std::uint32_t>> stacks;
  for (const ThreadSample& sample : trace.thread_samples) {
    std::vector<std::uint32_t> lines;
    for (const Frame* frame : user_frames(trace, sample.stack)) lines.push_back(frame->line);
    stacks.insert(lines);
  }
  CHECK(stacks.contains({7, 13}));
  CHECK(stacks.contains({14}));
}

TEST_CASE("CUPTI's buffers grow large only under a rate that lasts") {
  using capture::BufferSizer;
  constexpr std::size_t kQueueBytes = 256 << 10;  // The records of a full launch queue.
  BufferSizer sizer;
  Nanos time = kSecond;
  std::size_t size = sizer.next(time);
  CHECK(size == BufferSizer::kSmallest);
  for (std::size_t used = 0; used < kQueueBytes; used += size)
    size = sizer.next(time += kMillisecond);
  CHECK(size < 2 * BufferSizer::kLargestInBurst);
  for (int i = 0; i < 100; ++i) size = sizer.next(time += kMillisecond);
  CHECK(size == BufferSizer::kLargest);
  CHECK(sizer.next(time + kSecond) <= BufferSizer::kLargestInBurst);
}

TEST_CASE("buffers are kept ready in the sizes in demand, up to a limit") {
  using capture::BufferSizer;
  using capture::SpareBuffers;
  SpareBuffers spares;
  const auto take_all = [&](std::size_t size) {
    std::size_t count = 0;
    for (; std::uint8_t* bytes = spares.take(size); ++count) {
      CHECK(malloc_usable_size(bytes) >= size);
      std::free(bytes);
    }
    return count;
  };
  constexpr std::size_t kOddSize = 40'000;
  CHECK(take_all(kOddSize) == 0);
  for (int i = 0; i < 100; ++i) CHECK(take_all(BufferSizer::kLargest) == 0);
  spares.refill();
  CHECK(take_all(kOddSize) == 2);
  CHECK(take_all(2 * kOddSize) == 1);
  CHECK(take_all(BufferSizer::kLargest) == SpareBuffers::kMostOfASize);
  CHECK(take_all(BufferSizer::kSmallest) == 0);
}

}  // namespace gpudiag::test
