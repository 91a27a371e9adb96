gpudiag_library(source PUBLIC gpudiag_trace PRIVATE gpudiag_system gpudiag::libdw)
file(GLOB scripts CONFIGURE_DEPENDS timers/python/*.py)
gpudiag_embed(gpudiag_source timer_script ${scripts})
