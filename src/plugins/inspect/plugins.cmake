# The two plugins of `ticktrail inspect`, and the device code that one of them embeds.
set(TICKTRAIL_GPU_ARCHITECTURES "" CACHE STRING
  "The GPUs to build patches for, as in 90;100. The default is all that nvcc knows")
set(TICKTRAIL_CUDA_TOOLS ${PROJECT_BINARY_DIR}/cuda-tools CACHE PATH
  "Where scripts/fetch-cuda-tools put what the toolkit lacks")
find_path(SANITIZER_INCLUDE_DIR sanitizer_patching.h
  HINTS ${cuda_root}/compute-sanitizer/include ${cuda_root}/extras/Sanitizer/include
        ${TICKTRAIL_CUDA_TOOLS}/compute-sanitizer/include ${CUDAToolkit_INCLUDE_DIRS})

function(ticktrail_inspecting_plugin name include_dir)
  ticktrail_plugin(${name})
  file(GLOB sources CONFIGURE_DEPENDS inspect/*.c)
  target_sources(ticktrail-${name} PRIVATE ${sources} injected.c)
  target_include_directories(ticktrail-${name} SYSTEM PRIVATE
    ${CUDAToolkit_INCLUDE_DIRS} ${include_dir})
  target_compile_definitions(ticktrail-${name} PRIVATE BUILD_CUDA_ROOT="${cuda_root}")
  # The demangler's symbols must not stand in for the program's.
  target_link_libraries(ticktrail-${name} PRIVATE iberty)
  target_link_options(ticktrail-${name} PRIVATE LINKER:--exclude-libs,ALL)
endfunction()

# Code runs on every later GPU of its major version, so the first of each is enough.
function(ticktrail_patch_architectures ret_flags)
  set(architectures ${TICKTRAIL_GPU_ARCHITECTURES})
  if(NOT architectures)
    execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
    string(REGEX MATCHALL "[0-9]+" architectures "${known}")
    list(FILTER architectures INCLUDE REGEX "^(7[05]|[89]0|[1-9][0-9]0)$")
  endif()
  list(TRANSFORM architectures REPLACE ".+" "-gencode=arch=compute_\\0,code=sm_\\0")
  set(${ret_flags} ${architectures} PARENT_SCOPE)
endfunction()

# Each patch/NAME.cu becomes `const unsigned char NAME_fatbin[]` in the plugin.
function(ticktrail_embed_patches target)
  ticktrail_patch_architectures(architectures)
  file(GLOB patches CONFIGURE_DEPENDS patch/*.cu)
  file(GLOB headers CONFIGURE_DEPENDS patch/*.cuh patch/*.h ../inspection/*.h)
  foreach(patch IN LISTS patches)
    get_filename_component(name ${patch} NAME_WE)
    set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
    add_custom_command(OUTPUT ${fatbin} DEPENDS ${patch} ${headers} VERBATIM
      COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --fatbin --compile-as-tools-patch ${architectures}
              -Wno-deprecated-gpu-targets $<$<BOOL:${TICKTRAIL_WERROR}>:--Werror=all-warnings>
              -I${PROJECT_SOURCE_DIR}/src -isystem ${SANITIZER_INCLUDE_DIR} ${patch} -o ${fatbin}
      COMMAND_EXPAND_LISTS)
    set(embedding ${CMAKE_CURRENT_BINARY_DIR}/${name}_fatbin.S)
    configure_file(inspect/fatbin.S.in ${embedding} @ONLY)
    set_source_files_properties(${embedding} PROPERTIES OBJECT_DEPENDS ${fatbin})
    target_sources(${target} PRIVATE ${embedding} ${fatbin})
  endforeach()
endfunction()

if(CUDAToolkit_VERSION VERSION_LESS 12.4)
  message(STATUS "Leaving out inspect --instructions and --stalls: they need CUDA toolkit 12.4")
else()
  ticktrail_inspecting_plugin(counters ${CUPTI_INCLUDE_DIR})
  target_sources(ticktrail-counters PRIVATE cupti/search.c)
endif()
if(SANITIZER_INCLUDE_DIR)
  file(STRINGS ${SANITIZER_INCLUDE_DIR}/sanitizer_patching.h is_recent REGEX _BARRIER_RELEASE)
endif()
if(NOT is_recent OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "Leaving out inspect --memory, --trace, --hang, --races and --shake: they need "
          "nvcc and the Compute Sanitizer API of CUDA 12.4 or later "
          "(set SANITIZER_INCLUDE_DIR)")
else()
  ticktrail_inspecting_plugin(patch ${SANITIZER_INCLUDE_DIR})
  ticktrail_embed_patches(ticktrail-patch)
endif()
