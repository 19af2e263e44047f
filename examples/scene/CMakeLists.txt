find_path(SCENE_GLM_DIR glm/glm.hpp REQUIRED)
find_library(SCENE_STB stb REQUIRED)
find_library(SCENE_TINYGLTF tinygltf REQUIRED)
find_program(SCENE_GLSLANG glslangValidator REQUIRED)

# vidmm_compile_shaders(NAME...) turns shaders/NAME into NAME.h. That is done when configuring, so
# that lint finds the headers without a build.
set(spirv ${PROJECT_BINARY_DIR}/spirv)
file(MAKE_DIRECTORY ${spirv})
function(vidmm_compile_shaders)
  set(spirv ${PROJECT_BINARY_DIR}/spirv)
  file(GLOB shader_sources shaders/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shader_sources})
  foreach(shader IN LISTS ARGN)
    string(MAKE_C_IDENTIFIER ${shader} array)
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${SCENE_GLSLANG} -V --quiet --vn ${array}
      -o ${spirv}/new.h ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${shader})
    file(COPY_FILE ${spirv}/new.h ${spirv}/${shader}.h ONLY_IF_DIFFERENT)
  endforeach()
endfunction()
vidmm_compile_shaders(mesh.vert shadow.frag lit.frag)

add_library(vidmm_scene_parts STATIC
  assets.cpp
  device.cpp
  draw_context.cpp
  formats.cpp
  memory.cpp
  pipelines.cpp
  renderer.cpp
  shadow_cache.cpp
  testbed.cpp
  tour.cpp
  content/artworks.cpp
  content/gallery.cpp
  content/generated.cpp
  content/gltf.cpp
  content/gltf_data.cpp
  content/model.cpp
)
vidmm_configure_target(vidmm_scene_parts)
# The time of a run is the driver's, so more would only slow the build.
target_compile_options(vidmm_scene_parts PRIVATE -O1)
target_include_directories(vidmm_scene_parts PUBLIC .)
target_include_directories(vidmm_scene_parts SYSTEM PUBLIC ${SCENE_GLM_DIR} ${spirv})
target_link_libraries(vidmm_scene_parts
  PUBLIC vidmm vidmm_record vidmm_devices ${SCENE_STB}
  PRIVATE ${SCENE_TINYGLTF} Threads::Threads)

add_library(vidmm_scene_command STATIC
  command.cpp options.cpp ${PROJECT_SOURCE_DIR}/src/trace/replay/budget.cpp)
vidmm_configure_target(vidmm_scene_command)
target_link_libraries(vidmm_scene_command PUBLIC vidmm_scene_parts)
# Optimising these takes longer than running them.
target_compile_options(vidmm_scene_command PRIVATE -O0)

add_executable(vidmm_scene main.cpp)
vidmm_configure_target(vidmm_scene)
target_link_libraries(vidmm_scene PRIVATE vidmm_scene_command)
target_compile_options(vidmm_scene PRIVATE -O0)
set_target_properties(vidmm_scene PROPERTIES
  OUTPUT_NAME vidmm-scene RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
