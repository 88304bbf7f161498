# Puts the CMake package in the build tree, and installs it.
include(CMakePackageConfigHelpers)

set(package_folder lib/cmake/ticktrail)
foreach(file Gprof.cmake ticktrail-config.cmake ticktrail-functions.cmake ticktrail-run.sh)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/${file} ${package_folder}/${file} COPYONLY)
endforeach()
write_basic_package_version_file(${package_folder}/ticktrail-config-version.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(DIRECTORY ${PROJECT_BINARY_DIR}/${package_folder} DESTINATION lib/cmake)

# So that ticktrail_DIR may name the build tree itself.
foreach(file ticktrail-config.cmake ticktrail-config-version.cmake)
  file(CONFIGURE OUTPUT ${file} @ONLY
       CONTENT [[include("${CMAKE_CURRENT_LIST_DIR}/@package_folder@/@file@")]])
endforeach()
