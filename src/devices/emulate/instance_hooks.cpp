// What the emulated physical device says about itself, and the life of its VkDevice.
#include "devices/emulate/layer.hpp"
#include "devices/emulate/maintenance5.hpp"

namespace vidmm::devices::emulate {
namespace {

constexpr std::array<const char*, kObjectKinds> kObjectNames{
    "VkDeviceMemory", "VkBuffer", "VkBufferView",  "VkImage",        "VkImageView",
    "VkSemaphore",    "VkFence",  "VkCommandPool", "VkCommandBuffer"};

// Each has memory types, queues or semaphore payloads in places that the emulation does not follow.
constexpr std::array<std::string_view, 11> kHiddenPrefixes{"VK_AMDX_shader_enqueue",
                                                           "VK_ARM_data_graph",
                                                           "VK_ARM_tensors",
                                                           "VK_EXT_device_generated_commands",
                                                           "VK_EXT_map_memory_placed",
                                                           "VK_KHR_external_fence_",
                                                           "VK_KHR_external_semaphore_",
                                                           "VK_KHR_performance_query",
                                                           "VK_KHR_video_",
                                                           "VK_NV_device_generated_commands",
                                                           "VK_KHR_internally_synchronized_queues"};

bool emulates(const Layer& layer, VkPhysicalDevice physical) {
    return layer.model.is_emulated() && physical == layer.below.physical_device;
}

void patch_limits(const Layer& layer, VkPhysicalDevice physical, VkPhysicalDeviceProperties& out) {
    if (!emulates(layer, physical)) return;
    out.deviceType = layer.model.spec.device_type;
    out.limits.bufferImageGranularity = layer.model.granularity;
    out.limits.nonCoherentAtomSize = layer.model.atom;
    out.limits.maxMemoryAllocationCount = layer.model.allocation_limit;
    if (layer.sparse == SparseBinding::below) return;
    out.limits.sparseAddressSpaceSize =
        layer.sparse == SparseBinding::supplied ? kSparseAddressSpace : 0;
    out.sparseProperties = {};
}

void set_sparse_features(VkPhysicalDeviceFeatures& features, bool has_binding) {
    features.sparseBinding = has_binding;
    features.shaderResourceResidency = features.sparseResidencyAliased = VK_FALSE;
    features.sparseResidencyBuffer = VK_FALSE;
    features.sparseResidencyImage2D = features.sparseResidencyImage3D = VK_FALSE;
    features.sparseResidency2Samples = features.sparseResidency4Samples = VK_FALSE;
    features.sparseResidency8Samples = features.sparseResidency16Samples = VK_FALSE;
}

void patch_features(const Layer& layer, VkPhysicalDevice physical, VkPhysicalDeviceFeatures& out) {
    if (emulates(layer, physical) && layer.sparse != SparseBinding::below)
        set_sparse_features(out, layer.sparse == SparseBinding::supplied);
}

void get_features(VkPhysicalDevice physical, VkPhysicalDeviceFeatures* out) {
    const Layer& layer = layer_of(physical);
    layer.vk.vkGetPhysicalDeviceFeatures(physical, out);
    patch_features(layer, physical, *out);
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
    if (auto* core = find_output<VkPhysicalDeviceVulkan11Properties>(
            out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES)) {
        core->deviceUUID[0] ^= static_cast<uint8_t>(model.profile);
    }
}

void get_features2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2* out) {
    const Layer& layer = layer_of(physical);
    layer.vk.vkGetPhysicalDeviceFeatures2(physical, out);
    patch_features(layer, physical, out->features);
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
        if (out[i].pNext != nullptr && layer.shares_one_queue()) {
            // The real family answers for what extends the properties, such as its priorities.
            uint32_t asked = layer.real_family + 1;
            std::vector<VkQueueFamilyProperties2> real(asked, {out[i].sType});
            real.back().pNext = out[i].pNext;
            layer.vk.vkGetPhysicalDeviceQueueFamilyProperties2(physical, &asked, real.data());
        }
        out[i].queueFamilyProperties = layer.presented[i];
    }
}

// Restates a question about an image for the device below. False if the emulation says no itself.
bool restate_image_query(const Layer& layer, VkFormat& format, VkImageCreateFlags& flags) {
    if (!layer.serves_programs) format = stand_in_for(format);
    constexpr VkImageCreateFlags kResidency =
        VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT | VK_IMAGE_CREATE_SPARSE_ALIASED_BIT;
    constexpr VkImageCreateFlags kBinding = VK_IMAGE_CREATE_SPARSE_BINDING_BIT;
    if (layer.sparse == SparseBinding::below || (flags & (kBinding | kResidency)) == 0) return true;
    flags &= ~kBinding;
    return layer.sparse == SparseBinding::supplied &&
           (flags & (kResidency | VK_IMAGE_CREATE_DISJOINT_BIT)) == 0;
}

