// Prints what one read of steady_clock costs: clock_reads DEPTH [cuda]

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr int kReads = 1'000'000;
constexpr int kRounds = 5;

using Clock = std::chrono::steady_clock;

[[gnu::noinline]] double nanoseconds_per_read(int depth) {
  if (depth > 0) {
    const volatile double result = nanoseconds_per_read(depth - 1);  // No tail call.
    return result;
  }
  const Clock::time_point start = Clock::now();
  Clock::time_point last;
  for (int i = 0; i < kReads; ++i) last = Clock::now();
  return std::chrono::duration<double, std::nano>(last - start).count() / kReads;
}

bool start_cuda() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr) return false;
  const auto init = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto retain =
      reinterpret_cast<int (*)(void**, int)>(dlsym(driver, "cuDevicePrimaryCtxRetain"));
  void* context = nullptr;
  return init(0) == 0 && retain(&context, 0) == 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || (argc > 2 && !start_cuda())) return 1;
  std::vector<double> rounds(kRounds);
  for (double& round : rounds) round = nanoseconds_per_read(std::stoi(argv[1]));
  std::ranges::sort(rounds);
  std::printf("%.1f ns per read\n", rounds[kRounds / 2]);
}
