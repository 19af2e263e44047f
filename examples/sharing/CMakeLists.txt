find_library(SHARING_STB stb REQUIRED)

add_executable(sharing main.c peer.c renderer.c saver.c ../gpu.c)
vidmm_configure_target(sharing)
set_target_properties(sharing PROPERTIES UNITY_BUILD OFF)
target_include_directories(sharing PRIVATE ..)
target_compile_definitions(sharing PRIVATE GPU_EXTENSION=VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME)
target_compile_options(sharing PRIVATE -O0 -UVK_NO_PROTOTYPES)
target_link_libraries(sharing PRIVATE vidmm::vidmm ${VIDMM_VULKAN_LOADER} ${SHARING_STB})

add_executable(check_shared_frames ${PROJECT_SOURCE_DIR}/tests/examples/check_shared_frames.c)
vidmm_configure_target(check_shared_frames)
target_link_libraries(check_shared_frames PRIVATE ${SHARING_STB})

add_test(NAME Examples.sharing
  COMMAND sh -c [[rm -rf frames && "$0" frames && cd frames && "$1"]]
          $<TARGET_FILE:sharing> $<TARGET_FILE:check_shared_frames>)
set_tests_properties(Examples.sharing PROPERTIES
  ENVIRONMENT EXAMPLE_VALIDATE=1 TIMEOUT 300 FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")
