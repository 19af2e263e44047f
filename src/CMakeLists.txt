include(sources.cmake)
vidmm_add_library(vidmm vidmm ${vidmm_sources})
if(NOT MSVC)
  target_compile_options(vidmm_objects PRIVATE $<$<NOT:$<PLATFORM_ID:Darwin,Windows>>:-fno-semantic-interposition>)
  # Reading two members as one vector stalls when they were just written one by one.
  target_compile_options(vidmm_objects PRIVATE -fno-tree-slp-vectorize)
endif()

vidmm_add_library(vidmm_record record
  record/json_line.cpp record/record_api.cpp record/trace_file.cpp record/trace_recorder.cpp)

if(VIDMM_BUILD_TOOLS OR VIDMM_BUILD_TESTS OR VIDMM_BUILD_BENCH)
  add_subdirectory(devices)
endif()
if(VIDMM_BUILD_TOOLS)
  add_subdirectory(wddm)
  if(NOT WIN32)
    add_subdirectory(trace)
  endif()
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    add_subdirectory(layers)
  endif()
  add_subdirectory(cli)
endif()
