gpudiag_headers(tests)
add_library(gpudiag_test_main STATIC support/main.cpp)
target_link_libraries(gpudiag_test_main PUBLIC doctest::doctest gpudiag_system gpudiag_tests_headers)
target_compile_definitions(gpudiag_test_main PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  GPUDIAG_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  GPUDIAG_BINARY_DIR="${PROJECT_BINARY_DIR}")
gpudiag_compile_options(gpudiag_test_main)

# The doctest executable NAME_tests, from the .cpp files directly in the calling folder.
function(gpudiag_test_suite name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE gpudiag_test_main ${ARGN})
  # Optimising test bodies costs far more compile time than it saves run time.
  target_compile_options(${name}_tests PRIVATE -O0)
  gpudiag_compile_options(${name}_tests)
  gpudiag_precompile_headers(${name}_tests doctest/doctest.h)
  add_test(NAME ${name} COMMAND ${name}_tests)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder "${suite}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
