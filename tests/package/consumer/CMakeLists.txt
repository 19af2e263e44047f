# A user's project, in C alone. `./run package` builds it outside the checkout, beside the examples.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

if(VIDMM_URL)
  include(FetchContent)
  FetchContent_Declare(vidmm GIT_REPOSITORY ${VIDMM_URL} GIT_TAG main)
  FetchContent_MakeAvailable(vidmm)
else()
  find_package(vidmm 0.1 REQUIRED)
endif()
find_package(Vulkan REQUIRED)

add_executable(minimal minimal.c gpu.c)
target_link_libraries(minimal PRIVATE vidmm::vidmm Vulkan::Vulkan)

add_executable(recorded EXCLUDE_FROM_ALL recorded.c)
target_link_libraries(recorded PRIVATE vidmm::record)
