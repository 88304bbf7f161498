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
ticktrail_plugin(nccl)
foreach(name openmp kokkos)
  ticktrail_plugin(${name})
  target_sources(ticktrail-${name} PRIVATE name_table.c segment.c)
endforeach()
ticktrail_plugin(mpi)
# Every message passes through most of its files.
target_compile_options(ticktrail-mpi PRIVATE $<$<C_COMPILER_ID:GNU>:-flto>)
target_link_options(ticktrail-mpi PRIVATE "$<$<C_COMPILER_ID:GNU>:-flto;-flto-partition=one>")

file(GLOB device_sources CONFIGURE_DEPENDS device/*.c)
ticktrail_plugin(rocm)
target_sources(ticktrail-rocm PRIVATE ${device_sources})

# A plugin whose tables of functions describe/NAME.py writes from the vendor's headers.
find_package(Python3 QUIET)
add_custom_target(generated)
function(ticktrail_described_plugin name include_dir)
  cmake_parse_arguments(PARSE_ARGV 2 describe "" "" "ARGUMENTS;READS;WRITES")
  file(GLOB scripts CONFIGURE_DEPENDS describe/*.py)
  add_custom_command(
    OUTPUT ${name}_functions.h ${describe_WRITES}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/describe/${name}.py
            ${describe_ARGUMENTS} ${name}_functions.h ${describe_WRITES}
    DEPENDS ${scripts} ${describe_READS} VERBATIM)
  add_custom_target(${name}_functions DEPENDS ${name}_functions.h)
  add_dependencies(generated ${name}_functions)
  ticktrail_plugin(${name})
  add_dependencies(ticktrail-${name} ${name}_functions)
  file(GLOB api_sources CONFIGURE_DEPENDS api/*.c)
  target_sources(ticktrail-${name} PRIVATE ${api_sources})
  target_include_directories(ticktrail-${name} SYSTEM PRIVATE
    ${include_dir} ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

find_path(OPENCL_INCLUDE_DIR CL/cl_layer.h)
if(OPENCL_INCLUDE_DIR AND Python3_FOUND)
  ticktrail_described_plugin(opencl ${OPENCL_INCLUDE_DIR}
    ARGUMENTS ${CMAKE_C_COMPILER} ${OPENCL_INCLUDE_DIR} READS ${OPENCL_INCLUDE_DIR}/CL/cl.h)
  target_sources(ticktrail-opencl PRIVATE ${device_sources})
else()
  message(STATUS "Leaving out OpenCL tracing: it needs Python 3 and OpenCL's headers")
endif()

find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS $ENV{ROCM_PATH}/include /opt/rocm/include)
find_library(HIP_LIBRARY amdhip64 HINTS $ENV{ROCM_PATH}/lib /opt/rocm/lib)
if(HIP_INCLUDE_DIR AND HIP_LIBRARY AND Python3_FOUND)
  ticktrail_described_plugin(hip ${HIP_INCLUDE_DIR}
    ARGUMENTS ${CMAKE_C_COMPILER} ${CMAKE_READELF} ${HIP_INCLUDE_DIR} ${HIP_LIBRARY}
    READS ${HIP_LIBRARY} WRITES hip_stubs.h hip.map)
  add_library(ticktrail-hip-stubs MODULE hip/preload/stubs.c)
  add_dependencies(ticktrail-hip-stubs hip_functions)
  target_link_libraries(ticktrail-hip-stubs PRIVATE ${CMAKE_DL_LIBS})
  target_include_directories(ticktrail-hip-stubs SYSTEM PRIVATE
    ${HIP_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
  target_link_options(ticktrail-hip-stubs PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/hip.map)
  set_target_properties(ticktrail-hip-stubs PROPERTIES
    C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${TICKTRAIL_GUEST_DIR})
  foreach(target ticktrail-hip ticktrail-hip-stubs)
    target_compile_definitions(${target} PRIVATE __HIP_PLATFORM_AMD__)
    target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  endforeach()
else()
  message(STATUS "Leaving out HIP calls: they need Python 3, and HIP's headers and library")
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
elseif(NOT Python3_FOUND)
  message(STATUS "Leaving out CUDA tracing: it needs Python 3")
else()
  set(folders ${CUDAToolkit_INCLUDE_DIRS} ${CUPTI_INCLUDE_DIR})
  ticktrail_described_plugin(cuda "${folders}"
    ARGUMENTS ${CMAKE_C_COMPILER} ${folders} READS ${CUPTI_INCLUDE_DIR}/cupti.h)
  target_sources(ticktrail-cuda PRIVATE cupti/search.c injected.c)
  # The driver leaves our code cold at every launch, so each call between files costs cache misses.
  target_compile_options(ticktrail-cuda PRIVATE $<$<C_COMPILER_ID:GNU>:-flto>)
  target_link_options(ticktrail-cuda PRIVATE $<$<C_COMPILER_ID:GNU>:-flto>)
  get_filename_component(cuda_root ${CUDAToolkit_BIN_DIR} DIRECTORY)
  target_compile_definitions(ticktrail-cuda PRIVATE BUILD_CUDA_ROOT="${cuda_root}")
  set(cuda_root ${cuda_root} PARENT_SCOPE)
  include(inspect/plugins.cmake)
endif()
