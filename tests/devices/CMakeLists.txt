vidmm_add_tests(devices_tests
  SOURCES
    emulation_test.cpp
    fault_test.cpp
    gpu_test.cpp
    host_checks_test.cpp
    host_queue_test.cpp
    rig.cpp
    transfer_test.cpp
  LIBRARIES vidmm_devices Threads::Threads
)
