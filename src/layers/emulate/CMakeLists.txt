vidmm_add_layer(emulate "Presents another GPU's memory and queues over a software driver"
  emulate_layer.cpp ${PROJECT_SOURCE_DIR}/src/vulkan/format.cpp)
target_link_libraries(vidmm_layer_emulate PRIVATE vidmm_emulation)
