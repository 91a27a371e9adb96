#pragma once

// Read-only questions to NVML, which is loaded at run time if the machine has it.

#include <optional>
#include <string>
#include <vector>

#include "trace/trace.hpp"

namespace gpudiag {

/// The number of cards, or nothing if NVML is missing or does not start.
std::optional<unsigned> nvml_card_count();

/// The lowest compute capability among the cards, as in 70, if NVML gives any.
std::optional<int> nvml_oldest_capability();

/// Samples every card's clock, power and temperature, in bounded memory.
class ClockSampler {
 public:
  ClockSampler();

  /// Takes a sample if one is due.
  void tick();

  /// Gives each of the trace's devices the samples, link and power limit of the card with its UUID.
  void add_to(Trace& trace) const;

 private:
  struct Card {
    void* handle = nullptr;
    std::string uuid;
    std::vector<DeviceSample> samples;
    std::uint32_t widest_link = 0;  ///< In lanes. A link can narrow while the card is idle.
  };

  std::vector<Card> cards_;
  Nanos period_;
  Nanos last_sample_ = 0;
  Nanos last_link_sample_ = 0;
};

}  // namespace gpudiag
