# Defines vidmm::vulkan_headers, for vidmm's own build and for the installed package. FindVulkan
# would also insist on a loader, which vidmm does not link.
if(TARGET vidmm::vulkan_headers)
  return()
endif()

if(TARGET Vulkan::Headers)
  add_library(vidmm::vulkan_headers INTERFACE IMPORTED)
  target_link_libraries(vidmm::vulkan_headers INTERFACE Vulkan::Headers)
  return()
endif()

find_path(VIDMM_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h HINTS "$ENV{VULKAN_SDK}/include")
if(VIDMM_VULKAN_INCLUDE_DIR)
  add_library(vidmm::vulkan_headers INTERFACE IMPORTED)
  target_include_directories(vidmm::vulkan_headers INTERFACE "${VIDMM_VULKAN_INCLUDE_DIR}")
else()
  string(CONCAT vidmm_NOT_FOUND_MESSAGE
    "vidmm needs Vulkan's headers. Install them (Debian's libvulkan-dev, or the Vulkan SDK), "
    "define the target Vulkan::Headers first, or set VIDMM_VULKAN_INCLUDE_DIR.")
endif()
