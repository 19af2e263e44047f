// What the emulated physical device says about itself, and the life of its VkDevice.
#include "devices/emulate/layer.hpp"

namespace vidmm::devices::emulate {
namespace {

constexpr std::array<const char*, kObjectKinds> kObjectNames{
    "VkDeviceMemory", "VkBuffer", "VkBufferView",  "VkImage",        "VkImageView",
    "VkSemaphore",    "VkFence",  "VkCommandPool", "VkCommandBuffer"};

bool emulates(const Layer& layer, VkPhysicalDevice physical) {
    return layer.model.is_emulated() && physical == layer.below.physical_device;
}

void patch_limits(const Layer& layer, VkPhysicalDevice physical, VkPhysicalDeviceProperties& out) {
    if (!emulates(layer, physical)) return;
    out.deviceType = layer.model.spec.device_type;
    out.limits.bufferImageGranularity = layer.model.granularity;
    out.limits.nonCoherentAtomSize = layer.model.atom;
    out.limits.maxMemoryAllocationCount = layer.model.allocation_limit;
}

void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties* out) {
    const Layer& layer = layer_of(physical);
    layer.vk.vkGetPhysicalDeviceProperties(physical, out);
    patch_limits(layer, physical, *out);
}

// Sets a member of the structure of that type, if the chain has one and the limit is not 0.
template <class Properties>
void patch_size(void* chain, VkStructureType type, VkDeviceSize Properties::*member,
                uint64_t limit) {
    auto* properties = find_output<Properties>(chain, type);
    if (properties != nullptr && limit != 0) properties->*member = limit;
}

void get_properties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2* out) {
    const Layer& layer = layer_of(physical);
    layer.vk.vkGetPhysicalDeviceProperties2(physical, out);
    patch_limits(layer, physical, out->properties);
    if (!emulates(layer, physical)) return;
    const MemoryModel& model = layer.model;
    patch_size(out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
               &VkPhysicalDeviceMaintenance3Properties::maxMemoryAllocationSize,
               model.max_allocation_size);
    patch_size(out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
               &VkPhysicalDeviceVulkan11Properties::maxMemoryAllocationSize,
               model.max_allocation_size);
    patch_size(out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
               &VkPhysicalDeviceMaintenance4Properties::maxBufferSize, model.max_buffer_size);
    patch_size(out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES,
               &VkPhysicalDeviceVulkan13Properties::maxBufferSize, model.max_buffer_size);
    auto* ids = find_output<VkPhysicalDeviceIDProperties>(
        out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
    // Each profile numbers its memory types in its own way, so it is a device of its own.
    if (ids != nullptr) ids->deviceUUID[0] ^= static_cast<uint8_t>(model.profile);
}

void get_features2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2* out) {
    const Layer& layer = layer_of(physical);
    layer.vk.vkGetPhysicalDeviceFeatures2(physical, out);
    if (!emulates(layer, physical)) return;
    if (auto* priority = find_output<VkPhysicalDeviceMemoryPriorityFeaturesEXT>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT)) {
        priority->memoryPriority = layer.model.spec.has_priority;
    }
    if (auto* pageable = find_output<VkPhysicalDevicePageableDeviceLocalMemoryFeaturesEXT>(
            out->pNext,
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT)) {
        pageable->pageableDeviceLocalMemory = layer.model.spec.has_pageable_memory;
    }
}

void get_queue_families(VkPhysicalDevice physical, uint32_t* count, VkQueueFamilyProperties* out) {
    const Layer& layer = layer_of(physical);
    if (!emulates(layer, physical) || layer.presented.empty()) {
        return layer.vk.vkGetPhysicalDeviceQueueFamilyProperties(physical, count, out);
    }
    answer_list<VkQueueFamilyProperties>(layer.presented, count, out);
}

void get_queue_families2(VkPhysicalDevice physical, uint32_t* count,
                         VkQueueFamilyProperties2* out) {
    const Layer& layer = layer_of(physical);
    if (!emulates(layer, physical) || layer.presented.empty()) {
        return layer.vk.vkGetPhysicalDeviceQueueFamilyProperties2(physical, count, out);
    }
    const auto total = static_cast<uint32_t>(layer.presented.size());
    *count = out == nullptr ? total : std::min(*count, total);
    for (uint32_t i = 0; out != nullptr && i < *count; ++i) {
        out[i].queueFamilyProperties = layer.presented[i];
    }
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
    if (budget == nullptr || layer.model.spec.budget == BudgetRule::unreported) return;
    Accounts& accounts = layer.accounts;
    const std::lock_guard lock(accounts.mutex);
    report_budgets(layer.model, accounts.heaps, accounts.budget_queries++, *budget);
}

VkResult enumerate_extensions(VkPhysicalDevice physical, const char* layer_name, uint32_t* count,
                              VkExtensionProperties* out) {
    const Layer& layer = layer_of(physical);
    if (!emulates(layer, physical) || layer_name != nullptr) {
        return layer.vk.vkEnumerateDeviceExtensionProperties(physical, layer_name, count, out);
    }
    return answer_list<VkExtensionProperties>(layer.extensions, count, out);
}

