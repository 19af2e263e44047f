add_executable(scene_tests command_test.cpp gltf_test.cpp tour_test.cpp)
vidmm_configure_target(scene_tests)
target_compile_options(scene_tests PRIVATE -O0)
target_include_directories(scene_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(scene_tests PRIVATE vidmm_scene_parts vidmm_replay GTest::gtest_main)
add_dependencies(scene_tests vidmm_scene)
target_compile_definitions(scene_tests PRIVATE
  SCENE_COMMAND="$<TARGET_FILE:vidmm_scene>" SCENE_MODELS="${PROJECT_SOURCE_DIR}/../shared/data/gltf")
# tour_test.cpp stands between the renderer and these functions.
target_link_options(scene_tests PRIVATE
  LINKER:--wrap=vidmm_maintain,--wrap=vidmm_reclaim,--wrap=vidmm_use)

# A process for each suite and not for each case, since cases share a gallery and its frames.
foreach(suite Gltf SceneCommand SceneTour)
  add_test(NAME ${suite} COMMAND scene_tests --gtest_filter=${suite}.*)
  set_tests_properties(${suite} PROPERTIES TIMEOUT 600)
endforeach()

add_executable(engine_tests engine_test.cpp)
vidmm_configure_target(engine_tests)
target_compile_options(engine_tests PRIVATE -O0)
target_include_directories(engine_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(engine_tests PRIVATE vidmm_engine_parts vidmm_scene_parts vidmm_replay GTest::gtest_main)
add_dependencies(engine_tests vidmm_engine)
target_compile_definitions(engine_tests PRIVATE ENGINE_COMMAND="$<TARGET_FILE:vidmm_engine>")
add_test(NAME Examples.engine COMMAND engine_tests)
set_tests_properties(Examples.engine PROPERTIES TIMEOUT 600)
