function(gpudiag_install_test name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py")
  set_property(TEST ${name} PROPERTY ENVIRONMENT
    "BUILD_FOLDER=${PROJECT_BINARY_DIR}" "CMAKE=${CMAKE_COMMAND}" "CPACK=${CMAKE_CPACK_COMMAND}" ${ARGN})
endfunction()

# These test how the build is packed and run no code that the other suites leave out.
if(GPUDIAG_SANITIZE)
  return()
endif()

gpudiag_install_test(manual)
gpudiag_install_test(packages)
gpudiag_install_test(release "CC=${CMAKE_C_COMPILER}")
gpudiag_install_test(wheel)

if(GPUDIAG_HAVE_CUDA)
  add_executable(failure_tests failure_test.cpp)
  target_link_libraries(failure_tests PRIVATE
    gpudiag_test_main gpudiag_probes_headers gpudiag_cuda_headers)
  target_compile_options(failure_tests PRIVATE -O0)
  gpudiag_compile_options(failure_tests)
  add_test(NAME scenario_failures COMMAND failure_tests)

  add_executable(find_library find_library.cpp "${PROJECT_SOURCE_DIR}/probes/harness/shared_library.cpp")
  target_link_libraries(find_library PRIVATE
    gpudiag_probes_headers gpudiag_cuda_headers ${CMAKE_DL_LIBS})
  target_compile_definitions(find_library PRIVATE GPUDIAG_FORGET_TOOLKIT)
  target_compile_options(find_library PRIVATE -O0)
  gpudiag_compile_options(find_library)
  gpudiag_install_test(library_search
    "CUDA_MAJOR=${CUDAToolkit_VERSION_MAJOR}"
    "FIND_LIBRARY=$<TARGET_FILE:find_library>"
    "FAKE_CUPTI=$<TARGET_FILE:fake_cupti>"
    "FAKE_DRIVER=$<TARGET_FILE:fake_driver>"
    "FAKE_NVML=$<TARGET_FILE:fake_nvml>"
    "FAKE_TARGET=$<TARGET_FILE:fake_target>")
endif()
