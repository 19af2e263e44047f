find_package(fmt REQUIRED)
find_package(Iconv REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(zstd REQUIRED)

add_library(vidmm_trace STATIC
  image.cpp
  line_source.cpp
  output_file.cpp
  reader.cpp
  text_decoder.cpp
  trace_validator.cpp
  writer.cpp
  import/apitrace_process.cpp
  import/d3d9.cpp
  import/d3d9_commands.cpp
  import/d3d9_formats.cpp
  import/d3d9_objects.cpp
  import/dump.cpp
  import/gl.cpp
  import/gl_buffers.cpp
  import/gl_drawing.cpp
  import/gl_formats.cpp
  import/gl_state.cpp
  import/gl_textures.cpp
  import/import.cpp
  import/trace_builder.cpp
)
vidmm_configure_target(vidmm_trace)
target_link_libraries(vidmm_trace
  PUBLIC vidmm Iconv::Iconv
  PRIVATE fmt::fmt LibArchive::LibArchive nlohmann_json::nlohmann_json simdjson::simdjson
          zstd::libzstd_shared)

add_subdirectory(replay)
add_subdirectory(report)
