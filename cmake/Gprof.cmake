# Stands in for Swift Navigation's Gprof.cmake: target_code_profiling() and swift_add_gprof(), by
# way of ticktrail. It may be copied into a project. ticktrail's docs/cmake.md is its manual.
cmake_policy(VERSION 3.18...3.25)

if(NOT COMMAND ticktrail_instrument)
  find_package(ticktrail CONFIG QUIET HINTS "${CMAKE_CURRENT_LIST_DIR}")
endif()

# Whoever does not profile needs no ticktrail.
if(NOT COMMAND ticktrail_instrument)
  option(CODE_PROFILING "Build instrumented targets with ticktrail's tracing hooks" OFF)
  if(CODE_PROFILING)
    message(FATAL_ERROR "CODE_PROFILING needs ticktrail. Install it, or add the folder that holds "
            "bin/ticktrail to CMAKE_PREFIX_PATH")
  endif()
  function(target_code_profiling target)
    if(NOT TARGET "${target}")
      message(FATAL_ERROR "The target \"${target}\" does not exist")
    endif()
  endfunction()
  function(swift_add_gprof target)
    target_code_profiling("${target}")
  endfunction()
  return()
endif()

# gprof cannot name the copies of functions that these two optimizations make.
function(_ticktrail_add_hooks_for_gprof caller target)
  _ticktrail_add_hooks(${caller} "${target}" "-fno-ipa-sra;-fno-partial-inlining" ${ARGN})
endfunction()

function(target_code_profiling target)
  _ticktrail_add_hooks_for_gprof(target_code_profiling "${target}" ${ARGN})
endfunction()

function(swift_add_gprof target)
  _ticktrail_parse_run_arguments()
  _ticktrail_add_run(swift_add_gprof "${target}" gprof do-all-gprof gprof-reports)
  _ticktrail_add_hooks_for_gprof(swift_add_gprof "${target}")
endfunction()
