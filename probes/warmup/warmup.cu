#include <array>
#include <chrono>
#include <cmath>
#include <map>
#include <numbers>
#include <optional>

#include "probes/harness/blas.hpp"
#include "probes/harness/fft.hpp"
#include "probes/harness/grid.cuh"
#include "probes/harness/probe.hpp"

namespace gpudiag::probes::warmup {
namespace {

constexpr Seed kMixSeed = 1;
constexpr Seed kSignalSeed = 2;
constexpr double kTolerance = 1e-4;

/// Two spellings of the same arithmetic, for the order effect.
enum class Version { A, B };

template <Version Spelling>
__global__ void square_magnitudes(const float2* spectra, float* power, std::size_t size) {
  const std::size_t i = thread_index();
  if (i >= size) return;
  const float2 z = spectra[i];
  power[i] = Spelling == Version::A ? z.x * z.x + z.y * z.y : fmaf(z.y, z.y, z.x * z.x);
}

/// Mixes signals with cuBLAS and takes their power spectra with cuFFT.
class Analyser {
 public:
  explicit Analyser(Probe& probe)
      : channels_(open(probe)),
        longest_(probe.parameter<int>("length")),
        mix_(random_array(channels_ * channels_, kMixSeed)),
        signals_(random_array(channels_ * longest_, kSignalSeed)),
        mixed_(poisoned_array(signals_.size())),
        spectra_(poisoned_array<float2>(channels_ * bins(longest_))),
        power_(poisoned_array(spectra_.size())) {}

  std::array<int, 4> lengths() const {
    return {longest_ / 8, longest_ / 4, longest_ / 2, longest_};
  }

  FftPlan new_plan(int length) const {
    return FftPlan(FftPlan::Input::Real, {length}, static_cast<int>(channels_));
  }

  /// Plans a length when it is first used, as frameworks do.
  const FftPlan& kept_plan(int length) {
    const int batch = static_cast<int>(channels_);
    return plans_.try_emplace(length, FftPlan::Input::Real, std::vector{length}, batch)
        .first->second;
  }

  void launch(int length, const FftPlan& plan, Version version = Version::A) const {
    const int rows = static_cast<int>(channels_);
    blas_.multiply({mix_.data(), CUDA_R_32F, rows, rows},
                   {signals_.data(), CUDA_R_32F, rows, length},
                   {mixed_.data(), CUDA_R_32F, rows, length});
    plan.forward(mixed_.data(), spectra_.data());
    const std::size_t size = channels_ * bins(length);
    const auto kernel =
        version == Version::A ? square_magnitudes<Version::A> : square_magnitudes<Version::B>;
    kernel<<<blocks_for(size), kBlockSize>>>(spectra_.data(), power_.data(), size);
  }

  void launch() { launch(longest_, kept_plan(longest_)); }

  /// Checks some frequencies of the last channel, after a launch at the longest length.
  void verify(Probe& probe) const {
    const std::size_t channel = channels_ - 1;
    const std::size_t length = longest_;
    std::vector<double> mixed(length);
    for (std::size_t source = 0; source < channels_; ++source) {
      const double weight = random_value(kMixSeed, channel * channels_ + source);
      for (std::size_t n = 0; n < length; ++n)
        mixed[n] += weight * random_value(kSignalSeed, source * length + n);
    }
    const std::vector<std::size_t> frequencies = sample_indices(bins(longest_), 48);
    std::vector<double> expected;
    for (const std::size_t frequency : frequencies) {
      double real = 0;
      double imaginary = 0;
      for (std::size_t n = 0; n < length; ++n) {
        const double angle =
            2 * std::numbers::pi * static_cast<double>(frequency * n % length) / longest_;
        real += mixed[n] * std::cos(angle);
        imaginary -= mixed[n] * std::sin(angle);
      }
      expected.push_back(real * real + imaginary * imaginary);
    }
    probe.verify(gather(power_.data() + channel * bins(longest_), frequencies), expected,
                 kTolerance);
    probe.verify_finite(power_);
  }

 private:
  static std::size_t bins(int length) { return length / 2 + 1; }

  static std::size_t open(Probe& probe) {
    const std::size_t channels = probe.parameter("channels");
    // Signals, mixed signals, spectra and power come to 3.5 arrays; the plans take about 2 more.
    probe.open_device(float_bytes(channels, channels) +
                      float_bytes(5.5, channels, probe.parameter("length")));
    return channels;
  }

  std::size_t channels_;
  int longest_;
  DeviceArray<float> mix_;
  DeviceArray<float> signals_;
  DeviceArray<float> mixed_;
  DeviceArray<float2> spectra_;
  DeviceArray<float> power_;
  Blas blas_;
  std::map<int, FftPlan> plans_;
};

void cold_timer(Probe& probe) {
  std::optional<Analyser> analyser;
  const auto start = std::chrono::steady_clock::now();
  while (probe.next_iteration()) {
    if (!analyser) analyser.emplace(probe);  // Set up on first use, as frameworks do.
    analyser->launch();
  }
  check(cudaDeviceSynchronize());
  const auto stop = std::chrono::steady_clock::now();
  probe.report_timer({(stop - start) / probe.iterations()});
  analyser->verify(probe);
}

void order_effect(Probe& probe) {
  Analyser analyser(probe);
  const auto measure = [&](Version version, int length, const char* id, const char* label) {
    const auto start = std::chrono::steady_clock::now();
    analyser.launch(length, analyser.kept_plan(length), version);
    check(cudaDeviceSynchronize());
    const auto stop = std::chrono::steady_clock::now();
    probe.report(Metric{id, label, Laps::value_type(stop - start).count(), "ns"});
  };
  const int length = analyser.lengths().back();
  measure(Version::A, length, "a-first", "A, timed first");
  measure(Version::B, length, "b-second", "B, timed second");
  // A new length is cold again.
  measure(Version::B, length / 2, "b-first", "B, timed first at half the length");
  measure(Version::A, length / 2, "a-second", "A, timed second at half the length");
  while (probe.next_iteration()) analyser.launch();
  analyser.verify(probe);
}

void plan_per_size(Probe& probe) {
  const Analyser analyser(probe);
  while (probe.next_iteration()) {
    for (const int length : analyser.lengths()) {
      const FftPlan plan = analyser.new_plan(length);
      analyser.launch(length, plan);
    }
  }
  analyser.verify(probe);
}

void warm_timer(Probe& probe) {
  Analyser analyser(probe);
  {
    const Range warm_up("iteration");
    analyser.launch();
  }
  check(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  while (probe.next_iteration()) analyser.launch();
  check(cudaDeviceSynchronize());
  const auto stop = std::chrono::steady_clock::now();
  probe.report_timer({(stop - start) / probe.iterations()});
  analyser.verify(probe);
}

void kept_plans(Probe& probe) {
  Analyser analyser(probe);
  while (probe.next_iteration()) {
    for (const int length : analyser.lengths()) {
      const FftPlan& plan = analyser.kept_plan(length);
      analyser.launch(length, plan);
    }
  }
  analyser.verify(probe);
}

}  // namespace

std::vector<EntryPoint> entry_points() {
  return {GPUDIAG_VARIANT(cold_timer), GPUDIAG_VARIANT(order_effect),
          GPUDIAG_VARIANT(plan_per_size), GPUDIAG_VARIANT(warm_timer), GPUDIAG_VARIANT(kept_plans)};
}

}  // namespace gpudiag::probes::warmup
