#pragma once

// What a card can do on paper. Each figure is nothing where the trace does not say enough.

#include <optional>

#include "trace/records.hpp"

namespace gpudiag {

/// Without tensor cores.
std::optional<double> peak_fp32_flops(const Device& device);

bool has_tensor_cores(const Device& device);
bool has_tf32(const Device& device);

/// In bytes a second and in one direction, of the PCIe link as the card reported it.
std::optional<double> reported_link_rate(const Device& device);

/// The same for the link that cards of its generation are built with.
std::optional<double> usual_link_rate(const Device& device);

}  // namespace gpudiag
