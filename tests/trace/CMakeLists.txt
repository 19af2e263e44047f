find_package(nlohmann_json REQUIRED)
find_package(zstd REQUIRED)

vidmm_add_tests(trace_tests
  SOURCES command_test.cpp dump_test.cpp encoding_test.cpp import_d3d9_test.cpp import_gl_test.cpp
          live_limit_test.cpp reader_test.cpp support.cpp writer_test.cpp
  LIBRARIES vidmm_trace nlohmann_json::nlohmann_json zstd::libzstd_shared)
add_dependencies(trace_tests vidmm_cli)
target_compile_definitions(trace_tests PRIVATE
  VIDMM_COMMAND="$<TARGET_FILE:vidmm_cli>" VIDMM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
