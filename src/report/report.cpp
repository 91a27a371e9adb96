#include "report/report.hpp"

namespace gpudiag {

std::string_view name_of(Severity severity) {
  if (severity == Severity::Error) return "error";
  return severity == Severity::Warning ? "warning" : "info";
}

std::string_view name_of(SourceKind kind) {
  if (kind == SourceKind::Live) return "live";
  return kind == SourceKind::Recorded ? "recorded" : "imported";
}

std::string_view name_of(Format format) {
  switch (format) {
    case Format::Gpudiag: return "gpudiag";
    case Format::Pytorch: return "pytorch";
    case Format::Nsys: return "nsys";
    case Format::Jax: return "jax";
  }
  return {};
}

}  // namespace gpudiag
