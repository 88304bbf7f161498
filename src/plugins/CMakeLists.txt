# Plugins run in the traced process, and know only runtime/plugin.h.
function(ticktrail_plugin name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(ticktrail-${name} MODULE ${sources} names.c)
  target_link_libraries(ticktrail-${name} PRIVATE pthread ${CMAKE_DL_LIBS})
  target_compile_options(ticktrail-${name} PRIVATE -fno-plt)
  # Threads and exit handlers may outlive the handle of whoever loaded the plugin.
  target_link_options(ticktrail-${name} PRIVATE LINKER:-z,nodelete)
  set_target_properties(ticktrail-${name} PROPERTIES
    C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${TICKTRAIL_GUEST_DIR})
endfunction()

ticktrail_plugin(nvtx)
ticktrail_plugin(python)

# For plugins that record calls with their arguments.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.c)

find_path(OPENCL_INCLUDE_DIR CL/cl_layer.h)
find_package(Python3 QUIET)
if(OPENCL_INCLUDE_DIR AND Python3_FOUND)
  add_custom_command(
    OUTPUT opencl_functions.h
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/opencl/describe.py
            ${OPENCL_INCLUDE_DIR} opencl_functions.h
    DEPENDS opencl/describe.py ${OPENCL_INCLUDE_DIR}/CL/cl.h VERBATIM)
  add_custom_target(generated DEPENDS opencl_functions.h)
  ticktrail_plugin(opencl)
  add_dependencies(ticktrail-opencl generated)
  target_sources(ticktrail-opencl PRIVATE ${api_sources})
  target_include_directories(ticktrail-opencl SYSTEM PRIVATE
    ${OPENCL_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
else()
  add_custom_target(generated)
  message(STATUS "Leaving out OpenCL tracing: it needs Python 3 and OpenCL's headers")
endif()

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  set(cupti_root ${CUDAToolkit_BIN_DIR}/../extras/CUPTI)
  find_path(CUPTI_INCLUDE_DIR cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${cupti_root}/include)
endif()
if(NOT CUDAToolkit_FOUND)
  message(STATUS "Leaving out CUDA tracing: no CUDA toolkit was found (set CUDAToolkit_ROOT)")
elseif(CUDAToolkit_VERSION VERSION_LESS 12.0)
  message(STATUS "Leaving out CUDA tracing: it needs toolkit 12.0, not ${CUDAToolkit_VERSION}")
elseif(NOT CUPTI_INCLUDE_DIR)
  message(STATUS "Leaving out CUDA tracing: the CUDA toolkit has no cupti.h")
else()
  ticktrail_plugin(cuda)
  # The driver leaves our code cold at every launch, so each call between files costs cache misses.
  target_compile_options(ticktrail-cuda PRIVATE $<$<C_COMPILER_ID:GNU>:-flto>)
  target_link_options(ticktrail-cuda PRIVATE $<$<C_COMPILER_ID:GNU>:-flto>)
  target_include_directories(ticktrail-cuda SYSTEM PRIVATE
    ${CUDAToolkit_INCLUDE_DIRS} ${CUPTI_INCLUDE_DIR})
  get_filename_component(cuda_root ${CUDAToolkit_BIN_DIR} DIRECTORY)
  target_compile_definitions(ticktrail-cuda PRIVATE BUILD_CUDA_ROOT="${cuda_root}")
  set(cuda_root ${cuda_root} PARENT_SCOPE)
endif()
