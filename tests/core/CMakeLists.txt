vidmm_add_tests(core_tests
  SOURCES
    allocations_test.cpp
    block_sizes_test.cpp
    budget_test.cpp
    compactor_test.cpp
    evacuation_planner_test.cpp
    eviction_scan_test.cpp
    labels_test.cpp
    layers_test.cpp
    parts_rig.cpp
    policy_test.cpp
    reservations_test.cpp
    room_estimator_test.cpp
    spare_table_test.cpp
    tlsf_test.cpp
    transfer_waves_test.cpp
    validate_test.cpp
  LIBRARIES vidmm
)
target_compile_definitions(core_tests PRIVATE VIDMM_CORE_DIR="${PROJECT_SOURCE_DIR}/src/core")
