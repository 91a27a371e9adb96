// A libnvidia-ml.so.1 that lists the fake driver's cards in the other order, as NVML may.

#include <array>
#include <cstdint>
#include <cstdio>

#include "driver.hpp"

namespace {

struct Card {
  const char* uuid;
  unsigned sm_clock_mhz;
  unsigned power_limit_mw;
};

constexpr std::array kCards{Card{"GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1", 345, 300'000},
                            Card{"GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0", 1500, 700'000}};

template <class Value>
int answer(Value* out, Value value) {
  *out = value;
  return 0;
}

}  // namespace

extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return answer<unsigned>(count, kCards.size()); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Card** card) {
  return answer(card, &kCards.at(index));
}
int nvmlDeviceGetUUID(const Card* card, char* uuid, unsigned size) {
  return std::snprintf(uuid, size, "%s", card->uuid) > 0 ? 0 : 1;
}
int nvmlDeviceGetClockInfo(const Card* card, int /*clock*/, unsigned* mhz) {
  return answer(mhz, card->sm_clock_mhz);
}
// The name in drivers before 535.
int nvmlDeviceGetCurrentClocksThrottleReasons(const Card* /*card*/, std::uint64_t* reasons) {
  return answer<std::uint64_t>(reasons, 0x4);
}
int nvmlDeviceGetCudaComputeCapability(const Card* /*card*/, int* major, int* minor) {
  return answer(major, fake_setting("FAKE_CARD_MAJOR", 9)) + answer(minor, 0);
}

// A link that is narrow whenever the card is idle, as it is at first.
int nvmlDeviceGetCurrPcieLinkWidth(const Card* card, unsigned* lanes) {
  static std::array<unsigned, kCards.size()> readings{};
  return answer(lanes, ++readings.at(card - kCards.data()) % 2 == 0 ? 16U : 1U);
}

int nvmlDeviceGetEnforcedPowerLimit(const Card* card, unsigned* limit) {
  return answer(limit, card->power_limit_mw);
}
}
