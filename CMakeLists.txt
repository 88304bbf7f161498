cmake_minimum_required(VERSION 3.18)
project(ticktrail VERSION 0.1.0 LANGUAGES C ASM)

if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  include(cmake/ticktrail-subproject.cmake)
  return()
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(TICKTRAIL_WERROR "Treat warnings as errors" OFF)
option(TICKTRAIL_SANITIZE "Build the command and unit tests with ASan and UBSan" OFF)
option(TICKTRAIL_TESTS "Build the unit tests" OFF)
option(TICKTRAIL_FUZZ "Build the fuzzers too: see tests/fuzz/run" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra $<$<BOOL:${TICKTRAIL_WERROR}>:-Werror>)
include_directories(src include)

# The command finds these relative to itself, so the build tree is laid out like an installation.
set(TICKTRAIL_GUEST_DIR ${PROJECT_BINARY_DIR}/lib/ticktrail)
configure_file(include/ticktrail.h include/ticktrail.h COPYONLY)

# Code that runs in the traced process, which is never sanitized.
add_subdirectory(src/runtime)
add_subdirectory(src/plugins)

if(TICKTRAIL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
foreach(library jansson libdeflate libdw libevent libutf8proc libxxhash libzstd sqlite3)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
endforeach()

# One library for each folder, with the folders and libraries that it may use.
function(ticktrail_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.c)
  add_library(tt_${name} STATIC ${sources})
  target_link_libraries(tt_${name} PUBLIC ${ARGN})
endfunction()

# libiberty is the demangler of symbols. It must be linked after base, whose xcalloc() it also has.
ticktrail_layer(base PkgConfig::libutf8proc iberty)
ticktrail_layer(trail tt_base PkgConfig::libzstd PkgConfig::libdeflate Threads::Threads)
ticktrail_layer(symbols tt_base PkgConfig::libdw PkgConfig::libdeflate)
ticktrail_layer(stacks tt_base)
ticktrail_layer(record tt_trail tt_symbols tt_stacks Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(src/record/doctor/cuda_checks.c src/record/doctor/inspect_checks.c
  src/record/inspect/listings.c PROPERTIES COMPILE_DEFINITIONS BUILD_CUDA_ROOT="${cuda_root}")
ticktrail_layer(timeline tt_trail tt_symbols)
ticktrail_layer(report tt_timeline PkgConfig::jansson m)
ticktrail_layer(export tt_report tt_symbols PkgConfig::libdeflate Threads::Threads ${CMAKE_DL_LIBS})
# Only its header: the library is loaded when an export needs it.
set(TICKTRAIL_SQLITE_LIBRARY libsqlite3.so.0 CACHE STRING "The name of SQLite, for dlopen()")
set_source_files_properties(src/export/records/sqlite_library.c PROPERTIES
  COMPILE_DEFINITIONS SQLITE_LIBRARY="${TICKTRAIL_SQLITE_LIBRARY}")
target_include_directories(tt_export PRIVATE ${sqlite3_INCLUDE_DIRS})
include(src/export/html/page.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(ticktrail ${cli_sources})
target_compile_definitions(ticktrail PRIVATE TICKTRAIL_VERSION="${PROJECT_VERSION}")
target_link_libraries(ticktrail PRIVATE tt_record tt_report tt_export)
set_target_properties(ticktrail PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
add_subdirectory(src/view)

include(cmake/ticktrail-package.cmake)
add_subdirectory(packaging)

if(TICKTRAIL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
