# scripts/packages.sh looks in the same places.
find_path(VIDMM_VMA_INCLUDE_DIR vk_mem_alloc.h
  HINTS "$ENV{VMA_ROOT}/include" ${PROJECT_SOURCE_DIR}/build/vma/include PATH_SUFFIXES vma REQUIRED)
file(STRINGS ${VIDMM_VMA_INCLUDE_DIR}/vk_mem_alloc.h vma_version REGEX "<b>Version " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" vma_version "${vma_version}")
if(vma_version VERSION_LESS 3.3)
  message(FATAL_ERROR "The benchmarks need VMA 3.3, and ${VIDMM_VMA_INCLUDE_DIR} has ${vma_version}")
endif()
find_library(VIDMM_VULKAN_LOADER NAMES vulkan vulkan-1 HINTS "$ENV{VULKAN_SDK}/lib" REQUIRED)
find_package(fmt REQUIRED)

add_executable(vidmm-bench
  allocation.cpp
  bookkeeping.cpp
  device.cpp
  footprint.cpp
  frames.cpp
  harness.cpp
  main.cpp
  maintain.cpp
  paging.cpp
  phantom.cpp
  rival.cpp
  scaling.cpp
  stream.cpp
  subject.cpp
  vma_implementation.cpp
)
vidmm_configure_target(vidmm-bench)
target_include_directories(vidmm-bench SYSTEM PRIVATE ${VIDMM_VMA_INCLUDE_DIR})
target_compile_definitions(vidmm-bench PRIVATE
  VIDMM_DEMO_TRACE="${PROJECT_SOURCE_DIR}/demo/openarena.jsonl.zst"
  VIDMM_VMA_VERSION="${vma_version}"
  VMA_STATS_STRING_ENABLED=0 VMA_STATIC_VULKAN_FUNCTIONS=0 VMA_DYNAMIC_VULKAN_FUNCTIONS=1)
target_link_libraries(vidmm-bench PRIVATE
  vidmm vidmm_devices vidmm_trace fmt::fmt Threads::Threads ${VIDMM_VULKAN_LOADER})
set_target_properties(vidmm-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Like vidmm, VMA is called across translation units.
set_source_files_properties(vma_implementation.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(TARGET vidmm_layer_memory)
  target_sources(vidmm-bench PRIVATE layer.cpp)
  target_compile_definitions(vidmm-bench PRIVATE VIDMM_LAYERS="${PROJECT_BINARY_DIR}/layers")
  add_dependencies(vidmm-bench vidmm_layer_emulate vidmm_layer_memory)
  # It alone calls the loader's own functions.
  set_source_files_properties(layer.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

add_subdirectory(eviction)
