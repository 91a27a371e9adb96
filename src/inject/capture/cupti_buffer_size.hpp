#pragma once

#include <algorithm>
#include <cstddef>

#include "trace/records.hpp"

namespace gpudiag::capture {

/// Sizes one thread's activity buffers. Each new buffer costs the launch that asks for it, which
/// calls for large ones. But CUPTI keeps a buffer while any record in it is unfinished, which on a
/// GPU that never idles means until it is full, and a crash loses what CUPTI still has.
class BufferSizer {
 public:
  static constexpr std::size_t kSmallest = 2 << 10;
  static constexpr std::size_t kLargestInBurst = 32 << 10;
  static constexpr std::size_t kLargest = 256 << 10;

  std::size_t next(Nanos time) {
    const Nanos filled_in = time - last_request_;
    last_request_ = time;
    sustained_ += size_;
    if (filled_in > kFillsTooSlowly) {
      size_ /= 4;
      sustained_ = 0;
    } else if (filled_in < kFillsTooFast) {
      size_ *= 2;
    }
    const std::size_t limit =
        std::clamp(sustained_ / kSustainedOverSize, kLargestInBurst, kLargest);
    return size_ = std::clamp(size_, kSmallest, limit);
  }

 private:
  static constexpr Nanos kFillsTooFast = 20 * kMillisecond;
  static constexpr Nanos kFillsTooSlowly = 200 * kMillisecond;

  // A thousand launches can be queued in a burst however slow the GPU is. Only a rate that lasts
  // for several times as many shows that the GPU keeps up with it.
  static constexpr std::size_t kSustainedOverSize = 8;

  std::size_t size_ = 0;
  std::size_t sustained_ = 0;
  Nanos last_request_ = 0;
};

}  // namespace gpudiag::capture