uint32_t real_graphics_family(const Layer& layer) {
    const auto families = ask_list<VkQueueFamilyProperties>([&](uint32_t* count, auto* out) {
        layer.vk.vkGetPhysicalDeviceQueueFamilyProperties(layer.below.physical_device, count, out);
    });
    const auto found = std::find_if(families.begin(), families.end(), [](const auto& family) {
        return (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0;
    });
    return static_cast<uint32_t>(found - families.begin());
}

void share_one_queue(Layer& layer, std::span<const VkDeviceQueueCreateInfo> wanted) {
    VkQueue real = VK_NULL_HANDLE;
    layer.vk.vkGetDeviceQueue(layer.device, layer.families[0], 0, &real);
    layer.shared_queue.emplace(
        real,
        [&layer, real](const VkSubmitInfo& submit, VkFence fence) {
            return layer.submit_below(real, {&submit, 1}, fence);
        },
        [&layer](const RecordedClaim& recorded, const char* problem) {
            layer.report(recorded.call, "in queue family ", recorded.claim.family, ", the ",
                         recorded.owners->subresources.empty() ? "buffer " : "image ", problem);
        });
    for (const VkDeviceQueueCreateInfo& queues : wanted) {
        for (uint32_t i = 0; i < queues.queueCount; ++i) {
            layer.shared_queue->add_queue(queues.queueFamilyIndex, i);
        }
    }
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
        if (layer.model.is_emulated() && !layer.offers(name)) return VK_ERROR_EXTENSION_NOT_PRESENT;
        if (!layer.model.is_emulated() || layer.is_real(name)) extensions.push_back(name);
    }
    VkDeviceCreateInfo real = *info;
    real.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
    real.ppEnabledExtensionNames = extensions.data();
    const Unlinked priority(real.pNext,
                            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT,
                            layer.hides_priority);
    const Unlinked pageable(
        real.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT,
        !layer.is_real(VK_EXT_PAGEABLE_DEVICE_LOCAL_MEMORY_EXTENSION_NAME));
    VkDeviceQueueCreateInfo one_queue = info->pQueueCreateInfos[0];
    if (layer.shares_one_queue()) {
        one_queue.queueFamilyIndex = real_graphics_family(layer);
        one_queue.queueCount = 1;
        real.queueCreateInfoCount = 1;
        real.pQueueCreateInfos = &one_queue;
    }
    const VkResult result = layer.vk.vkCreateDevice(physical, &real, allocator, out);
    if (result != VK_SUCCESS) return result;

    layer.device = *out;
    layer.vk.load_device(*out);
    for (const auto& queues : std::span(real.pQueueCreateInfos, real.queueCreateInfoCount)) {
        layer.families.push_back(queues.queueFamilyIndex);
    }
    if (layer.below.mirror_timelines) layer.mirror.emplace(layer.vk, *out, layer.families[0]);
    if (layer.shares_one_queue())
        share_one_queue(layer, {info->pQueueCreateInfos, info->queueCreateInfoCount});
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
    {
        // Leaked memory goes with the device, and nothing may be written back to it later.
        const std::lock_guard lock(layer.accounts.mutex);
        for (auto& [memory, record] : layer.accounts.memories) record.watched.reset();
    }
    layer.device_registration.reset();
    layer.vk.vkDestroyDevice(device, allocator);
}

}  // namespace

std::vector<VkExtensionProperties> offered_extensions(const MemoryModel& model,
                                                      std::vector<VkExtensionProperties> real) {
    if (!model.is_emulated()) return real;
    const auto offer = [&real](bool is_offered, const VkExtensionProperties& extension) {
        std::erase_if(real, [&](const VkExtensionProperties& other) {
            return std::string_view(other.extensionName) == extension.extensionName;
        });
        if (is_offered) real.push_back(extension);
    };
    const ProfileSpec& spec = model.spec;
    offer(spec.budget != BudgetRule::unreported,
          {VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, VK_EXT_MEMORY_BUDGET_SPEC_VERSION});
    offer(spec.has_priority,
          {VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME, VK_EXT_MEMORY_PRIORITY_SPEC_VERSION});
    offer(spec.has_pageable_memory, {VK_EXT_PAGEABLE_DEVICE_LOCAL_MEMORY_EXTENSION_NAME,
                                     VK_EXT_PAGEABLE_DEVICE_LOCAL_MEMORY_SPEC_VERSION});
    // Only for its property, maxBufferSize.
    if (model.max_buffer_size != 0)
        offer(true, {VK_KHR_MAINTENANCE_4_EXTENSION_NAME, VK_KHR_MAINTENANCE_4_SPEC_VERSION});
    return real;
}

EntryPoints instance_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkGetPhysicalDeviceProperties, get_properties),
        VIDMM_ENTRY(vkGetPhysicalDeviceProperties2, get_properties2),
        VIDMM_ENTRY(vkGetPhysicalDeviceFeatures2, get_features2),
        VIDMM_ENTRY(vkGetPhysicalDeviceMemoryProperties, get_memory_properties),
        VIDMM_ENTRY(vkGetPhysicalDeviceMemoryProperties2, get_memory_properties2),
        VIDMM_ENTRY(vkGetPhysicalDeviceQueueFamilyProperties, get_queue_families),
        VIDMM_ENTRY(vkGetPhysicalDeviceQueueFamilyProperties2, get_queue_families2),
        VIDMM_ENTRY(vkEnumerateDeviceExtensionProperties, enumerate_extensions),
        VIDMM_ENTRY(vkCreateDevice, create_device),
        VIDMM_ENTRY(vkDestroyDevice, destroy_device),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
