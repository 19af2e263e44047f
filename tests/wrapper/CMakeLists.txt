vidmm_add_tests(wrapper_tests
  SOURCES wrapper_test.cpp no_exceptions.cpp c99.c
  LIBRARIES vidmm vidmm_devices)
set_target_properties(wrapper_tests PROPERTIES C_STANDARD 99 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
set_source_files_properties(c99.c PROPERTIES COMPILE_OPTIONS "-pedantic-errors;-Wstrict-prototypes")
set_source_files_properties(no_exceptions.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-exceptions;-fno-rtti;-pedantic-errors;-Wshadow;-Wold-style-cast")

add_test(NAME Wrapper.CoversEveryFunctionOfTheCApi
  COMMAND ${CMAKE_COMMAND} -DHEADERS=${PROJECT_SOURCE_DIR}/include/vidmm
          -P ${CMAKE_CURRENT_SOURCE_DIR}/coverage.cmake)