VkResult get_image_format_properties(VkPhysicalDevice physical, VkFormat format, VkImageType type,
                                     VkImageTiling tiling, VkImageUsageFlags usage,
                                     VkImageCreateFlags flags, VkImageFormatProperties* out) {
    const Layer& layer = layer_of(physical);
    *out = {};
    if (!restate_image_query(layer, format, flags)) return VK_ERROR_FORMAT_NOT_SUPPORTED;
    return layer.vk.vkGetPhysicalDeviceImageFormatProperties(physical, format, type, tiling, usage,
                                                             flags, out);
}

VkResult get_image_format_properties2(VkPhysicalDevice physical,
                                      const VkPhysicalDeviceImageFormatInfo2* info,
                                      VkImageFormatProperties2* out) {
    const Layer& layer = layer_of(physical);
    VkPhysicalDeviceImageFormatInfo2 real = *info;
    out->imageFormatProperties = {};
    if (!restate_image_query(layer, real.format, real.flags)) return VK_ERROR_FORMAT_NOT_SUPPORTED;
    return layer.vk.vkGetPhysicalDeviceImageFormatProperties2(physical, &real, out);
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
    report_budgets(layer.model, accounts.card.heaps, accounts.card.budget_queries++, *budget);
}

VkResult enumerate_extensions(VkPhysicalDevice physical, const char* layer_name, uint32_t* count,
                              VkExtensionProperties* out) {
    const Layer& layer = layer_of(physical);
    if (!emulates(layer, physical) || layer_name != nullptr) {
        return layer.vk.vkEnumerateDeviceExtensionProperties(physical, layer_name, count, out);
    }
    return answer_list<VkExtensionProperties>(layer.extensions, count, out);
}

void share_one_queue(Layer& layer, std::span<const VkDeviceQueueCreateInfo> wanted) {
    VkQueue real = VK_NULL_HANDLE;
    if (!wanted.empty()) layer.vk.vkGetDeviceQueue(layer.device, layer.real_family, 0, &real);
    layer.shared_queue.emplace(
        real,
        [&layer, real](const VkSubmitInfo& submit, const HeldSubmission& work) {
            const auto send = [&] { return layer.submit_below(real, {&submit, 1}, work.fence); };
            if (!layer.meter || work.commands.empty()) return send();
            return layer.meter->measure(work.copies, [&] {
                const VkResult result = send();
                return result == VK_SUCCESS ? layer.vk.vkQueueWaitIdle(real) : result;
            });
        },
        [&layer](PresentedQueue& queue, HeldSubmission work) {
            return start_binds(layer, queue, std::move(work));
        },
        [&layer](const RecordedClaim& recorded, const char* problem) {
            layer.report(recorded.call, "in queue family ", recorded.claim.family, ", the ",
                         recorded.owners->subresources.empty() ? "buffer " : "image ", problem);
        });
    for (const VkDeviceQueueCreateInfo& queues : wanted) {
        for (uint32_t i = 0; i < queues.queueCount; ++i) {
            layer.shared_queue->add_queue(layer.device, queues.queueFamilyIndex, i);
        }
    }
}

VkResult create_own_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                           const VkAllocationCallbacks* allocator, VkDevice* out) {
    Layer& layer = layer_of(physical);
    if (physical != layer.below.physical_device || layer.device != VK_NULL_HANDLE) {
        layer.report("vkCreateDevice", "an emulation serves one device");
        return VK_ERROR_INITIALIZATION_FAILED;
    }
    return create_device(layer, *info, allocator, out);
}

void destroy_own_device(VkDevice device, const VkAllocationCallbacks* allocator) {
    if (device != VK_NULL_HANDLE) destroy_device(layer_of(device), allocator);
}

}  // namespace

void enable_once(std::vector<const char*>& extensions, const char* name) {
    if (std::ranges::count(extensions, std::string_view(name)) == 0) extensions.push_back(name);
}

