// What the emulated physical device says about itself, and the life of its VkDevice.
#include "devices/emulate/layer.hpp"

namespace vidmm::devices::emulate {
namespace {

constexpr std::array<VkExtensionProperties, 2> kOfferedExtensions{{
    {VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, VK_EXT_MEMORY_BUDGET_SPEC_VERSION},
    {VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME, VK_EXT_MEMORY_PRIORITY_SPEC_VERSION},
}};

constexpr std::array<const char*, kObjectKinds> kObjectNames{
    "VkDeviceMemory", "VkBuffer", "VkBufferView",  "VkImage",        "VkImageView",
    "VkSemaphore",    "VkFence",  "VkCommandPool", "VkCommandBuffer"};

bool emulates(const Layer& layer, VkPhysicalDevice physical) {
    return layer.model.is_emulated() && physical == layer.below.physical_device;
}

void patch_limits(const Layer& layer, VkPhysicalDevice physical, VkPhysicalDeviceProperties& out) {
    if (!emulates(layer, physical)) return;
    out.deviceType = layer.model.profile == Profile::integrated
                         ? VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU
                         : VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    out.limits.bufferImageGranularity = layer.model.granularity;
    out.limits.nonCoherentAtomSize = layer.model.atom;
    out.limits.maxMemoryAllocationCount = layer.model.allocation_limit;
}

void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties* out) {
    const Layer& layer = layer_of(physical);
    layer.vk.vkGetPhysicalDeviceProperties(physical, out);
    patch_limits(layer, physical, *out);
}

void get_properties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2* out) {
    const Layer& layer = layer_of(physical);
    layer.vk.vkGetPhysicalDeviceProperties2(physical, out);
    patch_limits(layer, physical, out->properties);
    auto* ids = find_output<VkPhysicalDeviceIDProperties>(
        out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
    // Each profile numbers its memory types in its own way, so it is a device of its own.
    if (ids != nullptr && emulates(layer, physical)) {
        ids->deviceUUID[0] ^= static_cast<uint8_t>(layer.model.profile);
    }
}

void get_features2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2* out) {
    const Layer& layer = layer_of(physical);
    layer.vk.vkGetPhysicalDeviceFeatures2(physical, out);
    auto* priority = find_output<VkPhysicalDeviceMemoryPriorityFeaturesEXT>(
        out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT);
    if (priority != nullptr && emulates(layer, physical)) priority->memoryPriority = VK_TRUE;
}

void get_memory_properties(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties* out) {
    const Layer& layer = layer_of(physical);
    if (!emulates(layer, physical)) {
        return layer.vk.vkGetPhysicalDeviceMemoryProperties(physical, out);
    }
    *out = layer.model.properties;
}

void get_memory_properties2(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties2* out) {
    Layer& layer = layer_of(physical);
    if (!emulates(layer, physical)) {
        return layer.vk.vkGetPhysicalDeviceMemoryProperties2(physical, out);
    }
    out->memoryProperties = layer.model.properties;
    auto* budget = find_output<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(
        out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
    if (budget == nullptr) return;
    const std::lock_guard lock(layer.accounts.mutex);
    for (uint32_t i = 0; i < VK_MAX_MEMORY_HEAPS; ++i) {
        const HeapRecord& heap = layer.accounts.heaps[i];
        budget->heapBudget[i] = heap.reported_budget;
        budget->heapUsage[i] =
            heap.usage.committed + std::min(heap.other_usage, UINT64_MAX - heap.usage.committed);
    }
}

VkResult enumerate_extensions(VkPhysicalDevice physical, const char* layer_name, uint32_t* count,
                              VkExtensionProperties* out) {
    const Layer& layer = layer_of(physical);
    if (!emulates(layer, physical) || layer_name != nullptr) {
        return layer.vk.vkEnumerateDeviceExtensionProperties(physical, layer_name, count, out);
    }
    std::vector<VkExtensionProperties> extensions = layer.real_extensions;
    for (const VkExtensionProperties& offered : kOfferedExtensions) {
        if (!has_extension(extensions, offered.extensionName)) extensions.push_back(offered);
    }
    return answer_list<VkExtensionProperties>(extensions, count, out);
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* out) {
    Layer& layer = layer_of(physical);
    if (physical != layer.below.physical_device || layer.device != VK_NULL_HANDLE) {
        layer.report("vkCreateDevice", "an emulation serves one device");
        return VK_ERROR_INITIALIZATION_FAILED;
    }
    std::vector<const char*> extensions;
    for (const char* name : std::span(info->ppEnabledExtensionNames, info->enabledExtensionCount)) {
        const bool is_ours = layer.model.is_emulated() && has_extension(kOfferedExtensions, name);
        if (!is_ours || has_extension(layer.real_extensions, name)) extensions.push_back(name);
    }
    VkDeviceCreateInfo real = *info;
    real.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
    real.ppEnabledExtensionNames = extensions.data();
    const Unlinked priority(real.pNext,
                            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT,
                            layer.hides_priority);
    const VkResult result = layer.vk.vkCreateDevice(physical, &real, allocator, out);
    if (result != VK_SUCCESS) return result;

    layer.device = *out;
    layer.vk.load_device(*out);
    for (const auto& queues : std::span(info->pQueueCreateInfos, info->queueCreateInfoCount)) {
        layer.families.push_back(queues.queueFamilyIndex);
    }
    if (layer.below.mirror_timelines) layer.mirror.emplace(layer.vk, *out, layer.families[0]);
    layer.device_registration.emplace(*out, layer);
    return VK_SUCCESS;
}

void destroy_device(VkDevice device, const VkAllocationCallbacks* allocator) {
    if (device == VK_NULL_HANDLE) return;
    Layer& layer = layer_of(device);
    // A test that fails half way must not also crash or hang the driver.
    layer.drain();
    destroy_poison(layer);
    layer.mirror.reset();
    for (size_t kind = 0; kind < kObjectKinds; ++kind) {
        if (const uint64_t live = layer.objects(static_cast<ObjectKind>(kind)).live) {
            layer.report("vkDestroyDevice", live, " ", kObjectNames[kind], " leaked");
        }
    }
    layer.device_registration.reset();
    layer.vk.vkDestroyDevice(device, allocator);
}

}  // namespace

EntryPoints instance_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkGetPhysicalDeviceProperties, get_properties),
        VIDMM_ENTRY(vkGetPhysicalDeviceProperties2, get_properties2),
        VIDMM_ENTRY(vkGetPhysicalDeviceFeatures2, get_features2),
        VIDMM_ENTRY(vkGetPhysicalDeviceMemoryProperties, get_memory_properties),
        VIDMM_ENTRY(vkGetPhysicalDeviceMemoryProperties2, get_memory_properties2),
        VIDMM_ENTRY(vkEnumerateDeviceExtensionProperties, enumerate_extensions),
        VIDMM_ENTRY(vkCreateDevice, create_device),
        VIDMM_ENTRY(vkDestroyDevice, destroy_device),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
