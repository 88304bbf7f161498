# Hooks run with the program's vector registers live, and the program may have replaced memcpy(), so
# the compiler may use neither.
add_compile_options(-O2 -fPIC -fvisibility=hidden -ftls-model=initial-exec -mgeneral-regs-only
                    -fno-builtin -fno-stack-protector -U_FORTIFY_SOURCE -fno-lto
                    $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${TICKTRAIL_GUEST_DIR})
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${TICKTRAIL_GUEST_DIR})

set(arch arch/x86_64)
file(GLOB core CONFIGURE_DEPENDS *.c ${arch}/*.c)
file(GLOB preload CONFIGURE_DEPENDS preload/*.c)

add_library(ticktrail-runtime MODULE ${core} ${preload} ${arch}/hooks.S ${arch}/observers.S)
target_compile_definitions(ticktrail-runtime PRIVATE RUNTIME_PRELOADED)
target_link_libraries(ticktrail-runtime PRIVATE pthread ${CMAKE_DL_LIBS})
target_link_options(ticktrail-runtime PRIVATE LINKER:-z,now,-z,defs,-Bsymbolic-functions
                    LINKER:-soname,$<TARGET_FILE_NAME:ticktrail-runtime>)

# Before glibc 2.34, some functions that the runtime stands in front of are in these libraries. It
# keeps its stand-ins there too, because it may be moved to a machine with a newer glibc.
include(CheckFunctionExists)
check_function_exists(getaddrinfo_a TICKTRAIL_GLIBC_IS_ONE_LIBRARY)
if(NOT TICKTRAIL_GLIBC_IS_ONE_LIBRARY)
  target_link_libraries(ticktrail-runtime PRIVATE -Wl,--push-state,--no-as-needed rt anl
                        -Wl,--pop-state)
endif()

add_subdirectory(waits)
target_link_options(ticktrail-runtime PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${arch}/versions.map)

# A static program gets the runtime as one object, whose inner names cannot clash with its own.
add_library(runtime_objects OBJECT ${core} ${arch}/hooks.S)
add_custom_command(
  OUTPUT runtime.o
  COMMAND ${CMAKE_LINKER} -r -o runtime.o $<TARGET_OBJECTS:runtime_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden runtime.o
  DEPENDS runtime_objects $<TARGET_OBJECTS:runtime_objects>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(ticktrail-static STATIC ${CMAKE_CURRENT_BINARY_DIR}/runtime.o)
set_target_properties(ticktrail-static PROPERTIES LINKER_LANGUAGE C)

add_custom_command(
  OUTPUT ${TICKTRAIL_GUEST_DIR}/ticktrail-stubs.o
  COMMAND ${CMAKE_C_COMPILER} -fcf-protection -c ${CMAKE_CURRENT_SOURCE_DIR}/${arch}/stubs.S
          -o ${TICKTRAIL_GUEST_DIR}/ticktrail-stubs.o
  DEPENDS ${arch}/stubs.S VERBATIM)
add_custom_target(stubs ALL DEPENDS ${TICKTRAIL_GUEST_DIR}/ticktrail-stubs.o)

# -lticktrail finds one of these linker scripts, which work wherever the flag stands in the command.
file(GENERATE OUTPUT ${TICKTRAIL_GUEST_DIR}/libticktrail.so CONTENT "INPUT(ticktrail-stubs.o)\n")
file(GENERATE OUTPUT ${TICKTRAIL_GUEST_DIR}/libticktrail.a
     CONTENT "EXTERN(ticktrail_enter_v1)\nINPUT(ticktrail-stubs.o libticktrail-static.a)\n")
