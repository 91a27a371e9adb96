# What shortens a build: ccache where it is installed, precompiled headers, and less optimising.
find_program(GPUDIAG_CCACHE ccache)
foreach(language C CXX CUDA)
  if(GPUDIAG_CCACHE AND NOT DEFINED CMAKE_${language}_COMPILER_LAUNCHER
     AND NOT DEFINED ENV{CMAKE_${language}_COMPILER_LAUNCHER})
    # The first setting saves a run of the preprocessor for each new file. Without the second,
    # ccache passes over every file that uses a precompiled header.
    set(CMAKE_${language}_COMPILER_LAUNCHER env CCACHE_DEPEND=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_ctime,include_file_mtime
      "${GPUDIAG_CCACHE}")
  endif()
endforeach()

# Precompiles the common library headers for TARGET, and any others that follow. None is the
# project's own, so that an edit never rebuilds more than it must. scripts/lint parses each file
# without them, and so finds a missing #include.
function(gpudiag_precompile_headers target)
  # Precompiling takes as long as it then saves on four files.
  get_target_property(sources ${target} SOURCES)
  list(LENGTH sources count)
  # Clang's precompiled headers hold time stamps, which ccache's copies would not match.
  if(count LESS 5 OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    return()
  endif()
  target_include_directories(${target} SYSTEM PRIVATE
    $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
  foreach(header algorithm array cmath filesystem fstream functional map memory numeric optional
      ranges set span string unordered_map vector fmt/format.h fmt/ranges.h ${ARGN})
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endfunction()

# For targets that take little of a run's time, which goes to reading traces and building timelines.
function(gpudiag_optimize_lightly)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()
