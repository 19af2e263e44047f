find_package(simdjson REQUIRED)
find_program(VIDMM_GLSLANG glslangValidator REQUIRED)

# Made when configuring, so that lint finds them without a build.
set(spirv ${CMAKE_CURRENT_BINARY_DIR}/spirv)
file(MAKE_DIRECTORY ${spirv})
foreach(shader fetch.comp step.comp step_at.comp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS shaders/${shader})
  string(MAKE_C_IDENTIFIER ${shader} array)
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${VIDMM_GLSLANG} -V --quiet --vn ${array}
    -o ${spirv}/new.h ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${shader})
  file(COPY_FILE ${spirv}/new.h ${spirv}/${shader}.h ONLY_IF_DIFFERENT)
endforeach()

# The tests link the file that the loader opens, and so share its tables.
add_library(layer_witness SHARED witness.cpp)
vidmm_configure_target(layer_witness)
target_compile_options(layer_witness PRIVATE -O0)
target_link_libraries(layer_witness PUBLIC vidmm::vulkan_headers)
set_target_properties(layer_witness PROPERTIES LIBRARY_OUTPUT_DIRECTORY witness)
file(GENERATE OUTPUT $<TARGET_FILE_DIR:layer_witness>/witness.json INPUT witness.json.in)

vidmm_add_tests(layer_tests
  SOURCES
    data.cpp
    device.cpp
    kernel.cpp
    stack.cpp

    aliasing_test.cpp
    creation_test.cpp
    heat_test.cpp
    image_test.cpp
    limit_test.cpp
    memory_test.cpp
    order_test.cpp
    output_test.cpp
    pinning_test.cpp
    random_test.cpp
    safety_test.cpp
    tier_test.cpp
  LIBRARIES layer_witness volk simdjson::simdjson GTest::gmock Threads::Threads
)
add_dependencies(layer_tests vidmm_layer_memory vidmm_layer_emulate vidmm_cli)
target_include_directories(layer_tests SYSTEM PRIVATE ${spirv})
string(JOIN : layer_path $<TARGET_FILE_DIR:vidmm_layer_memory> $<TARGET_FILE_DIR:layer_witness>
  $<TARGET_FILE_DIR:vidmm_layer_emulate>)
target_compile_definitions(layer_tests PRIVATE VIDMM_TOOL="$<TARGET_FILE:vidmm_cli>"
  VIDMM_LAYER_PATH="${layer_path}" VIDMM_TEST_FILES="${CMAKE_CURRENT_BINARY_DIR}/files")
