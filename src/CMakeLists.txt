add_library(vidmm
  core/adaptive_policy.cpp
  core/base.cpp
  core/batches.cpp
  core/budget.cpp
  core/creation.cpp
  core/draining.cpp
  core/events.cpp
  core/hand_over.cpp
  core/heaps.cpp
  core/lanes.cpp
  core/lifetime.cpp
  core/locks.cpp
  core/lru_policy.cpp
  core/manager.cpp
  core/moves.cpp
  core/naming.cpp
  core/offers.cpp
  core/placement.cpp
  core/ranges.cpp
  core/rename_spares.cpp
  core/renaming.cpp
  core/resources.cpp
  core/reuse_model.cpp
  core/sets.cpp
  core/slots.cpp
  core/thread_caches.cpp
  core/timelines.cpp
  core/transfers.cpp
  core/upkeep.cpp
  core/usage.cpp
  core/windows.cpp
  os/pressure_trigger.cpp
  vulkan/device.cpp
  vulkan/dispatch.cpp
  vulkan/format.cpp
  vulkan/memory_types.cpp
  vulkan/queue.cpp
  vulkan/recipes.cpp
  vulkan/recorder.cpp
  vulkan/storage.cpp
  api/batch_api.cpp
  api/create_api.cpp
  api/entry.cpp
  api/event_names.cpp
  api/lock_api.cpp
  api/manager_api.cpp
  api/pressure_monitor.cpp
  api/resource_api.cpp
  api/result_name.cpp
)
add_library(vidmm::vidmm ALIAS vidmm)
vidmm_configure_target(vidmm)
target_include_directories(vidmm PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(vidmm SYSTEM PUBLIC ${VIDMM_VULKAN_INCLUDE_DIR})
target_link_libraries(vidmm PRIVATE Threads::Threads)
# One translation unit lets the hot paths inline across the layers, and builds faster too.
set_target_properties(vidmm PROPERTIES
  POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(NOT MSVC)
  target_compile_options(vidmm PRIVATE $<$<NOT:$<PLATFORM_ID:Darwin,Windows>>:-fno-semantic-interposition>)
  # Reading two members as one vector stalls when they were just written one by one.
  target_compile_options(vidmm PRIVATE -fno-tree-slp-vectorize)
endif()

if(VIDMM_BUILD_TOOLS OR VIDMM_BUILD_TESTS OR VIDMM_BUILD_BENCH)
  add_subdirectory(devices)
endif()
if(VIDMM_BUILD_TOOLS)
  add_subdirectory(wddm)
  if(NOT WIN32)
    add_subdirectory(trace)
  endif()
  add_subdirectory(cli)
endif()
