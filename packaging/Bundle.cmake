# Installs the component `licences` or `libraries`, after `program`. See cmake/Install.cmake.
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE root)
foreach(folder bin prefix)
  cmake_path(ABSOLUTE_PATH ${folder} BASE_DIRECTORY "${root}")
  string(PREPEND ${folder} "$ENV{DESTDIR}")
endforeach()
set(bundle "${python}" -B "${CMAKE_CURRENT_LIST_DIR}/bundle.py" ${component} "${prefix}")

if(component STREQUAL "licences")
  execute_process(COMMAND ${bundle} ${headers} COMMAND_ERROR_IS_FATAL ANY)
  return()
endif()
execute_process(COMMAND ${bundle} ${executables} COMMAND_ERROR_IS_FATAL ANY)

# A toolchain such as conda's adds its own folders, which mean nothing on another machine.
file(RPATH_SET FILE "${bin}/gpudiag" NEW_RPATH "${library_path}")
if(EXISTS "${prefix}/lib/gpudiag/gpudiag-probe")
  file(RPATH_SET FILE "${prefix}/lib/gpudiag/gpudiag-probe" NEW_RPATH "$ORIGIN/bundled")
endif()
file(GLOB injected "${prefix}/lib/gpudiag/*.so")
foreach(library IN LISTS injected)
  file(RPATH_REMOVE FILE "${library}")
endforeach()
