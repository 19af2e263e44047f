# The libraries that users link.
include(GNUInstallDirs)

# What a C compiler leaves out when it links C++ objects, such as stdc++ and m.
set(vidmm_cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_ITEM vidmm_cxx_runtime "" ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_DUPLICATES vidmm_cxx_runtime)

# vidmm_add_library(TARGET NAME sources...) compiles the sources once, as TARGET_objects, for:
#   TARGET          vidmm::NAME_static, which the project's own programs link
#   TARGET_shared   vidmm::NAME_shared, which exports only the functions named vidmm_*
# vidmm::NAME is the one that BUILD_SHARED_LIBS asks for. A library other than vidmm links the vidmm
# of its own kind, and must be named in vidmm-config.cmake.
function(vidmm_add_library target name)
  set(objects ${target}_objects)
  set(shared ${target}_shared)
  add_library(${objects} OBJECT ${ARGN})
  vidmm_configure_target(${objects})
  target_include_directories(${objects} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${objects} PRIVATE vidmm::vulkan_headers Threads::Threads)
  # One translation unit lets the hot paths inline across the layers, and builds faster too.
  set_target_properties(${objects} PROPERTIES
    POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(NOT MSVC)
    # A project that builds vidmm may have turned exceptions off for all its code.
    target_compile_options(${objects} PRIVATE -fexceptions)
  endif()
  if(NOT WIN32)
    set_target_properties(${objects} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    target_compile_definitions(${objects} PRIVATE "VIDMM_API=__attribute__((visibility(\"default\")))")
  endif()

  add_library(${target} STATIC $<TARGET_OBJECTS:${objects}>)
  add_library(${shared} SHARED $<TARGET_OBJECTS:${objects}>)
  foreach(library ${target} ${shared})
    target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${library} PUBLIC vidmm::vulkan_headers PRIVATE Threads::Threads)
  endforeach()
  if(NOT name STREQUAL vidmm)
    target_link_libraries(${target} PUBLIC vidmm)
    target_link_libraries(${shared} PUBLIC vidmm_shared)
    set_target_properties(${shared} PROPERTIES INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
  endif()
  foreach(library IN LISTS vidmm_cxx_runtime)
    target_link_libraries(${target} INTERFACE $<$<LINK_LANGUAGE:C>:${library}>)
  endforeach()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name}_static)
  set_target_properties(${shared} PROPERTIES EXPORT_NAME ${name}_shared OUTPUT_NAME ${target}
    ARCHIVE_OUTPUT_NAME ${shared} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

  # Hidden visibility does not cover the standard library's templates, so the linker decides.
  if(APPLE)
    target_link_options(${shared} PRIVATE "LINKER:-exported_symbol,_vidmm_*")
  elseif(MSVC)
    set_target_properties(${shared} PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
  else()
    set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
    target_link_options(${shared} PRIVATE "LINKER:--version-script=${exports}")
    set_target_properties(${shared} PROPERTIES LINK_DEPENDS ${exports})
  endif()
  set_property(GLOBAL APPEND PROPERTY VIDMM_SHARED_LIBRARIES ${shared})

  add_library(vidmm::${name}_static ALIAS ${target})
  add_library(vidmm::${name}_shared ALIAS ${shared})
  set(chosen ${target})
  if(BUILD_SHARED_LIBS)
    set(chosen ${shared})
  endif()
  add_library(vidmm::${name} ALIAS ${chosen})
  if(VIDMM_INSTALL)
    vidmm_install_library(${target} ${name})
  else()
    # All but vidmm::vidmm is built only if a program links it.
    set(optional ${objects} ${target} ${shared})
    if(name STREQUAL vidmm)
      list(REMOVE_ITEM optional ${chosen})
    endif()
    set_target_properties(${optional} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

function(vidmm_install_library target name)
  install(TARGETS ${target} ${target}_shared EXPORT ${name}-targets
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${name}-targets NAMESPACE vidmm:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/vidmm)

  file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  list(TRANSFORM vidmm_cxx_runtime PREPEND -l REGEX "^[^-/]" OUTPUT_VARIABLE runtime_flags)
  string(JOIN " " runtime_flags ${runtime_flags} ${CMAKE_THREAD_LIBS_INIT})
  set(requires "")
  if(NOT name STREQUAL vidmm)
    set(requires "vidmm = ${PROJECT_VERSION}")
  endif()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/vidmm.pc.in ${target}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${target}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
