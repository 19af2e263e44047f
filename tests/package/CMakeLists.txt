# `./run package` has the tests that install vidmm, and builds consumer/.
if(NOT VIDMM_INSTALL OR APPLE OR MSVC)
  return()
endif()

function(add_exports_test name)
  list(TRANSFORM ARGN REPLACE .+ $<TARGET_LINKER_FILE:\\0>)
  add_test(NAME Package.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh ${PROJECT_SOURCE_DIR}/include/vidmm ${ARGN})
  set_tests_properties(Package.${name} PROPERTIES ENVIRONMENT NM=${CMAKE_NM})
endfunction()

get_property(libraries GLOBAL PROPERTY VIDMM_SHARED_LIBRARIES)
add_exports_test(ExportsOnlyTheApi ${libraries})

add_library(vidmm_planted_export SHARED planted_export.c)
add_exports_test(AnExtraExportFails ${libraries} vidmm_planted_export)
set_tests_properties(Package.AnExtraExportFails PROPERTIES WILL_FAIL ON)
add_exports_test(WrongExportsAreNamed vidmm_planted_export)
set_tests_properties(Package.WrongExportsAreNamed PROPERTIES
  PASS_REGULAR_EXPRESSION "planted_export is exported.*vidmm_create_manager is declared")
