# Unlike the tests' bodies, the simulation runs long enough to be worth optimising.
add_library(vidmm_simulation STATIC
  simulation/batch_steps.cpp
  simulation/cpu_steps.cpp
  simulation/endings.cpp
  simulation/engine/keys.cpp
  simulation/engine/layout_steps.cpp
  simulation/engine/objects.cpp
  simulation/engine/pin_steps.cpp
  simulation/engine/planted_calls.cpp
  simulation/engine/raw_steps.cpp
  simulation/engine/upload_steps.cpp
  simulation/fit.cpp
  simulation/large/engine_steps.cpp
  simulation/large/large_simulation.cpp
  simulation/large/mappings.cpp
  simulation/large/plants.cpp
  simulation/large/requests.cpp
  simulation/large/setting.cpp
  simulation/large/steps.cpp
  simulation/large/work_steps.cpp
  simulation/model.cpp
  simulation/referee.cpp
  simulation/resource_steps.cpp
  simulation/serving.cpp
  simulation/simulation.cpp
  simulation/turns.cpp
)
vidmm_configure_target(vidmm_simulation)
target_link_libraries(vidmm_simulation PUBLIC vidmm_test_support)

if(VIDMM_BUILD_TOOLS)
  find_package(CLI11 REQUIRED)
  add_executable(vidmm_soak EXCLUDE_FROM_ALL simulation/soak.cpp)
  vidmm_configure_target(vidmm_soak)
  # The time goes into the libraries, and this only parses options and waits.
  target_compile_options(vidmm_soak PRIVATE -O0)
  target_link_libraries(vidmm_soak PRIVATE vidmm_simulation CLI11::CLI11)
endif()

vidmm_add_tests(api_tests
  SOURCES
    batch_test.cpp
    budget_test.cpp
    churn_test.cpp
    clean_copy_test.cpp
    cost_test.cpp
    declared_layout_test.cpp
    description_test.cpp
    device_loss_test.cpp
    discard_test.cpp
    download_test.cpp
    driver_budget_test.cpp
    driver_extension_test.cpp
    edge_case_test.cpp
    event_test.cpp
    eviction_test.cpp
    fault_sweep_test.cpp
    fit_test.cpp
    growth_test.cpp
    image_layout_test.cpp
    key_test.cpp
    keyed_mutex_test.cpp
    large_simulation_test.cpp
    lock_test.cpp
    manager_test.cpp
    misuse_test.cpp
    offer_test.cpp
    overlap_test.cpp
    own_object_test.cpp
    paging_queue_test.cpp
    paging_test.cpp
    pin_test.cpp
    placement_test.cpp
    pointer_test.cpp
    prefetch_test.cpp
    promotion_test.cpp
    queue_family_test.cpp
    queue_submit_test.cpp
    queue_test.cpp
    race_test.cpp
    relocation_paging_test.cpp
    relocation_test.cpp
    resource_test.cpp
    room_test.cpp
    set_test.cpp
    share_process_test.cpp
    share_record_test.cpp
    sharing_test.cpp
    simulation_test.cpp
    spare_test.cpp
    stable_test.cpp
    starvation_test.cpp
    stream_test.cpp
    texel_view_test.cpp
    transfer_test.cpp
    uncached_test.cpp
    unwritten_test.cpp
    wave_test.cpp
    whole_upload_test.cpp
    written_test.cpp
  LIBRARIES vidmm_simulation vidmm_test_support
)

# Made when configuring, so that lint finds it without a build.
find_program(TEST_GLSLANG glslangValidator REQUIRED)
set(shader ${CMAKE_CURRENT_SOURCE_DIR}/shaders/copy_by_address.comp)
set(spirv ${CMAKE_CURRENT_BINARY_DIR}/spirv)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shader})
file(MAKE_DIRECTORY ${spirv})
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${TEST_GLSLANG} --target-env vulkan1.2 --quiet
  --vn copy_by_address -o ${spirv}/new.h ${shader})
file(COPY_FILE ${spirv}/new.h ${spirv}/copy_by_address.comp.h ONLY_IF_DIFFERENT)
target_include_directories(api_tests SYSTEM PRIVATE ${spirv})
