add_library(vidmm_test_support STATIC
  batch_program.cpp
  host_allocator.cpp
  own_objects.cpp
  page_meter.cpp
  rig.cpp
  rig_validate.cpp
  sharing.cpp
  spec.cpp
  test_commands.cpp
  work.cpp
)
vidmm_configure_target(vidmm_test_support)
target_include_directories(vidmm_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(vidmm_test_support PUBLIC vidmm vidmm_devices GTest::gtest Threads::Threads)
