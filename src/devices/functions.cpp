#include "devices/functions.hpp"

#include <string>

#include "devices/conventions.hpp"

namespace vidmm::devices {

void Functions::load_instance(PFN_vkGetInstanceProcAddr get, VkInstance instance) {
    vkGetInstanceProcAddr = get;
#define VIDMM_LOAD(name) name = reinterpret_cast<PFN_##name>(get(instance, #name));
    VIDMM_INSTANCE_FUNCTIONS(VIDMM_LOAD)
#undef VIDMM_LOAD
}

void Functions::load_device(VkDevice device) {
    // Before a function became core, an extension had it.
    const auto find = [&](const std::string& name) {
        for (const char* suffix : {"", "KHR", "EXT"}) {
            if (const auto found = vkGetDeviceProcAddr(device, (name + suffix).c_str()))
                return found;
        }
        return PFN_vkVoidFunction{};
    };
#define VIDMM_LOAD(name) name = reinterpret_cast<PFN_##name>(find(#name));
    VIDMM_DEVICE_FUNCTIONS(VIDMM_LOAD)
    VIDMM_PROGRAM_FUNCTIONS(VIDMM_LOAD)
#undef VIDMM_LOAD
}

std::vector<VkExtensionProperties> device_extensions(const Functions& vk, VkPhysicalDevice device) {
    return ask_list<VkExtensionProperties>([&](uint32_t* count, auto* out) {
        vk.vkEnumerateDeviceExtensionProperties(device, nullptr, count, out);
    });
}

}  // namespace vidmm::devices
