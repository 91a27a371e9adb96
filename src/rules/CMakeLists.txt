gpudiag_library(rules PUBLIC gpudiag_report)
