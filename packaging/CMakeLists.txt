# What is installed. The command finds its files relative to itself, so only the prefix can be
# chosen, and an installation can be moved.
install(TARGETS ticktrail RUNTIME DESTINATION bin)
# A folder's files are installed without the permission to run them.
install(TARGETS tt_view_server RUNTIME DESTINATION lib/ticktrail)
install(DIRECTORY ${TICKTRAIL_GUEST_DIR} DESTINATION lib PATTERN view-server EXCLUDE)
install(FILES ../include/ticktrail.h DESTINATION include)
install(FILES ../README.md DESTINATION share/doc/ticktrail)
install(DIRECTORY ../docs DESTINATION share/doc/ticktrail)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME ticktrail)

# `cmake --install --strip` knows only targets. These keep their symbols, which name their samples.
install(CODE "set(strip \"${CMAKE_STRIP}\")")
install(CODE [[
  file(GLOB guests "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/ticktrail/*ticktrail-*")
  if(CMAKE_INSTALL_DO_STRIP)
    execute_process(COMMAND ${strip} --strip-debug ${guests})
  endif()
]])

function(ticktrail_pkg_config name description hooks)
  configure_file(ticktrail.pc.in ${PROJECT_BINARY_DIR}/share/pkgconfig/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/share/pkgconfig/${name}.pc DESTINATION share/pkgconfig)
endfunction()
ticktrail_pkg_config(ticktrail "Markers for the ticktrail profiler" "")
ticktrail_pkg_config(ticktrail-gcc "Markers, and gcc's hooks for tracing calls with ticktrail"
                     "-g -fprofile -mfentry -minstrument-return=call")
ticktrail_pkg_config(ticktrail-clang "Markers, and clang's hooks for tracing calls with ticktrail"
                     "-g -finstrument-functions-after-inlining")

find_program(HELP2MAN help2man)
if(HELP2MAN AND NOT CMAKE_CROSSCOMPILING)
  set(pages ${PROJECT_BINARY_DIR}/share/man/man1)
  add_custom_command(
    OUTPUT ${pages}/ticktrail.1
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/write-man-pages $<TARGET_FILE:ticktrail> ${pages}
    DEPENDS ticktrail write-man-pages VERBATIM)
  add_custom_target(man-pages ALL DEPENDS ${pages}/ticktrail.1)
  install(DIRECTORY ${pages} DESTINATION share/man)
else()
  message(STATUS "Leaving out the man pages: they need help2man, and a command that runs here")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "ticktrail's maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler for programs that use CPUs and GPUs")
set(CPACK_PACKAGE_DESCRIPTION
    "It records samples, function calls, markers and GPU work in one small file,
from which come reports and a Perfetto timeline.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# Plugins link no vendor's library, so none becomes a dependency.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libsqlite3-0) # loaded, not linked
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, libdebuginfod1")
include(CPack)
