# Warnings, and sanitizers unless the target runs inside a program that has none (NO_SANITIZERS).
function(gpudiag_compile_options target)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wno-missing-field-initializers>
    $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${GPUDIAG_WERROR}>>:-Werror>)
  # GCC 12 reports overlap inside std::string's own operator+ (GCC bug 105329).
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>)
  # GCC 12 and 13 likewise imagine overruns inside std::vector, depending on what they inline.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14
     AND CMAKE_CXX_FLAGS_RELEASE MATCHES "-O[23]")
    foreach(warning array-bounds stringop-overflow stringop-overread)
      target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-error=${warning}>)
    endforeach()
  endif()
  if(GPUDIAG_SANITIZE AND NOT "NO_SANITIZERS" IN_LIST ARGN)
    target_compile_options(${target} PRIVATE
      -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=address,undefined)
  endif()
endfunction()

# The target gpudiag_NAME_headers, which shows this folder as "NAME/...". Each folder has an
# include root of its own, so including a folder that is not a declared dependency fails.
function(gpudiag_headers name)
  set(root "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${root}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${name}" SYMBOLIC)
  add_library(gpudiag_${name}_headers INTERFACE)
  target_include_directories(gpudiag_${name}_headers INTERFACE "${root}")
endfunction()

# The static library gpudiag_NAME, from SOURCES or else from every .cpp file below this folder.
function(gpudiag_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  if(NOT arg_SOURCES)
    file(GLOB_RECURSE arg_SOURCES CONFIGURE_DEPENDS *.cpp)
  endif()
  gpudiag_headers(${name})
  add_library(gpudiag_${name} STATIC ${arg_SOURCES})
  target_link_libraries(gpudiag_${name}
    PUBLIC gpudiag_${name}_headers ${arg_PUBLIC}
    PRIVATE ${arg_PRIVATE})
  gpudiag_compile_options(gpudiag_${name})
  gpudiag_precompile_headers(gpudiag_${name})
endfunction()
