# Under add_subdirectory or FetchContent, ticktrail gets a build tree of its own, and is built only
# when a target needs it. So neither project sees the other's flags, target names, tests or install
# rules: a runtime with the parent's sanitizer or -pg in it would not work.
include(ExternalProject)
include(${CMAKE_CURRENT_LIST_DIR}/ticktrail-functions.cmake)

set(TICKTRAIL_CMAKE_ARGS "" CACHE STRING "Options for ticktrail's own build, as a list")

set(settings CMAKE_MAKE_PROGRAM)
# A cross build needs ticktrail only for its hooks' stubs, which suit any x86-64 Linux.
if(NOT CMAKE_CROSSCOMPILING)
  list(APPEND settings CMAKE_C_COMPILER CMAKE_C_COMPILER_LAUNCHER CMAKE_PREFIX_PATH
       CUDAToolkit_ROOT)
endif()
set(cache "")
foreach(setting IN LISTS settings)
  if(${setting})
    list(APPEND cache "-D${setting}:STRING=${${setting}}")
  endif()
endforeach()

string(REPLACE " Multi-Config" "" generator "${CMAKE_GENERATOR}")
set(tree ${PROJECT_BINARY_DIR}/build)
ExternalProject_Add(ticktrail-build
  PREFIX ${PROJECT_BINARY_DIR}/steps
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${tree}
  CMAKE_GENERATOR ${generator}
  CMAKE_CACHE_ARGS ${cache}
  CMAKE_ARGS ${TICKTRAIL_CMAKE_ARGS}
  BUILD_BYPRODUCTS ${tree}/bin/ticktrail
  INSTALL_COMMAND ""
  EXCLUDE_FROM_ALL TRUE)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/* include/*)
ExternalProject_Add_Step(ticktrail-build sources DEPENDEES configure DEPENDERS build
  DEPENDS ${sources} ${PROJECT_SOURCE_DIR}/CMakeLists.txt)

_ticktrail_import(${tree} ${PROJECT_SOURCE_DIR}/include)
add_dependencies(ticktrail::command ticktrail-build)

list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
set(CMAKE_MODULE_PATH ${CMAKE_MODULE_PATH} PARENT_SCOPE)
