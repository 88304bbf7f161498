# What find_package(ticktrail) reads, from PREFIX/lib/cmake/ticktrail.
if(CMAKE_VERSION VERSION_LESS 3.18)
  set(ticktrail_FOUND FALSE)
  set(ticktrail_NOT_FOUND_MESSAGE "ticktrail needs CMake 3.18, and this is ${CMAKE_VERSION}")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/ticktrail-functions.cmake")

# Links first, or /lib, which is /usr/lib, would lead to /include.
get_filename_component(_ticktrail_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_ticktrail_prefix "${_ticktrail_prefix}/../../.." ABSOLUTE)
_ticktrail_import("${_ticktrail_prefix}" "${_ticktrail_prefix}/include")
unset(_ticktrail_prefix)

list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
