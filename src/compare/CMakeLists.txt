gpudiag_library(compare PUBLIC gpudiag_report PRIVATE nlohmann_json::nlohmann_json)
