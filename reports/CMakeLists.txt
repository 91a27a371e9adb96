gpudiag_library(reports
  PUBLIC gpudiag_trace gpudiag_report gpudiag_scenarios gpudiag_compare
  PRIVATE nlohmann_json::nlohmann_json)
set_property(SOURCE renderer.cpp APPEND PROPERTY
  COMPILE_DEFINITIONS GPUDIAG_VERSION="${PROJECT_VERSION}")

file(GLOB html_assets CONFIGURE_DEPENDS html/assets/*)
gpudiag_embed(gpudiag_reports html_asset ${html_assets})
