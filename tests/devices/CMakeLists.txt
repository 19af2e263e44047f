find_package(nlohmann_json REQUIRED)

vidmm_add_tests(devices_tests
  SOURCES
    budget_rule_test.cpp
    emulation_test.cpp
    fault_test.cpp
    gpu_test.cpp
    host_checks_test.cpp
    host_queue_test.cpp
    host_sparse_test.cpp
    newer_vulkan_test.cpp
    queue_family_test.cpp
    real_profile_test.cpp
    rig.cpp
    sparse_image_test.cpp
    supplied_sparse_test.cpp
    transfer_test.cpp
    uncached_read_test.cpp
  LIBRARIES vidmm_devices nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS}
)
target_compile_definitions(devices_tests PRIVATE
  REAL_GPUS="${PROJECT_SOURCE_DIR}/../shared/data/real-gpus.json")

if(VIDMM_BUILD_TOOLS)
  add_test(NAME Info.ListsTheProfiles COMMAND vidmm_cli info)
  add_test(NAME Info.ListsTheProfilesInJson COMMAND vidmm_cli info --json)
  set_tests_properties(Info.ListsTheProfiles PROPERTIES
    PASS_REGULAR_EXPRESSION "small-bar +256 MiB.*amd-apu-radv +Integrated Radeon")
  set_tests_properties(Info.ListsTheProfilesInJson PROPERTIES
    PASS_REGULAR_EXPRESSION "\"name\": \"mali\",[ \n]*\"paging\": false,[ \n]*\"source\"")
endif()

# A program of its own, since it changes the environment that the loader reads.
if(TARGET vidmm_layer_emulate)
  vidmm_add_tests(emulate_layer_tests SOURCES emulate_layer_test.cpp LIBRARIES vidmm_devices)
  add_dependencies(emulate_layer_tests vidmm_layer_emulate)
  target_compile_definitions(emulate_layer_tests PRIVATE
    LAYER_FOLDER="$<TARGET_FILE_DIR:vidmm_layer_emulate>")
endif()
