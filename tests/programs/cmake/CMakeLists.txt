# A user's project, whose program starts a second executable. FROM says how it gets ticktrail.
cmake_minimum_required(VERSION 3.16)
project(sample C CXX)
enable_testing()
add_compile_options(-Werror -Wall -pedantic)

if(FROM STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(ticktrail SOURCE_DIR "${TICKTRAIL_SOURCE}")
  FetchContent_MakeAvailable(ticktrail)
elseif(FROM STREQUAL "add_subdirectory")
  add_subdirectory("${TICKTRAIL_SOURCE}" ticktrail)
else()
  find_package(ticktrail 0.1 REQUIRED)
endif()
include(Gprof)

add_library(steps STATIC steps.c)
add_executable(app app.c)
add_executable(child child.cpp)
target_link_libraries(app steps ticktrail::ticktrail)

ticktrail_instrument(steps)
target_code_profiling(child)

ticktrail_add_profile(app GENERATE_REPORT PROGRAM_ARGS $<TARGET_FILE:child> 0)
swift_add_gprof(app GENERATE_REPORT PROGRAM_ARGS $<TARGET_FILE:child> 0)
ticktrail_add_profile(app NAME odd
  WORKING_DIRECTORY "${CMAKE_BINARY_DIR}/work here" REPORT_DIRECTORY "${CMAKE_BINARY_DIR}/my reports"
  PROGRAM_ARGS $<TARGET_FILE:child> 0 "two words" "" "a;b" "it's \"$HOME\" *" --help COMMAND
               > output)
file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/work here")

if(WITH_FAILURE)
  swift_add_gprof(app NAME failing GENERATE_REPORT PROGRAM_ARGS $<TARGET_FILE:child> 3)
endif()
