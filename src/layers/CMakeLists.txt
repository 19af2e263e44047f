# Where the loader looks. `vidmm run` looks there too, relative to itself.
set(vidmm_manifest_folder ${CMAKE_INSTALL_DATADIR}/vulkan/explicit_layer.d)
cmake_path(ABSOLUTE_PATH vidmm_manifest_folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
  OUTPUT_VARIABLE vidmm_full_manifest_folder)
set(vidmm_full_manifest_folder ${vidmm_full_manifest_folder} PARENT_SCOPE)

include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ VIDMM_HAS_STATIC_LIBSTDCXX)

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
  if(VIDMM_HAS_STATIC_LIBSTDCXX AND NOT VIDMM_SANITIZE)
    # A program may bring an older libstdc++. Ours would leak its reserve for exceptions each time
    # that the loader unloads the layer.
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:-z,nodelete LINKER:-z,defs)
  endif()

  set(template ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/manifest.json.in)
  set(manifest VkLayer_vidmm_${name}.json)
  set(library_path ./libVkLayer_vidmm_${name}.so)
  configure_file(${template} ${folder}/${manifest} @ONLY)
  if(VIDMM_INSTALL)
    file(RELATIVE_PATH library_path ${vidmm_full_manifest_folder}
      ${CMAKE_INSTALL_FULL_LIBDIR}/vidmm/libVkLayer_vidmm_${name}.so)
    configure_file(${template} installed/${manifest} @ONLY)
    install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/vidmm)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/installed/${manifest} DESTINATION ${vidmm_manifest_folder})
  endif()
endfunction()

add_subdirectory(emulate)
add_subdirectory(memory)
