gpudiag_library(system PUBLIC gpudiag_trace)
