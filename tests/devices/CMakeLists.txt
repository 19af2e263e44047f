find_package(nlohmann_json REQUIRED)

vidmm_add_tests(devices_tests
  SOURCES
    budget_rule_test.cpp
    emulation_test.cpp
    fault_test.cpp
    gpu_test.cpp
    host_checks_test.cpp
    host_queue_test.cpp
    newer_vulkan_test.cpp
    queue_family_test.cpp
    real_profile_test.cpp
    rig.cpp
    transfer_test.cpp
    uncached_read_test.cpp
  LIBRARIES vidmm_devices nlohmann_json::nlohmann_json Threads::Threads
)
target_compile_definitions(devices_tests PRIVATE
  REAL_GPUS="${PROJECT_SOURCE_DIR}/../shared/data/real-gpus.json")
