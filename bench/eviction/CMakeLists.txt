find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)

add_executable(vidmm-eviction ideal.cpp main.cpp traffic.cpp workloads.cpp)
vidmm_configure_target(vidmm-eviction)
target_compile_definitions(vidmm-eviction PRIVATE
  VIDMM_DEMO_TRACE="${PROJECT_SOURCE_DIR}/demo/openarena.jsonl.zst")
target_link_libraries(vidmm-eviction PRIVATE vidmm vidmm_devices vidmm_replay CLI11::CLI11 fmt::fmt)
set_target_properties(vidmm-eviction PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Nothing in it is timed, and optimising the argument parser further is slow.
target_compile_options(vidmm-eviction PRIVATE -O1)
