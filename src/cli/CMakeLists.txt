if(WIN32)
  include(windows.cmake)
  return()
endif()

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(vidmm_cli
  conform.cpp
  device_choice.cpp
  import.cpp
  info.cpp
  main.cpp
  replay.cpp
  replay_outputs.cpp
  streams.cpp
  terminal.cpp
)
vidmm_configure_target(vidmm_cli)
set_target_properties(vidmm_cli PROPERTIES
  OUTPUT_NAME vidmm RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(vidmm_cli PRIVATE
  vidmm_conform vidmm_devices vidmm_replay vidmm_report vidmm_trace
  CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_sources(vidmm_cli PRIVATE
    run/layer_stack.cpp run/outputs.cpp run/program.cpp run/run.cpp run/spool.cpp)
  file(RELATIVE_PATH manifests ${CMAKE_INSTALL_FULL_BINDIR} ${vidmm_full_manifest_folder})
  target_compile_definitions(vidmm_cli PRIVATE VIDMM_MANIFESTS_FROM_TOOL="${manifests}")
endif()
# Optimising CLI11 takes long and gains nothing.
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS VIDMM_VERSION="${PROJECT_VERSION}"
  SKIP_UNITY_BUILD_INCLUSION ON)
