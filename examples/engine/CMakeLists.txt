vidmm_compile_shaders(grade.comp)

add_library(vidmm_engine_parts STATIC
  assets.cpp
  caches.cpp
  commands.cpp
  engine.cpp
  grading.cpp
  own_objects.cpp
  resource.cpp
  tour.cpp
  uploader.cpp
  vidmm_objects.cpp
)
vidmm_configure_target(vidmm_engine_parts)
target_include_directories(vidmm_engine_parts PUBLIC ..)
target_link_libraries(vidmm_engine_parts PUBLIC vidmm_scene_parts Threads::Threads)

add_executable(vidmm_engine main.cpp)
vidmm_configure_target(vidmm_engine)
target_link_libraries(vidmm_engine PRIVATE vidmm_engine_parts vidmm_scene_command)
set_target_properties(vidmm_engine PROPERTIES
  OUTPUT_NAME vidmm-engine RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The time of a run is the driver's, so optimising would only slow the build.
target_compile_options(vidmm_engine_parts PRIVATE -O0)
target_compile_options(vidmm_engine PRIVATE -O0)
