gpudiag_library(report PUBLIC gpudiag_analysis)
