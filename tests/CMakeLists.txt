add_subdirectory(package)

# A cross build has no GoogleTest.
if(WIN32)
  add_subdirectory(wddm)
  return()
endif()

find_package(GTest REQUIRED)
include(GoogleTest)

# vidmm_add_tests(name SOURCES ... LIBRARIES ...): one executable, each case a CTest test.
function(vidmm_add_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  vidmm_configure_target(${name})
  # Optimising test bodies takes longer than running them.
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(support)
add_subdirectory(devices)
add_subdirectory(api)
add_subdirectory(os)
add_subdirectory(wrapper)
add_subdirectory(docs)
if(VIDMM_BUILD_TOOLS)
  add_subdirectory(trace)
  add_subdirectory(replay)
  if(NOT VIDMM_BUILD_FUZZERS)
    add_subdirectory(fuzz)
  endif()
  add_subdirectory(wddm)
endif()
