if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  vidmm_add_tests(os_tests SOURCES pressure_test.cpp LIBRARIES vidmm_test_support)
endif()
