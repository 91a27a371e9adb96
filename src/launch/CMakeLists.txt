gpudiag_library(launch PUBLIC gpudiag_trace gpudiag_system PRIVATE gpudiag::libdw Threads::Threads ${CMAKE_DL_LIBS})
file(GLOB scripts CONFIGURE_DEPENDS timers/python/*.py)
gpudiag_embed(gpudiag_launch launch_script ${scripts})
