# A program of its own, so that no other command loads an HTTP library.
add_executable(tt_view_server main.c peer.c site.c)
ticktrail_embed_page(tt_view_server view_page ${CMAKE_CURRENT_SOURCE_DIR}/page page.html page.css
  main.js)
target_link_libraries(tt_view_server PRIVATE tt_base PkgConfig::libevent PkgConfig::jansson)
set_target_properties(tt_view_server PROPERTIES OUTPUT_NAME view-server
  RUNTIME_OUTPUT_DIRECTORY ${TICKTRAIL_GUEST_DIR})
add_dependencies(ticktrail tt_view_server)

set(TICKTRAIL_LIBEVENT_RPATH "" CACHE STRING "Where view finds libevent, if it is bundled")
if(TICKTRAIL_LIBEVENT_RPATH)
  set_target_properties(tt_view_server PROPERTIES BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH ${TICKTRAIL_LIBEVENT_RPATH})
endif()
