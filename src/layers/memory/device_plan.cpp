#include "layers/memory/device_plan.hpp"

#include <vidmm/vidmm.h>
#include <vulkan/vk_layer.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "layers/environment.hpp"
#include "vulkan/transfer_encoder.hpp"

namespace vidmm::layers::memory {
namespace {

struct FeatureStructure {
    uint32_t type;
    uint32_t feature_count;
};

#include "layers/memory/registry.inc"

// In bytes; 0 if it is not known.
size_t size_in_device_chain(VkStructureType type) {
    switch (type) {
        case VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO: return sizeof(VkLayerDeviceCreateInfo);
        case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2: return sizeof(VkPhysicalDeviceFeatures2);
        case VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO:
            return sizeof(VkDeviceGroupDeviceCreateInfo);
        case VK_STRUCTURE_TYPE_DEVICE_DEVICE_MEMORY_REPORT_CREATE_INFO_EXT:
            return sizeof(VkDeviceDeviceMemoryReportCreateInfoEXT);
        case VK_STRUCTURE_TYPE_DEVICE_PRIVATE_DATA_CREATE_INFO:
        case VK_STRUCTURE_TYPE_DEVICE_MEMORY_OVERALLOCATION_CREATE_INFO_AMD:
        case VK_STRUCTURE_TYPE_DEVICE_DIAGNOSTICS_CONFIG_CREATE_INFO_NV:
            return sizeof(VkBaseInStructure) + sizeof(uint32_t);
        default: break;
    }
    const auto* known =
        std::ranges::find(kFeatureStructures, static_cast<uint32_t>(type), &FeatureStructure::type);
    if (known == std::end(kFeatureStructures)) return 0;
    return sizeof(VkBaseInStructure) + known->feature_count * sizeof(VkBool32);
}

bool holds_needed_feature(VkStructureType type) {
    return type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2 ||
           type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES ||
           type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES;
}

// The structures that have to be copied: all up to the last that may be changed.
std::vector<const VkBaseInStructure*> head_of_chain(const void* chain) {
    std::vector<const VkBaseInStructure*> head;
    vulkan::for_chain(chain, [&](VkStructureType, const void* structure) {
        head.push_back(static_cast<const VkBaseInStructure*>(structure));
    });
    while (!head.empty() && !holds_needed_feature(head.back()->sType)) head.pop_back();
    return head;
}

bool can_bind(const VkQueueFamilyProperties& family) {
    return (family.queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) != 0;
}

}  // namespace

DevicePlan::DevicePlan(const Gpu& gpu, const VkDeviceCreateInfo& given)
    : info(given),
      tier(gpu.tier()),
      gpu_(gpu),
      extensions_(given.ppEnabledExtensionNames,
                  given.ppEnabledExtensionNames + given.enabledExtensionCount),
      queue_infos_(given.pQueueCreateInfos, given.pQueueCreateInfos + given.queueCreateInfoCount) {
    may_present = is_enabled(VK_KHR_SWAPCHAIN_EXTENSION_NAME);
    may_place_mappings = is_enabled("VK_EXT_map_memory_placed");
    for (const VkDeviceQueueCreateInfo& family : queue_infos_) {
        for (uint32_t index = 0; index < family.queueCount; ++index)
            queues.push_back({family.queueFamilyIndex, index, family.flags});
    }
    const std::optional<Tier> asked = gpu.instance.options.tier;
    if (asked > tier) {
        limit_reason_ = tier == Tier::off
                            ? "the device has less than Vulkan 1.2"
                            : "the device has no system memory apart from its video memory";
    }
    if (tier != Tier::off) {
        check_extensions();
        check_chain();
    }
    const std::string unsafe = limit_reason_;
    if (tier >= Tier::buffers) choose_queues();
    // Where `auto` finds no sparse binding, spilling is simply its choice.
    if (const std::string& reason = asked ? limit_reason_ : unsafe; !reason.empty())
        say("paging is `" + name_of(tier) + "`, since " + reason);
    if (tier == Tier::off) return;
    copy_chain();
    enable_features();
    enable_priorities();
}

void DevicePlan::limit(Tier most, const std::string& reason) {
    if (tier <= most) return;
    tier = most;
    limit_reason_ = reason;
}

bool DevicePlan::is_enabled(std::string_view extension) const {
    return std::ranges::find(extensions_, extension) != extensions_.end();
}

bool DevicePlan::is_supported(std::string_view extension) const {
    return std::ranges::any_of(supported_, [&](const VkExtensionProperties& one) {
        return one.extensionName == extension;
    });
}

void DevicePlan::check_extensions() {
    const NextInstance& next = gpu_.instance.next;
    uint32_t count = 0;
    next.EnumerateDeviceExtensionProperties(gpu_.handle, nullptr, &count, nullptr);
    supported_.resize(count);
    next.EnumerateDeviceExtensionProperties(gpu_.handle, nullptr, &count, supported_.data());

    for (const std::string_view extension : extensions_) {
        const std::string_view name = extension.substr(extension.starts_with("VK_") ? 3 : 0);
        if (std::ranges::binary_search(kHarmlessExtensions, name)) continue;
        // An unknown one could hand a virtual VkDeviceMemory to the driver.
        limit(std::ranges::binary_search(kSpillOnlyExtensions, name) ? Tier::spill : Tier::off,
              "the program enables " + trace::excerpt(extension) +
                  ", which is not known to be harmless");
    }
}

void DevicePlan::check_chain() {
    const auto* group = find_in<VkDeviceGroupDeviceCreateInfo>(
        info.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    if (group != nullptr && group->physicalDeviceCount > 1)
        limit(Tier::off, "the device is a group of GPUs");
    for (const VkBaseInStructure* structure : head_of_chain(info.pNext)) {
        if (size_in_device_chain(structure->sType) != 0) continue;
        limit(Tier::off,
              "the program chains a structure of unknown type " + std::to_string(structure->sType));
    }
}

template <class Suits>
std::optional<QueueId> DevicePlan::spare_queue(Suits suits) const {
    for (uint32_t family = 0; family < families_.size(); ++family) {
        if (!suits(families_[family]) ||
            std::ranges::count(queues, family, &QueueId::family) >= families_[family].queueCount)
            continue;
        const auto index = std::ranges::count_if(
            queues, [&](QueueId one) { return one.family == family && one.flags == 0; });
        return QueueId{family, static_cast<uint32_t>(index)};
    }
    return {};
}

void DevicePlan::add_queue(QueueId queue) {
    if (std::ranges::count(queues, queue) != 0) return;
    auto own = std::ranges::find_if(queue_infos_, [&](const VkDeviceQueueCreateInfo& one) {
        return one.queueFamilyIndex == queue.family && one.flags == 0;
    });
    if (own == queue_infos_.end()) {
        own = queue_infos_.insert(own, {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = queue.family});
    }
    std::vector<float>& priorities = queue_priorities_.emplace_back(
        own->pQueuePriorities, own->pQueuePriorities + own->queueCount);
    // The program's queues stand still while it works.
    priorities.push_back(1);
    own->pQueuePriorities = priorities.data();
    ++own->queueCount;
    info.queueCreateInfoCount = static_cast<uint32_t>(queue_infos_.size());
    info.pQueueCreateInfos = queue_infos_.data();
}

void DevicePlan::choose_queues() {
    const NextInstance& next = gpu_.instance.next;
    VkPhysicalDeviceFeatures2 has{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    next.GetPhysicalDeviceFeatures2(gpu_.handle, &has);
    if (has.features.sparseBinding == VK_FALSE)
        return limit(Tier::spill, "the device has no sparse binding");
    uint32_t count = 0;
    next.GetPhysicalDeviceQueueFamilyProperties(gpu_.handle, &count, nullptr);
    families_.resize(count);
    next.GetPhysicalDeviceQueueFamilyProperties(gpu_.handle, &count, families_.data());

    // One of several queues may be waiting for a signal that another has yet to submit, and a bind
    // behind that wait would hold the other up for ever.
    const auto find = [&](auto suits) {
        const bool is_shared = queues.size() == 1 && suits(families_[queues[0].family]);
        return is_shared ? queues[0] : spare_queue(suits);
    };
    std::optional<QueueId> paging =
        find([](const auto& family) { return vulkan::can_transfer(family) && can_bind(family); });
    if (!paging) {
        sparse_queue = spare_queue(vulkan::only_binds);
        if (sparse_queue) paging = find(vulkan::can_transfer);
    }
    if (!paging) {
        sparse_queue.reset();
        return limit(Tier::spill, "the program leaves no queue free for paging");
    }
    paging_queue = *paging;
    add_queue(paging_queue);
    if (sparse_queue) add_queue(*sparse_queue);
}

template <class Structure>
Structure* DevicePlan::writable(VkStructureType type) {
    return const_cast<Structure*>(find_in<Structure>(info.pNext, type));
}

template <class Structure>
void DevicePlan::prepend(Structure& structure) {
    structure.pNext = const_cast<void*>(std::exchange(info.pNext, &structure));
}

// The program's chain is constant.
void DevicePlan::copy_chain() {
    const void** link = &info.pNext;
    for (const VkBaseInStructure* structure : head_of_chain(info.pNext)) {
        const size_t size = size_in_device_chain(structure->sType);
        void* copy = std::memcpy(copies_.emplace_back((size + 7) / 8).data(), structure, size);
        *std::exchange(link, static_cast<const void**>(copy) + 1) = copy;
    }
}

void DevicePlan::enable_features() {
    auto* vulkan12 = writable<VkPhysicalDeviceVulkan12Features>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    constexpr auto kTimelines = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES;
    if (vulkan12 != nullptr) {
        vulkan12->timelineSemaphore = VK_TRUE;
    } else if (auto* own = writable<VkPhysicalDeviceTimelineSemaphoreFeatures>(kTimelines)) {
        own->timelineSemaphore = VK_TRUE;
    } else {
        prepend(timelines_ = {kTimelines, nullptr, VK_TRUE});
    }
    const auto* addresses = find_in<VkPhysicalDeviceBufferDeviceAddressFeatures>(
        info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES);
    if ((vulkan12 != nullptr && vulkan12->bufferDeviceAddress != VK_FALSE) ||
        (addresses != nullptr && addresses->bufferDeviceAddress != VK_FALSE))
        features |= VIDMM_FEATURE_DEVICE_ADDRESS;
    if (is_supported(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) features |= VIDMM_FEATURE_MEMORY_BUDGET;

    if (tier >= Tier::buffers) {
        features |= VIDMM_FEATURE_SPARSE_BINDING;
        if (auto* all =
                writable<VkPhysicalDeviceFeatures2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2)) {
            all->features.sparseBinding = VK_TRUE;
        } else {
            if (info.pEnabledFeatures != nullptr) core_features_ = *info.pEnabledFeatures;
            core_features_.sparseBinding = VK_TRUE;
            info.pEnabledFeatures = &core_features_;
        }
    }
}

void DevicePlan::enable_priorities() {
    constexpr auto kPriorities = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT;
    constexpr auto kPageable =
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT;
    sets_priorities = is_supported(VK_EXT_PAGEABLE_DEVICE_LOCAL_MEMORY_EXTENSION_NAME) &&
                      !is_enabled(VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME) &&
                      !vulkan::chain_has(info.pNext, kPriorities) &&
                      !vulkan::chain_has(info.pNext, kPageable);
    if (!sets_priorities) return;
    prepend(priorities_ = {kPriorities, nullptr, VK_TRUE});
    prepend(pageable_ = {kPageable, nullptr, VK_TRUE});
    extensions_.push_back(VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME);
    extensions_.push_back(VK_EXT_PAGEABLE_DEVICE_LOCAL_MEMORY_EXTENSION_NAME);
    info.enabledExtensionCount = static_cast<uint32_t>(extensions_.size());
    info.ppEnabledExtensionNames = extensions_.data();
}

}  // namespace vidmm::layers::memory
