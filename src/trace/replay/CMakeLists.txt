add_library(vidmm_replay STATIC
  api_backend.cpp
  attribution.cpp
  batches.cpp
  budget.cpp
  event_correlator.cpp
  image_support.cpp
  layout.cpp
  manager.cpp
  pattern.cpp
  player.cpp
  replay.cpp
  run_map.cpp
  scratch_ring.cpp
  shown_names.cpp
  texels.cpp
  verifier.cpp
  verify_commands.cpp
  wddm_backend.cpp
)
vidmm_configure_target(vidmm_replay)
target_link_libraries(vidmm_replay PUBLIC vidmm_trace vidmm_devices vidmm::vidmm PRIVATE vidmm_wddm fmt::fmt)
