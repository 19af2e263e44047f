# On Windows the command is only `vidmm conform`, whose libraries are all headers.
find_path(VIDMM_CLI11_INCLUDE_DIR CLI/CLI.hpp HINTS ${VIDMM_VULKAN_INCLUDE_DIR} REQUIRED)
find_path(VIDMM_JSON_INCLUDE_DIR nlohmann/json.hpp HINTS ${VIDMM_VULKAN_INCLUDE_DIR} REQUIRED)

add_executable(vidmm_cli conform.cpp device_choice.cpp main.cpp streams.cpp)
vidmm_configure_target(vidmm_cli)
set_target_properties(vidmm_cli PROPERTIES
  OUTPUT_NAME vidmm RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(vidmm_cli SYSTEM PRIVATE
  ${VIDMM_CLI11_INCLUDE_DIR} ${VIDMM_JSON_INCLUDE_DIR})
target_link_libraries(vidmm_cli PRIVATE vidmm_conform)
target_compile_definitions(vidmm_cli PRIVATE VIDMM_VERSION="${PROJECT_VERSION}")
target_compile_options(vidmm_cli PRIVATE -Wa,-mbig-obj)
