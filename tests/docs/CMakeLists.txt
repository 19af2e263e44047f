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
  ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md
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
