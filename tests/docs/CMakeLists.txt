# Sanitizers have nothing to add to these.
if(VIDMM_SANITIZE)
  return()
endif()

# The page is relative to the project's root. snippets.sh says what it may contain.
function(vidmm_add_snippet_test name page)
  get_filename_component(stem ${page} NAME_WE)
  string(MAKE_C_IDENTIFIER PAGE_${stem} macro)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/snippets.sh ${page} -D${macro} -Isrc
            "-I${VIDMM_VULKAN_INCLUDE_DIR}" "-isystem${VIDMM_EXAMPLE_VMA_DIR}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER}")
endfunction()

file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/*.md ${PROJECT_SOURCE_DIR}/docs/*.md
  ${PROJECT_SOURCE_DIR}/demo/*.md ${PROJECT_SOURCE_DIR}/examples/*.md)
foreach(page IN LISTS pages)
  if(page STREQUAL docs/from-vma.md AND NOT TARGET vma_headers)
    vidmm_skip_without_vma(Docs.SnippetsCompile/${page})
  else()
    vidmm_add_snippet_test(Docs.SnippetsCompile/${page} ${page})
  endif()
endforeach()
add_test(NAME Docs.LinksResolve WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/links.sh ${pages})

# Each check must fail on planted faults, and say where they are.
foreach(name Docs.FaultySnippetsFail Docs.FaultySnippetsAreLocated)
  vidmm_add_snippet_test(${name} tests/docs/faults/snippets.md)
endforeach()
foreach(name Docs.BrokenLinksFail Docs.BrokenLinksAreLocated)
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND ./links.sh faults/links.md)
endforeach()
set_tests_properties(Docs.FaultySnippetsFail Docs.BrokenLinksFail PROPERTIES WILL_FAIL ON)
set_tests_properties(Docs.FaultySnippetsAreLocated PROPERTIES PASS_REGULAR_EXPRESSION
  "snippets.md:5:[0-9]+: error.*snippets.md:8:[0-9]+: error.*snippets.md:14:[0-9]+: error")
set_tests_properties(Docs.BrokenLinksAreLocated PROPERTIES PASS_REGULAR_EXPRESSION
  "^faults/links.md:3: missing.md names no file\nfaults/links.md:4: snippets.md#missing names no heading\n$")

# add_manual(NAME [FAULT]) compiles the functions of two pages into the `Pages` NAME of program.h.
# FAULT is a sed command that plants one in their text.
function(add_manual name)
  set(pages docs/getting-started.md docs/from-vma.md)
  list(TRANSFORM pages PREPEND ${PROJECT_SOURCE_DIR}/)
  set(text ${CMAKE_CURRENT_BINARY_DIR}/${name}/pages.inc)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${text} DEPENDS extract.awk ${pages} VERBATIM
    COMMAND awk -v fence=c -v only_definitions=1 -f ${CMAKE_CURRENT_SOURCE_DIR}/extract.awk ${pages} > ${text}.sound
    COMMAND sed -e "${ARGN} " ${text}.sound > ${text})

  set(target manual_${name})
  add_library(${target} OBJECT manual.c ${text})
  vidmm_configure_target(${target})
  target_compile_definitions(${target} PRIVATE MANUAL=${name})
  # A test ends by an exception from the functions that the pages call.
  target_compile_options(${target} PRIVATE -O0 -fexceptions -Wno-unused-function -Wno-unused-parameter)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name})
  target_link_libraries(${target} PRIVATE vidmm)
  # Lint runs on a tree that has not been built, and so lacks the text.
  set_target_properties(${target} PROPERTIES
    EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF C_STANDARD 99 C_EXTENSIONS OFF)
  target_link_libraries(manual_tests PRIVATE ${target})
endfunction()

vidmm_add_tests(manual_tests SOURCES manual_test.cpp program.cpp LIBRARIES vidmm_test_support)
add_manual(kAsPrinted)
add_manual(kWithoutMaintaining "/== VIDMM_MAINTAIN_FIRST. maintain/s/maintain()/{}/")
add_manual(kWithoutChanges "s/i < count/0/")
add_manual(kWithoutFlushing "s/vidmm_flush(mm, VIDMM_ALL_QUEUES)/VIDMM_OK/")
add_manual(kWithoutWaits "s/= ticket.wait_count/= 0/")
add_manual(kWithoutCopying "s/SHADER_READ_ONLY_OPTIMAL, old/UNDEFINED, old/")
add_manual(kWithoutTouching "s/vidmm_touch(mm, 1, &texture->memory)/VIDMM_OK/")
