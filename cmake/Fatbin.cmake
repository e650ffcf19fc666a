# Checks and embeds device code with the fatbin program. Load it with find_package(Fatbin), or include() this file.
#
#   fatbin_check(<target> [ARCHITECTURES <arch>...] [CONFIG <file>] [OPTIONS <flag>...])
#   fatbin_embed(<target> SYMBOL <name> IMAGES <file or object library>... [OPTIONS <flag>...])
#
# FATBIN_PROGRAM names the program, where it is neither installed with this file nor on PATH.

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "The Fatbin module needs CMake 3.20 or later")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.31)

# Installed, this file is in PREFIX/share/cmake/Fatbin. The program runs on the building machine, never in a sysroot.
find_program(FATBIN_PROGRAM fatbin
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../../../Scripts"
  DOC "The fatbin program"
  NO_CMAKE_FIND_ROOT_PATH
  REQUIRED)

# Fails the build of the target when its device code misses a GPU: of ARCHITECTURES, or else of the config's arch, or
# else of the target's own list.
function(fatbin_check target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "CONFIG" "ARCHITECTURES;OPTIONS")
  _fatbin_check_arguments(fatbin_check "${target}")

  set(command "${FATBIN_PROGRAM}" check --require-arch ${arg_OPTIONS})
  if(DEFINED arg_ARCHITECTURES)
    list(JOIN arg_ARCHITECTURES "," architectures)
    list(APPEND command "--arch=${architectures}")
  else()
    _fatbin_architectures_property(property)
    _fatbin_own_architectures("${target}" "${property}" architectures)
    if(DEFINED arg_CONFIG)
      list(APPEND command "$<$<BOOL:${architectures}>:--default-arch=${architectures}>")
    else()
      list(APPEND command "--arch=${architectures}")
      _fatbin_call_last(_fatbin_require_architectures "${target}" "${property}")
    endif()
  endif()
  if(DEFINED arg_CONFIG)
    cmake_path(ABSOLUTE_PATH arg_CONFIG)
    list(APPEND command --config "${arg_CONFIG}")
    set_property(TARGET "${target}" APPEND PROPERTY LINK_DEPENDS "${arg_CONFIG}")
  endif()

  get_target_property(type "${target}" TYPE)
  if(type STREQUAL "OBJECT_LIBRARY")
    # It is never linked, so there is no step for the check to follow.
    add_custom_target("${target}_fatbin_check" ALL
      COMMAND ${command} "$<TARGET_OBJECTS:${target}>"
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMAND_EXPAND_LISTS VERBATIM)
    add_dependencies("${target}_fatbin_check" "${target}")
    return()
  endif()
  # A static library holds none of the code that it links to.
  if(NOT type STREQUAL "STATIC_LIBRARY")
    _fatbin_call_last(_fatbin_inherit_embedded "${target}")
  endif()
  # Embedded code is not judged in a file that has other device code, so its objects are named too.
  add_custom_command(TARGET "${target}" POST_BUILD
    COMMAND ${command} "$<TARGET_FILE:${target}>" "$<GENEX_EVAL:$<TARGET_PROPERTY:${target},FATBIN_EMBEDDED>>"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Checking the GPU coverage of ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# Packs images into one fatbin, links it into the target, and declares it in <name>.h.
function(fatbin_embed target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SYMBOL" "IMAGES;OPTIONS")
  _fatbin_check_arguments(fatbin_embed "${target}")
  if(NOT DEFINED arg_IMAGES OR NOT arg_SYMBOL MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "fatbin_embed(${target}) needs IMAGES, and a SYMBOL that is a C identifier")
  endif()
  get_target_property(type "${target}" TYPE)
  if(type STREQUAL "OBJECT_LIBRARY")
    message(FATAL_ERROR "fatbin_embed(${target}): an object library passes on no other objects; make it STATIC")
  endif()

  set(inputs "")
  set(dependencies "${FATBIN_PROGRAM}")
  foreach(image IN LISTS arg_IMAGES)
    set(label "")
    if(TARGET "${image}")
      list(APPEND dependencies "${image}")
      set(image "$<TARGET_OBJECTS:${image}>")
    elseif(image MATCHES "^([a-z]+_[0-9]+[a-z]?=)(.+)$")
      set(label "${CMAKE_MATCH_1}")
      set(image "${CMAKE_MATCH_2}")
    endif()
    if(NOT image MATCHES "^\\$<")
      cmake_path(ABSOLUTE_PATH image)
    endif()
    list(APPEND inputs "${label}${image}")
    list(APPEND dependencies "${image}")
  endforeach()

  set(directory "${CMAKE_CURRENT_BINARY_DIR}/${target}.fatbin")
  if(WIN32)
    set(host "${CMAKE_SYSTEM_PROCESSOR}-windows")
    set(object "${directory}/$<CONFIG>/${arg_SYMBOL}.obj")
  else()
    set(host "${CMAKE_SYSTEM_PROCESSOR}")
    set(object "${directory}/$<CONFIG>/${arg_SYMBOL}.o")
  endif()
  add_custom_command(OUTPUT "${object}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${directory}/$<CONFIG>"
    COMMAND "${FATBIN_PROGRAM}" pack ${inputs} ${arg_OPTIONS}
            --emit object "--host=${host}" --symbol "${arg_SYMBOL}" --output "${object}"
    DEPENDS ${dependencies}
    COMMENT "Packing ${arg_SYMBOL}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources("${target}" PRIVATE "${object}")
  set_property(TARGET "${target}" APPEND PROPERTY FATBIN_EMBEDDED "${object}")

  file(CONFIGURE OUTPUT "${directory}/include/${arg_SYMBOL}.h" @ONLY CONTENT [[
/* Written by fatbin_embed(). Pass @arg_SYMBOL@ to cuModuleLoadData. */
#pragma once
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif
extern const unsigned char @arg_SYMBOL@[];
extern const uint64_t @arg_SYMBOL@_size;
#ifdef __cplusplus
}
#endif
]])
  target_include_directories("${target}" PRIVATE "${directory}/include")
endfunction()

# Reads what cmake_parse_arguments left in its caller.
function(_fatbin_check_arguments command target)
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "${command}(${target}): there is no such target")
  endif()
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${command}(${target}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  list(REMOVE_ITEM arg_KEYWORDS_MISSING_VALUES OPTIONS)
  if(arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${command}(${target}): ${arg_KEYWORDS_MISSING_VALUES} has no value")
  endif()
  get_target_property(home "${target}" SOURCE_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "${command}(${target}) must be called in the directory that adds the target")
  endif()
endfunction()

# Calls a function at the end of the top directory, when every target has its properties and its libraries.
function(_fatbin_call_last name)
  # A deferred call reads its variables only when it is made, so their values are written into it.
  list(JOIN ARGN "]] [[" arguments)
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==] CALL ${name} [[${arguments}]])")
endfunction()

# Adds to the target's embedded objects those of the static libraries that are linked into it.
function(_fatbin_inherit_embedded target)
  get_property(pending TARGET "${target}" PROPERTY LINK_LIBRARIES)
  set(seen "${target}")
  while(NOT "${pending}" STREQUAL "")
    # Generator expressions cannot be evaluated yet, so every target that one names counts.
    string(REGEX MATCHALL "[A-Za-z0-9_.+/-]+(::[A-Za-z0-9_.+-]+)*" names "${pending}")
    set(pending "")
    foreach(library IN LISTS names)
      if(NOT TARGET "${library}" OR library IN_LIST seen)
        continue()
      endif()
      list(APPEND seen "${library}")
      get_property(next TARGET "${library}" PROPERTY INTERFACE_LINK_LIBRARIES)
      get_property(direct TARGET "${library}" PROPERTY INTERFACE_LINK_LIBRARIES_DIRECT)
      list(APPEND pending ${next} ${direct})

      get_property(type TARGET "${library}" PROPERTY TYPE)
      get_property(objects TARGET "${library}" PROPERTY FATBIN_EMBEDDED)
      if(objects AND type STREQUAL "STATIC_LIBRARY")
        set_property(TARGET "${target}" APPEND PROPERTY FATBIN_EMBEDDED ${objects})
        add_dependencies("${target}" "${library}")
      endif()
    endforeach()
  endwhile()
endfunction()

function(_fatbin_architectures_property result)
  if(CMAKE_HIP_COMPILER_LOADED AND NOT CMAKE_CUDA_COMPILER_LOADED)
    set("${result}" HIP_ARCHITECTURES PARENT_SCOPE)
  else()
    set("${result}" CUDA_ARCHITECTURES PARENT_SCOPE)
  endif()
endfunction()

function(_fatbin_require_architectures target property)
  get_property(architectures TARGET "${target}" PROPERTY "${property}")
  if(NOT architectures)
    message(FATAL_ERROR "fatbin_check(${target}): the target's ${property} names no GPU. "
                        "Pass ARCHITECTURES, or a CONFIG that has arch.")
  endif()
endfunction()

# A generator expression, so that the property may still be set after the call.
function(_fatbin_own_architectures target property result)
  set(own "$<JOIN:$<TARGET_PROPERTY:${target},${property}>,$<COMMA>>")

  set(expression "${own}")
  if(CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
    foreach(name IN ITEMS all all-major)
      _fatbin_ask_nvcc("${name}" meaning)
      if(meaning)
        set(expression "$<IF:$<STREQUAL:${own},${name}>,${meaning},${expression}>")
      endif()
    endforeach()
  endif()
  set("${result}" "${expression}" PARENT_SCOPE)
endfunction()

# The GPUs that -arch=<name> stands for. CMake's own tables are wrong for a toolkit that is newer than CMake.
function(_fatbin_ask_nvcc name result)
  get_property(is_known GLOBAL PROPERTY "_FATBIN_${name}" SET)
  if(NOT is_known)
    execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --dryrun "-arch=${name}" -fatbin unread.cu
      OUTPUT_QUIET ERROR_VARIABLE steps)
    string(REGEX MATCHALL "-arch=sm_[0-9]+[a-z]?" flags "${steps}")
    list(TRANSFORM flags REPLACE "^-arch=" "")
    list(JOIN flags "$<COMMA>" gpus)
    set_property(GLOBAL PROPERTY "_FATBIN_${name}" "${gpus}")
  endif()
  get_property(gpus GLOBAL PROPERTY "_FATBIN_${name}")
  set("${result}" "${gpus}" PARENT_SCOPE)
endfunction()

cmake_policy(POP)
