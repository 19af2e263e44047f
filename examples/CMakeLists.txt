# The examples are built with the tests, and each one runs as a test.
include(short.cmake)
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT VIDMM_SANITIZE)
  add_subdirectory(sharing)
endif()
