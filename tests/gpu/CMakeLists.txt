find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  return()
endif()

# The sanitizers are slow, and the faulty programs take the rules furthest.
if(GPUDIAG_SANITIZE)
  set(selection --only "^(?!healthy_)[^.]*$")
endif()
# Real traces of the programs in this folder, so that their diagnoses are checked without a GPU.
add_test(NAME recorded_programs COMMAND Python3::Interpreter -B
  "${CMAKE_CURRENT_SOURCE_DIR}/programs_test.py" $<TARGET_FILE:gpudiag>
  --recorded "${PROJECT_SOURCE_DIR}/tests/fixtures/programs" ${selection})
add_test(NAME recorded_lines COMMAND Python3::Interpreter -B
  "${CMAKE_CURRENT_SOURCE_DIR}/lines_test.py" $<TARGET_FILE:gpudiag>
  --recorded "${PROJECT_SOURCE_DIR}/tests/fixtures/programs")
# Under the sanitizers these would add minutes.
if(NOT GPUDIAG_SANITIZE)
  set(labelled Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/labelled_test.py"
    $<TARGET_FILE:gpudiag>)
  set(fixtures "${PROJECT_SOURCE_DIR}/tests/fixtures")
  add_test(NAME recorded_exam COMMAND ${labelled}
    --labels "${fixtures}/exam/expected.json" --recorded "${fixtures}/exam")
  add_test(NAME recorded_reports COMMAND ${labelled} --recorded "${fixtures}/public-reports")
endif()

file(GLOB scripts CONFIGURE_DEPENDS *_test.py)
foreach(script IN LISTS scripts)
  get_filename_component(name "${script}" NAME_WE)
  string(REPLACE "_test" "" name "gpu_${name}")
  add_test(NAME ${name} COMMAND Python3::Interpreter -B "${script}" $<TARGET_FILE:gpudiag>)
  set_tests_properties(${name} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON)
endforeach()
