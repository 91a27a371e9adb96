#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "capture/cupti_buffer_size.hpp"

namespace gpudiag::capture {

/// Activity buffers whose pages the tracer's thread has touched. In a virtual machine a page fault
/// takes longer than a launch, and a launch that gets a fresh buffer pays one for each page.
class SpareBuffers {
 public:
  /// More than the fastest launch loop uses between two refills.
  static constexpr std::size_t kMostOfASize = 16;

  /// From any thread. Null if there is none to spare; otherwise the caller must free() it.
  std::uint8_t* take(std::size_t size) {
    Shelf& shelf = shelves_[std::bit_width(size - 1)];
    ++shelf.requests;
    for (auto& slot : shelf.slots) {
      if (std::uint8_t* bytes = slot.exchange(nullptr)) return bytes;
    }
    return nullptr;
  }

  /// From one thread. Stocks the sizes that were asked for, and the next ones, since sizes double.
  void refill() {
    std::size_t smaller_requests = 0;
    for (std::size_t bits = 0; bits < shelves_.size(); ++bits) {
      Shelf& shelf = shelves_[bits];
      const std::size_t requests = shelf.requests.exchange(0);
      const std::size_t wanted = std::min(2 * requests + smaller_requests, kMostOfASize);
      for (std::size_t i = 0; i < wanted; ++i) {
        if (shelf.slots[i] == nullptr) shelf.slots[i] = touched(std::size_t{1} << bits);
      }
      smaller_requests = requests;
    }
  }

 private:
  static constexpr std::size_t kSmallestPage = 4096;

  struct Shelf {
    std::array<std::atomic<std::uint8_t*>, kMostOfASize> slots{};
    std::atomic<std::size_t> requests = 0;
  };

  static std::uint8_t* touched(std::size_t size) {
    auto* bytes = static_cast<std::uint8_t*>(std::malloc(size));
    if (bytes == nullptr) return nullptr;
    volatile std::uint8_t* pages = bytes;
    for (std::size_t i = 0; i < size; i += kSmallestPage) pages[i] = 0;
    pages[size - 1] = 0;
    return bytes;
  }

  /// By the logarithm of their size.
  std::array<Shelf, std::bit_width(BufferSizer::kLargest - 1) + 1> shelves_{};
};

}  // namespace gpudiag::capture
