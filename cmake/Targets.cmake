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
endfunction()
