#include "devices/os/loader.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace vidmm::devices {

PFN_vkGetInstanceProcAddr load_vulkan() {
#ifdef _WIN32
    HMODULE library = LoadLibraryA("vulkan-1.dll");
    if (library == nullptr) return nullptr;
    auto* entry = reinterpret_cast<void*>(GetProcAddress(library, "vkGetInstanceProcAddr"));
#else
    void* library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return nullptr;
    void* entry = dlsym(library, "vkGetInstanceProcAddr");
#endif
    return reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry);
}

}  // namespace vidmm::devices
