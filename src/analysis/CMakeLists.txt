gpudiag_library(analysis PUBLIC gpudiag_trace gpudiag_knowledge)
# Sums over a hostile trace's times may wrap, which must give nonsense and not undefined behaviour.
target_compile_options(gpudiag_analysis PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-fwrapv>)
