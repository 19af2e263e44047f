# Cross-compiles for x64 Windows with MinGW-w64. Programs and DLLs need no other DLL of ours.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
find_program(CMAKE_C_COMPILER NAMES x86_64-w64-mingw32-gcc-posix x86_64-w64-mingw32-gcc REQUIRED)
find_program(CMAKE_CXX_COMPILER NAMES x86_64-w64-mingw32-g++-posix x86_64-w64-mingw32-g++ REQUIRED)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(CMAKE_MODULE_LINKER_FLAGS_INIT -static)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -static)
# ar has written the index already.
set(CMAKE_CXX_ARCHIVE_FINISH "")

# The host's header-only libraries serve Windows too, but its C library must stay out of sight.
set(VIDMM_VULKAN_INCLUDE_DIR ${CMAKE_BINARY_DIR}/host-include CACHE PATH "")
file(MAKE_DIRECTORY ${VIDMM_VULKAN_INCLUDE_DIR})
foreach(library vulkan vk_video CLI nlohmann)
  foreach(prefix /usr /usr/local $ENV{VULKAN_SDK})
    if(EXISTS ${prefix}/include/${library})
      file(CREATE_LINK ${prefix}/include/${library} ${VIDMM_VULKAN_INCLUDE_DIR}/${library} SYMBOLIC)
    endif()
  endforeach()
endforeach()
