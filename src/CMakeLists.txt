add_library(vidmm
  api/result_name.cpp
  vulkan/format.cpp
)
add_library(vidmm::vidmm ALIAS vidmm)
vidmm_configure_target(vidmm)
target_include_directories(vidmm PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(vidmm SYSTEM PUBLIC ${VIDMM_VULKAN_INCLUDE_DIR})
target_link_libraries(vidmm PRIVATE Threads::Threads)
set_target_properties(vidmm PROPERTIES POSITION_INDEPENDENT_CODE ON)

if(VIDMM_BUILD_TOOLS OR VIDMM_BUILD_TESTS OR VIDMM_BUILD_BENCH)
  add_subdirectory(devices)
endif()
if(VIDMM_BUILD_TOOLS)
  add_subdirectory(trace)
  add_subdirectory(cli)
endif()
