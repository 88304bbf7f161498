# ticktrail_instrument() and ticktrail_add_profile(). docs/cmake.md is their manual.
cmake_policy(VERSION 3.18...3.25)

option(CODE_PROFILING "Build instrumented targets with ticktrail's tracing hooks" OFF)
set(TICKTRAIL_RECORD_OPTIONS "" CACHE STRING "Options for `ticktrail record` in every run target")

# The targets are global, as the functions are.
function(_ticktrail_import prefix include_folder)
  if(TARGET ticktrail::command)
    return()
  endif()
  add_executable(ticktrail::command IMPORTED GLOBAL)
  set_target_properties(ticktrail::command PROPERTIES
    IMPORTED_LOCATION "${prefix}/bin/ticktrail" TICKTRAIL_LINK_FOLDER "${prefix}/lib/ticktrail")
  add_library(ticktrail::ticktrail INTERFACE IMPORTED GLOBAL)
  set_target_properties(ticktrail::ticktrail PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${include_folder}")
endfunction()

# Sets `type`, and makes `target` the one behind any alias.
macro(_ticktrail_resolve_target)
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "${caller}: the target \"${target}\" does not exist")
  endif()
  get_target_property(aliased ${target} ALIASED_TARGET)
  if(aliased)
    set(target ${aliased})
  endif()
  get_target_property(type ${target} TYPE)
endmacro()

