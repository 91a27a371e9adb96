#include "import/tables/vocabulary.hpp"

#include <array>
#include <utility>

#include "import/text.hpp"

namespace gpudiag::importing {
namespace {

// Matched in order against the name in lower case.
constexpr auto kOverheadWords = std::to_array<std::pair<std::string_view, OverheadKind>>({
    {"command buffer full", OverheadKind::QueueFull},
    {"function loading", OverheadKind::FunctionLoading},
    {"module loading", OverheadKind::ModuleLoading},
    {"compiler", OverheadKind::Jit},
    {"jit", OverheadKind::Jit},
    {"buffer", OverheadKind::Tracer},
    {"instrumentation", OverheadKind::Tracer},
    {"resource", OverheadKind::Tracer},
    {"profil", OverheadKind::Tracer},
    {"cupti", OverheadKind::Tracer},
});

// "A" is a CUDA array, which lives on the device.
constexpr auto kDirections = std::to_array<std::pair<std::string_view, CopyDirection>>({
    {"HtoD", CopyDirection::Upload},
    {"DtoH", CopyDirection::Download},
    {"DtoD", CopyDirection::OnDevice},
    {"PtoP", CopyDirection::Peer},
    {"HtoH", CopyDirection::OnHost},
    {"H2D", CopyDirection::Upload},
    {"D2H", CopyDirection::Download},
    {"D2D", CopyDirection::OnDevice},
    {"P2P", CopyDirection::Peer},
    {"H2H", CopyDirection::OnHost},
    {"HtoA", CopyDirection::Upload},
    {"AtoH", CopyDirection::Download},
    {"AtoA", CopyDirection::OnDevice},
    {"AtoD", CopyDirection::OnDevice},
    {"DtoA", CopyDirection::OnDevice},
    {"HostToDevice", CopyDirection::Upload},
    {"DeviceToHost", CopyDirection::Download},
    {"DeviceToDevice", CopyDirection::OnDevice},
});

}  // namespace

OverheadKind overhead_kind(std::string_view name, OverheadKind otherwise) {
  std::string words = lower_case(name);
  std::ranges::replace(words, '_', ' ');
  for (const auto& [word, kind] : kOverheadWords) {
    if (contains(words, word)) return kind;
  }
  return otherwise;
}

CopyDirection copy_direction(std::string_view name) {
  for (const auto& [word, direction] : kDirections) {
    if (contains(name, word)) return direction;
  }
  return CopyDirection::Unknown;
}

}  // namespace gpudiag::importing
