# Preloaded only by `record --waits`.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(ticktrail-waits MODULE ${sources})
target_link_libraries(ticktrail-waits PRIVATE pthread ${CMAKE_DL_LIBS})
target_link_options(ticktrail-waits PRIVATE
  LINKER:-z,now,-z,defs LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
