# Defines vma_headers if VMA is installed, for one example and the manual's snippets.
# scripts/packages.sh looks in the same places.
find_path(VIDMM_EXAMPLE_VMA_DIR vk_mem_alloc.h
  HINTS "$ENV{VMA_ROOT}/include" ${PROJECT_SOURCE_DIR}/build/vma/include PATH_SUFFIXES vma)
if(VIDMM_EXAMPLE_VMA_DIR)
  add_library(vma_headers INTERFACE IMPORTED)
  target_include_directories(vma_headers INTERFACE ${VIDMM_EXAMPLE_VMA_DIR})
else()
  message(WARNING "VMA was not found, so its example and snippets are skipped. ./run setup installs it.")
endif()

# A test that CTest lists as skipped.
function(vidmm_skip_without_vma name)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: VMA was not found")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
endfunction()
