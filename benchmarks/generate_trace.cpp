// Usage: generate_trace EVENTS FILE [KERNELS_PER_STEP]. Writes a loop in gpudiag's own format, half
// launches and half kernels, and prints the number of kernels. Steps of several end synchronized.

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <random>

#include "trace/trace_file.hpp"

namespace gpudiag {
namespace {

constexpr std::uint32_t kDistinctKernels = 60;
constexpr ThreadId kThread = 1242;

Trace training_loop(std::uint64_t kernels, std::uint64_t kernels_per_step) {
  Trace trace;
  trace.pid = kThread;
  const StringId launch = trace.strings.intern("cudaLaunchKernel");
  const StringId sync = trace.strings.intern("cudaDeviceSynchronize");
  const StringId file = trace.strings.intern("train.py");
  std::vector<StringId> names;
  for (std::uint32_t kind = 0; kind < kDistinctKernels; ++kind) {
    names.push_back(trace.strings.intern(fmt::format("void layer<{}>(float*)", kind)));
    trace.frames.push_back({.file = file, .line = kind + 1, .user_code = true});
  }

  // Every time varies by up to 2 us, as measured ones do; regular times would pack too well.
  std::mt19937 random(1);
  std::uniform_int_distribution<Nanos> jitter(0, 2 * kMicrosecond);
  Nanos host = kSecond;
  Nanos gpu = 0;
  for (std::uint64_t number = 1; number <= kernels; ++number) {
    const std::uint32_t kind = number % kernels_per_step % kDistinctKernels;
    const Nanos start = host + 8 * kMicrosecond + jitter(random);
    host = start + 4 * kMicrosecond + jitter(random);
    trace.calls.push_back({start, host, number, kThread, launch, kind + 1});
    const Nanos begin = std::max(gpu, host) + jitter(random);
    gpu = begin + (kind / 3 + 2) * kMicrosecond + jitter(random);
    trace.ops.push_back({.start = begin,
                         .end = gpu,
                         .correlation = number,
                         .blocks = 132 * (kind + 1),
                         .stream = 7,
                         .name = names[kind],
                         .threads_per_block = 256});
    if (kernels_per_step > 1 && number % kernels_per_step == 0) {
      trace.calls.push_back({host, gpu + kMicrosecond, 0, kThread, sync});
      host = gpu + kMicrosecond;
    }
  }
  return trace;
}

}  // namespace
}  // namespace gpudiag

int main(int argc, char** argv) {
  const std::uint64_t kernels =
      argc == 3 || argc == 4 ? std::strtoull(argv[1], nullptr, 10) / 2 : 0;
  const std::uint64_t kernels_per_step = argc == 4 ? std::strtoull(argv[3], nullptr, 10) : 500;
  if (kernels == 0 || kernels_per_step == 0) {
    fmt::print(stderr, "usage: generate_trace EVENTS FILE [KERNELS_PER_STEP]\n");
    return 2;
  }
  gpudiag::Recording recording;
  recording.traces.push_back(gpudiag::training_loop(kernels, kernels_per_step));
  std::ofstream file(argv[2], std::ios::binary);
  if (!(file << gpudiag::write_trace_file(recording) << std::flush)) {
    fmt::print(stderr, "cannot write {}\n", argv[2]);
    return 2;
  }
  fmt::print("{}\n", kernels);
  return 0;
}
