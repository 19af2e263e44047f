# vidmm_add_layer(NAME DESCRIPTION sources...) makes the target vidmm_layer_NAME, which is the
# Vulkan layer VK_LAYER_VIDMM_NAME, and puts it beside its manifest in layers/NAME of the build.
function(vidmm_add_layer name description)
  set(target vidmm_layer_${name})
  set(folder ${PROJECT_BINARY_DIR}/layers/${name})
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  add_library(${target} MODULE ${ARGN} ${PROJECT_SOURCE_DIR}/src/trace/replay/budget.cpp)
  vidmm_configure_target(${target})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME VkLayer_vidmm_${name} LIBRARY_OUTPUT_DIRECTORY ${folder} LINK_DEPENDS ${exports}
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(${target} PRIVATE Threads::Threads)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}")

  set(library_path ./libVkLayer_vidmm_${name}.so)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/manifest.json.in ${folder}/VkLayer_vidmm_${name}.json @ONLY)
endfunction()

add_subdirectory(emulate)
add_subdirectory(memory)
