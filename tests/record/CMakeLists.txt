vidmm_add_tests(record_tests
  SOURCES record_test.cpp
  LIBRARIES vidmm_record vidmm_replay vidmm_test_support)
