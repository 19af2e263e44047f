# What the tools and tests share with the emulation's Vulkan layer.
add_library(vidmm_emulation OBJECT
  emulate/budgets.cpp
  emulate/command_check.cpp
  emulate/command_hooks.cpp
  emulate/copy_hooks.cpp
  emulate/dispatch.cpp
  emulate/emulation.cpp
  emulate/gates.cpp
  emulate/instance_hooks.cpp
  emulate/maintenance5.cpp
  emulate/memory_hooks.cpp
  emulate/memory_model.cpp
  emulate/object_hooks.cpp
  emulate/presentation_hooks.cpp
  emulate/profiles.cpp
  emulate/queue_hooks.cpp
  emulate/queue_rules.cpp
  emulate/shared_queue.cpp
  emulate/sparse_hooks.cpp
  emulate/sparse_memory.cpp
  emulate/timeline_mirror.cpp
  emulate/traffic_hooks.cpp
  emulate/traffic_meter.cpp
  functions.cpp
  message_log.cpp
  os/address_space.cpp
  os/pages.cpp
  os/watched_mapping.cpp
  ownership.cpp
)
vidmm_configure_target(vidmm_emulation)
target_link_libraries(vidmm_emulation PUBLIC vidmm::vulkan_headers)
set_target_properties(vidmm_emulation PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(vidmm_devices STATIC
  $<TARGET_OBJECTS:vidmm_emulation>
  gpu.cpp
  host/command_buffers.cpp
  host/execute.cpp
  host/host_device.cpp
  host/memory.cpp
  host/page_table.cpp
  host/physical_device.cpp
  host/queues.cpp
  host/resources.cpp
  host/scheduler.cpp
  host/sparse.cpp
  host/tiling.cpp
  instance.cpp
  os/environment.cpp
  os/loader.cpp
  physical_device_info.cpp
)
vidmm_configure_target(vidmm_devices)
target_include_directories(vidmm_devices PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(vidmm_devices PUBLIC vidmm PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(vidmm_devices PROPERTIES POSITION_INDEPENDENT_CODE ON)
