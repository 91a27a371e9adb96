# The layout is fixed (lib, never lib64), because the executable finds its helpers relative to itself.
if(SKBUILD)
  # pip unpacks these two folders of a wheel into the environment's own bin, lib and share.
  set(bin "${SKBUILD_SCRIPTS_DIR}")
  set(prefix "${SKBUILD_DATA_DIR}")
else()
  set(bin bin)
  set(prefix .)
endif()
set(library_path "$ORIGIN/../lib/gpudiag/bundled")
if(SKBUILD)
  # Where the same folder is until the wheel is installed, which is when auditwheel looks for it.
  string(APPEND library_path ":$ORIGIN/../data/lib/gpudiag/bundled")
endif()
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)

set(executables gpudiag)
install(TARGETS gpudiag DESTINATION "${bin}")
set_target_properties(gpudiag PROPERTIES
  INSTALL_RPATH "${library_path}" INSTALL_RPATH_USE_LINK_PATH ON)
if(GPUDIAG_HAVE_CUDA)
  install(TARGETS gpudiag_capture gpudiag_counters DESTINATION "${prefix}/lib/gpudiag")
  install(FILES "${PROJECT_SOURCE_DIR}/packaging/NVIDIA.txt"
    DESTINATION "${prefix}/share/doc/gpudiag/licences")
endif()
if(TARGET gpudiag-probe)
  list(APPEND executables gpudiag-probe)
  install(TARGETS gpudiag-probe DESTINATION "${prefix}/lib/gpudiag")
  set_target_properties(gpudiag-probe PROPERTIES INSTALL_RPATH "$ORIGIN/bundled")
endif()
set(executable_files "")
foreach(target IN LISTS executables)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  # RPATH, unlike RUNPATH, also serves the libraries that the bundled ones need.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  list(APPEND executable_files "$<TARGET_FILE:${target}>")
endforeach()

foreach(folder recordings schemas)
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/${folder}/" DESTINATION "${prefix}/share/gpudiag/${folder}"
    FILES_MATCHING PATTERN "*.gpudiag" PATTERN "*.json")
endforeach()
install(FILES LICENSE DESTINATION "${prefix}/share/doc/gpudiag" RENAME copyright)
install(FILES third_party/README.md DESTINATION "${prefix}/share/doc/gpudiag" RENAME dependencies.md)
get_property(downloads GLOBAL PROPERTY GPUDIAG_DOWNLOADS)
foreach(name IN LISTS downloads)
  get_property(licence GLOBAL PROPERTY GPUDIAG_${name}_LICENCE)
  install(FILES "${licence}" DESTINATION "${prefix}/share/doc/gpudiag/licences/${name}")
endforeach()

# The man page and the completions are made from the executable's own --help.
set(manual "${PROJECT_BINARY_DIR}/manual")
file(GLOB generator CONFIGURE_DEPENDS packaging/manual/*.py)
add_custom_command(
  OUTPUT "${manual}/man/man1/gpudiag.1"
  COMMAND Python3::Interpreter -B "${PROJECT_SOURCE_DIR}/packaging/manual/generate.py"
          "$<TARGET_FILE:gpudiag>" "${manual}"
  DEPENDS gpudiag ${generator}
  COMMENT "Writing the man page and the shell completions"
  VERBATIM)
add_custom_target(gpudiag_manual ALL DEPENDS "${manual}/man/man1/gpudiag.1")
install(DIRECTORY "${manual}/" DESTINATION "${prefix}/share")

# Two components that only packages have, since they are for other machines: the licences of the
# headers that were compiled in, and copies of the shared libraries with theirs.
get_property(headers GLOBAL PROPERTY GPUDIAG_SYSTEM_HEADERS)
foreach(component licences libraries)
  install(CODE "
    set(python [[${Python3_EXECUTABLE}]])
    set(bin [[${bin}]])
    set(prefix [[${prefix}]])
    set(library_path [[${library_path}]])
    set(headers [[${headers}]])
    set(executables [[${executable_files}]])
    set(portable ${GPUDIAG_PORTABLE})
    set(component ${component})
    include([[${PROJECT_SOURCE_DIR}/packaging/Bundle.cmake]])"
    COMPONENT ${component} EXCLUDE_FROM_ALL)
endforeach()
