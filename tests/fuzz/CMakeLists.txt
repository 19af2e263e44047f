# vidmm_add_fuzzer(name libraries...): builds name.cpp with libFuzzer.
function(vidmm_add_fuzzer name)
  add_executable(${name} ${name}.cpp)
  vidmm_configure_target(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endfunction()

vidmm_add_fuzzer(fuzz_dump vidmm_trace)
vidmm_add_fuzzer(fuzz_trace vidmm_trace)