# Says once why the hooks cannot be had, if they cannot.
function(_ticktrail_check_compiler ret_is_usable)
  set(problem "the project has no C, C++ or Fortran compiler that is gcc or clang")
  foreach(language Fortran C CXX)
    if(CMAKE_${language}_COMPILER_ID MATCHES "^(GNU|Clang)$")
      set(problem "")
    endif()
  endforeach()
  if(CMAKE_CROSSCOMPILING AND NOT problem)
    include(CheckSymbolExists)
    set(CMAKE_REQUIRED_QUIET TRUE)
    check_symbol_exists(__x86_64__ "" TICKTRAIL_TARGET_IS_X86_64)
    if(NOT TICKTRAIL_TARGET_IS_X86_64 OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
      set(problem "the build is not for x86-64 Linux")
    endif()
  endif()

  get_property(has_warned GLOBAL PROPERTY _ticktrail_has_warned)
  if(problem AND NOT has_warned)
    message(WARNING "CODE_PROFILING adds no tracing hooks: ${problem}")
    set_property(GLOBAL PROPERTY _ticktrail_has_warned TRUE)
  endif()
  string(COMPARE EQUAL "${problem}" "" is_usable)
  set(${ret_is_usable} ${is_usable} PARENT_SCOPE)
endfunction()

# The flags are those of `ticktrail flags`, which cannot be asked: it may not be built yet.
function(_ticktrail_add_hooks caller target more_gcc_flags)
  if(ARGC GREATER 3)
    message(FATAL_ERROR "${caller}: unknown argument \"${ARGV3}\". It takes one target")
  endif()
  _ticktrail_resolve_target()
  get_target_property(is_imported ${target} IMPORTED)
  if(is_imported OR type MATCHES "^(INTERFACE_LIBRARY|UTILITY)$")
    message(FATAL_ERROR "${caller}: the target \"${target}\" compiles nothing in this build")
  endif()
  if(NOT CODE_PROFILING)
    return()
  endif()
  _ticktrail_check_compiler(is_usable)
  if(NOT is_usable)
    return()
  endif()

  set(gcc_flags -g -fprofile -mfentry -minstrument-return=call ${more_gcc_flags})
  set(clang_flags -g -finstrument-functions-after-inlining)
  foreach(language C CXX Fortran)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANG_AND_ID:${language},GNU>:${gcc_flags}>"
      "$<$<COMPILE_LANG_AND_ID:${language},Clang>:${clang_flags}>")
    # With link-time optimization, this is where gcc adds the hooks.
    target_link_options(${target} PRIVATE "$<$<LINK_LANG_AND_ID:${language},GNU>:${gcc_flags}>")
  endforeach()
  get_target_property(include_folder ticktrail::ticktrail INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(${target} SYSTEM PRIVATE "${include_folder}")

  # As libraries, the flags reach whatever links a static library, however indirectly. A property
  # suits both signatures of target_link_libraries(), and -Wl hides the stubs from CUDA's linker.
  get_target_property(folder ticktrail::command TICKTRAIL_LINK_FOLDER)
  set(link "$<BUILD_INTERFACE:-L\"${folder}\" -Wl,-lticktrail,--wrap=__cxa_begin_catch>")
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${link}")
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${link}")
  endif()
  add_dependencies(${target} ticktrail::command)
endfunction()

function(ticktrail_instrument target)
  _ticktrail_add_hooks(ticktrail_instrument "${target}" "" ${ARGN})
endfunction()

# A macro, because only the function that was given an empty argument or a semicolon can see it.
macro(_ticktrail_parse_run_arguments)
  cmake_parse_arguments(PARSE_ARGV 1 run
    GENERATE_REPORT "NAME;WORKING_DIRECTORY;REPORT_DIRECTORY" PROGRAM_ARGS)
endmacro()

function(_ticktrail_check_run_arguments)
  if(DEFINED run_UNPARSED_ARGUMENTS)
    list(GET run_UNPARSED_ARGUMENTS 0 unknown)
    message(FATAL_ERROR "${caller}: unknown argument \"${unknown}\". It takes NAME, "
            "WORKING_DIRECTORY, REPORT_DIRECTORY, PROGRAM_ARGS and GENERATE_REPORT")
  endif()
  foreach(keyword NAME WORKING_DIRECTORY REPORT_DIRECTORY)
    if(keyword IN_LIST run_KEYWORDS_MISSING_VALUES)
      message(FATAL_ERROR "${caller}: ${keyword} needs a value")
    endif()
  endforeach()
  if(NOT type STREQUAL "EXECUTABLE")
    message(FATAL_ERROR "${caller}: the target \"${target}\" must be an executable, not a ${type}")
  endif()
  if(NOT name MATCHES "^[A-Za-z0-9_.+-]+$" OR name MATCHES "^\\.\\.?$"
     OR "${kind}-${name}" STREQUAL "${umbrella}")
    message(FATAL_ERROR "${caller}: \"${name}\" cannot name a target and its folder. Give a NAME "
            "made of letters, digits and _.+-")
  endif()
endfunction()

# Makes the target KIND-NAME, from what _ticktrail_parse_run_arguments() found.
function(_ticktrail_add_run caller target kind umbrella default_folder)
  _ticktrail_resolve_target()
  set(name "${target}")
  if(NOT "${run_NAME}" STREQUAL "")
    set(name "${run_NAME}")
  endif()
  _ticktrail_check_run_arguments()
  if(CMAKE_CROSSCOMPILING OR NOT PROJECT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
    return()
  endif()

  if("${run_WORKING_DIRECTORY}" STREQUAL "")
    set(run_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  if("${run_REPORT_DIRECTORY}" STREQUAL "")
    set(run_REPORT_DIRECTORY "${CMAKE_BINARY_DIR}/profiling/${default_folder}")
  endif()
  set(folder "${run_REPORT_DIRECTORY}/${name}")
  separate_arguments(options UNIX_COMMAND "${TICKTRAIL_RECORD_OPTIONS}")
  # Expanding the list would drop its empty arguments.
  set(arguments "")
  foreach(argument IN LISTS run_PROGRAM_ARGS)
    # An expression that expands to nothing hides a word such as COMMAND from add_custom_target().
    string(REGEX REPLACE "^[A-Z_]+$" "$<0:>\\0" argument "${argument}")
    string(APPEND arguments " [=====[${argument}]=====]")
  endforeach()
  set(comment "Profiling ${target} into ${folder}")
  if(NOT CODE_PROFILING)
    string(APPEND comment ", without tracing hooks: CODE_PROFILING is off")
  endif()
  cmake_language(EVAL CODE [[
    add_custom_target(${kind}-${name}
      COMMENT "${comment}"
      WORKING_DIRECTORY "${run_WORKING_DIRECTORY}" USES_TERMINAL VERBATIM
      COMMAND sh "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ticktrail-run.sh"
              $<TARGET_FILE:ticktrail::command> ${kind} "${folder}" ${name}
              $<BOOL:${run_GENERATE_REPORT}> ${options} -- $<TARGET_FILE:${target}>]]
    "${arguments})")
  add_dependencies(${kind}-${name} ${target} ticktrail::command)

  if(NOT TARGET ${umbrella})
    add_custom_target(${umbrella})
  endif()
  add_dependencies(${umbrella} ${kind}-${name})
endfunction()

function(ticktrail_add_profile target)
  _ticktrail_parse_run_arguments()
  _ticktrail_add_run(ticktrail_add_profile "${target}" profile profile-all ticktrail-reports)
endfunction()
