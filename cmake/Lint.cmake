# scripts/lint adds this to a build folder that is never built, so that its compile_commands.json
# has a command that clang-tidy can run for every C++ and CUDA file.
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)

function(gpudiag_list_targets folder result)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  get_directory_property(subfolders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    gpudiag_list_targets("${subfolder}" more)
    list(APPEND targets ${more})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

# One more target takes the files that g++ does not compile: fuzzers, scenarios, sample programs.
function(gpudiag_add_remaining_files)
  if(GPUDIAG_HAVE_CUDA)
    file(GLOB_RECURSE files probes/*.cpp probes/*.cu tests/*.cpp tests/*.cu
      benchmarks/*.cpp benchmarks/*.cu)
    set_target_properties(gpudiag-probe PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  else()
    message(NOTICE "There is no CUDA Toolkit, so clang-tidy skips the files that need one.")
    file(GLOB files tests/fuzz/*.cpp)
  endif()

  gpudiag_list_targets("${PROJECT_SOURCE_DIR}" targets)
  list(REMOVE_ITEM targets gpudiag-probe)
  foreach(target IN LISTS targets)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}" NORMALIZE)
      list(REMOVE_ITEM files "${source}")
    endforeach()
  endforeach()

  add_library(remaining_files OBJECT ${files})
  list(FILTER targets INCLUDE REGEX "^gpudiag_.*_headers$")
  target_link_libraries(remaining_files PRIVATE
    ${targets} gpudiag_test_main gpudiag::isal gpudiag::sqlite gpudiag::zstd)
  target_compile_definitions(remaining_files PRIVATE GPUDIAG_FORGET_TOOLKIT GPUDIAG_FUZZ_RULES)

  # A .cu file is checked as the host sees it.
  list(FILTER files INCLUDE REGEX "\\.cu$")
  file(REAL_PATH "${CUDAToolkit_BIN_DIR}/.." toolkit)
  set_source_files_properties(${files} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS
    "-xcuda;--cuda-host-only;--cuda-path=${toolkit};-isystem${toolkit}/include/cccl")
endfunction()
cmake_language(DEFER CALL gpudiag_add_remaining_files)
