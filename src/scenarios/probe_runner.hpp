#pragma once

#include <optional>
#include <string>

#include "scenarios/scenario_run.hpp"

namespace gpudiag {

/// How to run a variant live.
struct ProbeOptions {
  std::optional<int> iterations;
  std::optional<int> device;
  bool counters = false;
  Nanos timeout = 120 * kSecond;  ///< For each process.
};

/// What a variant gave, live or from the recordings, before any rule has seen it.
struct Measurement {
  Outcome outcome = Outcome::Done;
  std::string message;
  std::optional<probes::ProbeResult> result;
  std::optional<Recording> recording;
};

/// Runs the variant in fresh processes: untraced for its true time, traced, and for --counters.
/// Throws InputError if the probe refuses, NoGpuError, and Interrupted.
Measurement measure_variant(const probes::Scenario& scenario, const probes::Variant& variant,
                            const ParameterValues& parameters, const ProbeOptions& options);

/// Marks the measurement as Wrong if `result` does not match the CPU reference.
void check_result(Measurement& measurement, const probes::ProbeResult& result);

/// Puts the measurement's recording, if it has one, before every rule but the `ignored` ones.
VariantRun diagnosed(const probes::Variant& variant, Measurement measurement, SourceKind kind,
                     std::span<const std::string> ignored);

std::string probe_path();

}  // namespace gpudiag
