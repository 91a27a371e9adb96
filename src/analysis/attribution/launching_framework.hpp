#pragma once

#include "analysis/timeline/timeline.hpp"
#include "knowledge/frameworks.hpp"

namespace gpudiag {

/// The framework that launched the most of a device's work, and so the one to word advice for. A
/// program may load its data with another, or merely import it.
Framework launching_framework(const Timeline& timeline);

}  // namespace gpudiag
