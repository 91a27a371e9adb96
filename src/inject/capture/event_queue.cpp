#include "capture/event_queue.hpp"

#include <new>

#include "capture/recorder.hpp"

namespace gpudiag::capture {
namespace {

constexpr std::size_t kGrowth = 8;
// About a second of the fastest launch loop; the flusher comes far more often.
constexpr std::size_t kLargestCapacity = std::size_t{1} << 18;
// Nothing empties the rings until CUDA starts, which most processes never do.
constexpr std::size_t kMostBytesBeforeCuda = 16 << 20;

constinit std::atomic<std::size_t> bytes_before_cuda = 0;

}  // namespace

bool EventQueue::grow() {
  const std::size_t capacity = kGrowth * writing_->capacity;
  const std::size_t bytes = sizeof(Ring) + capacity * sizeof(HostEvent);
  if (capacity > kLargestCapacity) return false;
  if (!recorder.cuda_started) {
    if (bytes_before_cuda + bytes > kMostBytesBeforeCuda) return false;
    bytes_before_cuda += bytes;
  }
  auto* memory = static_cast<Ring*>(reserve_pages(bytes));
  if (memory == nullptr) return false;
  Ring* larger = new (memory) Ring{reinterpret_cast<HostEvent*>(memory + 1), capacity};
  writing_->next.store(larger, std::memory_order_release);
  writing_ = larger;
  return true;
}

bool EventQueue::push(const HostEvent& event) {
  const auto is_full = [](const Ring& ring) {
    return ring.written.load(std::memory_order_relaxed) -
               ring.read.load(std::memory_order_acquire) ==
           ring.capacity;
  };
  if (is_full(*writing_) && !grow()) return false;
  const std::uint64_t written = writing_->written.load(std::memory_order_relaxed);
  new (&writing_->events[written & (writing_->capacity - 1)]) HostEvent(event);
  writing_->written.store(written + 1, std::memory_order_release);
  return true;
}

void EventQueue::drain(std::vector<HostEvent>& out) {
  while (true) {
    // Read first, so that a ring which has a successor is seen with its last event.
    Ring* next = reading_->next.load(std::memory_order_acquire);
    const std::uint64_t written = reading_->written.load(std::memory_order_acquire);
    for (std::uint64_t i = reading_->read; i < written; ++i) {
      out.push_back(reading_->events[i & (reading_->capacity - 1)]);
    }
    reading_->read.store(written, std::memory_order_release);
    if (next == nullptr) return;
    reading_ = next;
  }
}

void EventQueue::clear() {
  reading_ = writing_;
  reading_->read = reading_->written.load();
}

}  // namespace gpudiag::capture
