vidmm_add_layer(memory "Pages video memory, so that a program runs on a card that is too small for it"
  backend.cpp
  bind_probe.cpp
  device.cpp
  device_plan.cpp
  entry.cpp
  gpu.cpp
  heat.cpp
  imageless.cpp
  memory_hooks.cpp
  options.cpp
  ordering.cpp
  priorities.cpp
  queue_hooks.cpp
  resource_hooks.cpp
  sparse_choice.cpp
  statistics.cpp
  supply.cpp
  trace.cpp
  use_hooks.cpp
  uses.cpp
  virtual_memory.cpp
  virtual_memory_binds.cpp
)
target_link_libraries(vidmm_layer_memory PRIVATE vidmm vidmm_record)
