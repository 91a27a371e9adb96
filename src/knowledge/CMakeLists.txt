gpudiag_library(knowledge PUBLIC gpudiag_trace)
