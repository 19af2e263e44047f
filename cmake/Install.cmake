# What `cmake --install` and CPack put beside the libraries. No installed file names the prefix, so
# the tree can be moved.
include(CMakePackageConfigHelpers)

install(DIRECTORY include/vidmm TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(VIDMM_BUILD_TOOLS)
  install(TARGETS vidmm_cli)
  # The tool has this driver built in. The module is for comparing with one's own.
  install(TARGETS vidmm_reference LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/vidmm)
endif()

write_basic_package_version_file(vidmm-config-version.cmake COMPATIBILITY SameMajorVersion)
install(
  FILES cmake/vidmm-config.cmake cmake/VulkanHeaders.cmake ${PROJECT_BINARY_DIR}/vidmm-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/vidmm)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build/")
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_VENDOR vidmm)
  set(CPACK_PACKAGE_CONTACT "The vidmm project")
  set(CPACK_PACKAGE_DESCRIPTION "Paging, renaming, and offer and reclaim for Vulkan programs.")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libvulkan-dev)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()
