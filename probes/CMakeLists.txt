file(GLOB descriptions CONFIGURE_DEPENDS */scenario.cpp)
file(GLOB probe_sources CONFIGURE_DEPENDS */*.cu */*.cpp)
file(GLOB probe_headers CONFIGURE_DEPENDS */*.cuh */*.hpp)
list(REMOVE_ITEM probe_sources ${descriptions})

gpudiag_library(probes
  SOURCES catalog.cpp result.cpp sources.cpp ${descriptions}
  PRIVATE nlohmann_json::nlohmann_json)
gpudiag_embed(gpudiag_probes probe_source ${probe_sources} ${probe_headers})

if(NOT GPUDIAG_HAVE_CUDA OR NOT GPUDIAG_SCENARIOS)
  return()
endif()

# Machine code for the A100 and H100 families, and PTX that the driver compiles for any other card.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  if(CUDAToolkit_VERSION VERSION_LESS 13)
    set(oldest 60)
  else()
    set(oldest 75)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${oldest}-virtual;80-real;90-real" CACHE STRING "GPUs to build for")
endif()
enable_language(CUDA)
# CMake learned nvcc's flag for C++20 in version 3.25.2.
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

add_executable(gpudiag-probe ${probe_sources})
set_target_properties(gpudiag-probe PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${GPUDIAG_HELPER_DIR}"
  CUDA_RUNTIME_LIBRARY Static
  CUDA_STANDARD 20
  CUDA_EXTENSIONS OFF)
target_link_libraries(gpudiag-probe PRIVATE gpudiag_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
gpudiag_compile_options(gpudiag-probe NO_SANITIZERS)
set_source_files_properties(harness/shared_library.cpp PROPERTIES
  COMPILE_DEFINITIONS "GPUDIAG_TOOLKIT_LIBRARY_DIR=\"${CUDAToolkit_LIBRARY_DIR}\"")

if(GPUDIAG_SANITIZE)
  # The library is sanitized and the probe must not be, so it compiles the catalog for itself.
  target_sources(gpudiag-probe PRIVATE catalog.cpp result.cpp ${descriptions})
  target_link_libraries(gpudiag-probe PRIVATE gpudiag_probes_headers nlohmann_json::nlohmann_json)
else()
  target_link_libraries(gpudiag-probe PRIVATE gpudiag_probes)
endif()

# The host code is part of what is measured, so every build type optimises it. Findings point at
# its lines, by paths that source_file() knows; a tail call would hide the caller's line.
set(host_flags -O2 -g1 -fno-optimize-sibling-calls
  "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/="
  "-ffile-prefix-map=${PROJECT_BINARY_DIR}=."
  "-ffile-prefix-map=${CMAKE_CURRENT_BINARY_DIR}=."
  "-ffile-prefix-map=${PROJECT_BINARY_DIR}/include/probes/=")
set(cuda_flags ${host_flags} -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-restrict)
list(TRANSFORM cuda_flags PREPEND -Xcompiler=)
list(APPEND cuda_flags -Wno-deprecated-gpu-targets)
if(GPUDIAG_WERROR)
  list(APPEND cuda_flags -Werror=all-warnings -Xcompiler=-Werror)
endif()
target_compile_options(gpudiag-probe PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:${host_flags}>"
  "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
# With its base_dir setting, ccache would rewrite the paths that those maps are for.
foreach(language CXX CUDA)
  if(CMAKE_${language}_COMPILER_LAUNCHER)
    set_property(TARGET gpudiag-probe PROPERTY ${language}_COMPILER_LAUNCHER
      env CCACHE_BASEDIR= ${CMAKE_${language}_COMPILER_LAUNCHER})
  endif()
endforeach()