VkResult create_device(Layer& layer, const VkDeviceCreateInfo& info,
                       const VkAllocationCallbacks* allocator, VkDevice* out) {
    std::vector<const char*> extensions;
    for (const char* name : std::span(info.ppEnabledExtensionNames, info.enabledExtensionCount)) {
        // A name that neither knows belongs to another layer, and the loader deals with it.
        const bool is_foreign = layer.serves_programs && !layer.is_real(name);
        if (layer.model.is_emulated() && !layer.offers(name) && !is_foreign)
            return VK_ERROR_EXTENSION_NOT_PRESENT;
        if (!layer.model.is_emulated() || layer.is_real(name)) extensions.push_back(name);
    }
    VkDeviceCreateInfo real = info;

    // The device below never hears of sparse binding that is not its own.
    const auto* chained = find_input<VkPhysicalDeviceFeatures2>(
        info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
    const VkPhysicalDeviceFeatures* asked =
        chained != nullptr ? &chained->features : info.pEnabledFeatures;
    const bool hides_sparse = layer.sparse != SparseBinding::below && asked != nullptr &&
                              asked->sparseBinding != VK_FALSE;
    if (hides_sparse && layer.sparse == SparseBinding::absent) return VK_ERROR_FEATURE_NOT_PRESENT;
    const Unlinked features2(real.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                             hides_sparse);
    VkPhysicalDeviceFeatures features{};
    if (hides_sparse) {
        features = *asked;
        set_sparse_features(features, false);
        real.pEnabledFeatures = &features;
    }
    layer.imports_memory = hides_sparse || layer.meter;
    if (layer.imports_memory) enable_once(extensions, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);

    real.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
    real.ppEnabledExtensionNames = extensions.data();
    const Unlinked priority(real.pNext,
                            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT,
                            layer.hides_priority);
    const Unlinked pageable(
        real.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT,
        !layer.is_real(VK_EXT_PAGEABLE_DEVICE_LOCAL_MEMORY_EXTENSION_NAME));
    const float queue_priority = 1;
    const VkDeviceQueueCreateInfo one_queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                            nullptr,
                                            0,
                                            layer.real_family,
                                            1,
                                            &queue_priority};
    if (layer.shares_one_queue() && info.queueCreateInfoCount != 0) {
        real.queueCreateInfoCount = 1;
        real.pQueueCreateInfos = &one_queue;
    }
    const VkResult result =
        layer.vk.vkCreateDevice(layer.below.physical_device, &real, allocator, out);
    if (result != VK_SUCCESS) return result;

    layer.device = *out;
    layer.vk.load_device(*out);
    for (const auto& queues : std::span(real.pQueueCreateInfos, real.queueCreateInfoCount)) {
        layer.families.push_back(queues.queueFamilyIndex);
    }
    if (layer.below.mirror_timelines) layer.mirror.emplace(layer.vk, *out, layer.families[0]);
    if (layer.shares_one_queue())
        share_one_queue(layer, {info.pQueueCreateInfos, info.queueCreateInfoCount});
    layer.device_registration.emplace(*out, layer);
    return VK_SUCCESS;
}

void destroy_device(Layer& layer, const VkAllocationCallbacks* allocator) {
    // A test that fails half way must not also crash or hang the driver.
    layer.drain();
    layer.binder.reset();
    destroy_poison(layer);
    layer.mirror.reset();
    for (size_t kind = 0; kind < kObjectKinds && !layer.serves_programs; ++kind) {
        if (const uint64_t live = layer.objects(static_cast<ObjectKind>(kind)).live) {
            layer.report("vkDestroyDevice", live, " ", kObjectNames[kind], " leaked");
        }
    }
    {
        // Leaked memory goes with the device, and nothing may be written back to it later.
        const std::lock_guard lock(layer.accounts.mutex);
        for (auto& [memory, record] : layer.accounts.memories) {
            record.watched.reset();
            if (layer.serves_programs) uncommit(layer, record);
        }
    }
    layer.device_registration.reset();
    layer.vk.vkDestroyDevice(layer.device, allocator);
}

std::vector<VkExtensionProperties> offered_extensions(const MemoryModel& model,
                                                      std::vector<VkExtensionProperties> real,
                                                      bool serves_programs) {
    if (!model.is_emulated()) return real;
    std::erase_if(real, [serves_programs](const VkExtensionProperties& extension) {
        const std::string_view name = extension.extensionName;
        return serves_programs && std::ranges::any_of(kHiddenPrefixes, [name](auto prefix) {
                   return name.starts_with(prefix);
               });
    });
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

EntryPoints program_hooks() {
    // Their handles' extensions are hidden.
    static constexpr auto kNotExternal = [](VkPhysicalDevice, auto, auto* out) {
        *out = {out->sType, out->pNext};
    };
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkGetPhysicalDeviceExternalFenceProperties, kNotExternal),
        VIDMM_ENTRY(vkGetPhysicalDeviceExternalSemaphoreProperties, kNotExternal),
    };
    return table;
}

EntryPoints instance_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkGetPhysicalDeviceProperties, get_properties),
        VIDMM_ENTRY(vkGetPhysicalDeviceProperties2, get_properties2),
        VIDMM_ENTRY(vkGetPhysicalDeviceImageFormatProperties, get_image_format_properties),
        VIDMM_ENTRY(vkGetPhysicalDeviceImageFormatProperties2, get_image_format_properties2),
        VIDMM_ENTRY(vkGetPhysicalDeviceFeatures, get_features),
        VIDMM_ENTRY(vkGetPhysicalDeviceFeatures2, get_features2),
        VIDMM_ENTRY(vkGetPhysicalDeviceMemoryProperties, get_memory_properties),
        VIDMM_ENTRY(vkGetPhysicalDeviceMemoryProperties2, get_memory_properties2),
        VIDMM_ENTRY(vkGetPhysicalDeviceQueueFamilyProperties, get_queue_families),
        VIDMM_ENTRY(vkGetPhysicalDeviceQueueFamilyProperties2, get_queue_families2),
        VIDMM_ENTRY(vkEnumerateDeviceExtensionProperties, enumerate_extensions),
        VIDMM_ENTRY(vkCreateDevice, create_own_device),
        VIDMM_ENTRY(vkDestroyDevice, destroy_own_device),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
