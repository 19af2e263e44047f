# The three short examples. Each is built for several ways to reach Vulkan, and each build is a test:
#   linked, volk            The machine's driver, as Vulkan 1.2
#   linked_new, volk_new    The same, as the newest Vulkan that the headers know
#   emulated                A discrete GPU over that driver, so that there is paging
find_library(VIDMM_VULKAN_LOADER NAMES vulkan vulkan-1 HINTS "$ENV{VULKAN_SDK}/lib" REQUIRED)
find_path(VIDMM_VOLK_DIR volk.c HINTS "$ENV{VULKAN_SDK}/include" PATH_SUFFIXES volk REQUIRED)
set(tests_dir ${PROJECT_SOURCE_DIR}/tests/examples)

add_library(volk STATIC ${VIDMM_VOLK_DIR}/volk.c)
target_include_directories(volk SYSTEM PUBLIC ${VIDMM_VOLK_DIR})
target_compile_definitions(volk PUBLIC VK_NO_PROTOTYPES)
target_compile_options(volk PRIVATE -O0)
target_link_libraries(volk PUBLIC vidmm::vulkan_headers PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(volk PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

function(configure_example target way)
  vidmm_configure_target(${target})
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF C_STANDARD 99 C_EXTENSIONS OFF)
  # Lint reads each source once.
  if(NOT way STREQUAL emulated AND NOT target STREQUAL example_gpu_linked)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

# add_way(WAY SOURCE...) makes example_gpu_WAY, which implements gpu.h.
function(add_way way)
  set(target example_gpu_${way})
  add_library(${target} STATIC gpu.c ${ARGN})
  configure_example(${target} ${way})
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC vidmm::vidmm Threads::Threads)
  if(way MATCHES ^linked)
    target_compile_options(${target} PUBLIC -UVK_NO_PROTOTYPES)
    target_link_libraries(${target} PUBLIC ${VIDMM_VULKAN_LOADER})
  else()
    target_link_libraries(${target} PUBLIC volk)
  endif()
  if(way MATCHES _new$)
    target_compile_definitions(${target} PRIVATE GPU_API_VERSION=VK_HEADER_VERSION_COMPLETE)
  endif()
endfunction()

# add_example(SOURCE WAY... [LIBRARIES ...] [PROPERTIES of the tests...])
function(add_example source)
  cmake_parse_arguments(ARG "" "" "LIBRARIES;PROPERTIES" ${ARGN})
  get_filename_component(name ${source} NAME_WE)
  foreach(way IN LISTS ARG_UNPARSED_ARGUMENTS)
    if(NOT TARGET example_gpu_${way})
      continue()
    endif()
    set(target ${name}_${way})
    add_executable(${target} ${source})
    configure_example(${target} ${way})
    target_link_libraries(${target} PRIVATE example_gpu_${way} ${ARG_LIBRARIES})
    if(way STREQUAL linked)
      set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
    endif()
    add_test(NAME Examples.${name}/${way} COMMAND ${target})
    set_tests_properties(Examples.${name}/${way} PROPERTIES
      ENVIRONMENT EXAMPLE_VALIDATE=1 TIMEOUT 300 ${ARG_PROPERTIES})
  endforeach()
endfunction()

add_way(emulated ${tests_dir}/emulated_gpu.cpp)
target_compile_definitions(example_gpu_emulated PRIVATE GPU_OPENED_ELSEWHERE)
target_link_libraries(example_gpu_emulated PRIVATE vidmm_devices)
if(NOT VIDMM_SANITIZE)
  foreach(way linked linked_new volk volk_new)
    add_way(${way})
  endforeach()
endif()

set(complaint "Validation (Error|Warning)")
add_example(${tests_dir}/planted_hazard.c linked emulated
  PROPERTIES PASS_REGULAR_EXPRESSION "${complaint}[^\n]*SYNC-HAZARD")
add_example(minimal.c linked linked_new volk volk_new emulated
  PROPERTIES FAIL_REGULAR_EXPRESSION ${complaint})
add_example(command_stream.cpp linked emulated
  PROPERTIES FAIL_REGULAR_EXPRESSION "${complaint}| (0|1000) locks")

if(NOT TARGET vma_headers)
  vidmm_skip_without_vma(Examples.vma_textures)
elseif(NOT VIDMM_SANITIZE)
  file(CONFIGURE OUTPUT vma.cpp CONTENT "#define VMA_IMPLEMENTATION\n#include <vk_mem_alloc.h>\n")
  add_library(vma STATIC ${CMAKE_CURRENT_BINARY_DIR}/vma.cpp)
  target_compile_definitions(vma PRIVATE VMA_STATIC_VULKAN_FUNCTIONS=0 VMA_STATS_STRING_ENABLED=0)
  target_compile_options(vma PRIVATE -O0)
  target_link_libraries(vma PUBLIC vma_headers vidmm::vulkan_headers)
  set_target_properties(vma PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_example(vma_textures.cpp linked LIBRARIES vma PROPERTIES FAIL_REGULAR_EXPRESSION ${complaint})
  add_example(vma_textures.cpp emulated LIBRARIES vma
    PROPERTIES FAIL_REGULAR_EXPRESSION "paged in 0 MiB")
endif()
