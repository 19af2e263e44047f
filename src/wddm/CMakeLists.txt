# The reference driver needs only the WDDM headers.
add_library(vidmm_reference_objects OBJECT
  driver/adapter.cpp
  driver/command_buffer.cpp
  driver/commands.cpp
  driver/locks.cpp
  driver/miniport.cpp
  driver/offers.cpp
  driver/resources.cpp
)
add_library(vidmm_reference MODULE driver/exports.cpp)
target_link_libraries(vidmm_reference PRIVATE vidmm_reference_objects)
set_target_properties(vidmm_reference PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_library(vidmm_wddm STATIC
  driver_library.cpp
  kernel/allocate.cpp
  kernel/callbacks.cpp
  kernel/context.cpp
  kernel/engine.cpp
  kernel/kernel.cpp
  kernel/lock.cpp
  kernel/offer.cpp
  kernel/submission.cpp
  names.cpp
  runtime/adapter.cpp
  runtime/command_queue.cpp
  runtime/commands.cpp
  runtime/device.cpp
  runtime/locks.cpp
  runtime/offers.cpp
  runtime/resource.cpp
)
target_link_libraries(vidmm_wddm
  PUBLIC vidmm_devices Threads::Threads PRIVATE vidmm_reference_objects ${CMAKE_DL_LIBS})

add_library(vidmm_conform STATIC
  conform/call_validator.cpp
  conform/checks.cpp
  conform/checks_async.cpp
  conform/checks_faults.cpp
  conform/checks_locks.cpp
  conform/checks_miniport.cpp
  conform/checks_offers.cpp
  conform/checks_resources.cpp
  conform/gate.cpp
  conform/journal.cpp
  conform/kit.cpp
  conform/process.cpp
  conform/rules.cpp
  conform/session.cpp
)
target_link_libraries(vidmm_conform PUBLIC vidmm_wddm)
if(NOT WIN32)
  # A check takes less time to run than to optimise.
  target_compile_options(vidmm_conform PRIVATE -O0)
endif()

foreach(target vidmm_reference_objects vidmm_reference vidmm_wddm vidmm_conform)
  vidmm_configure_target(${target})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${target} PUBLIC $<$<BOOL:${WIN32}>:NOMINMAX WIN32_LEAN_AND_MEAN>)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden UNITY_BUILD_BATCH_SIZE 0)
endforeach()
