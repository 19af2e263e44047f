if(VIDMM_SANITIZE)
  add_compile_options(-fsanitize=${VIDMM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VIDMM_SANITIZE})
  add_library(vidmm_sanitizer_defaults OBJECT ${CMAKE_CURRENT_LIST_DIR}/sanitizer_defaults.c)
  # The runtimes call these functions before they are ready for instrumented code.
  target_compile_options(vidmm_sanitizer_defaults PRIVATE -fno-sanitize=all)
  if(VIDMM_SANITIZE MATCHES "address")
    target_compile_definitions(vidmm_sanitizer_defaults PRIVATE VIDMM_KEEP_LIBRARIES_LOADED)
  endif()
endif()

# Gives one of the project's own targets its language level, warnings and include root.
function(vidmm_configure_target target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE VK_NO_PROTOTYPES)
  if(NOT MSVC)
    # Vulkan and vidmm descriptors are meant to be initialised in part.
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wconversion -Wno-missing-field-initializers $<$<BOOL:${VIDMM_WERROR}>:-Werror>)
  endif()
  get_target_property(type ${target} TYPE)
  if(VIDMM_SANITIZE AND type STREQUAL "EXECUTABLE")
    target_link_libraries(${target} PRIVATE vidmm_sanitizer_defaults)
  endif()
endfunction()
