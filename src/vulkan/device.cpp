// The part of VulkanDevice that learns about the device, and follows its timelines.
#include "vulkan/device.hpp"

#include <string_view>

#include "vulkan/memory_types.hpp"
#include "vulkan/transfer_encoder.hpp"

namespace vidmm::vulkan {

VulkanDevice::VulkanDevice(core::HostMemory* memory, const vidmm_manager_desc& desc)
    : vk_(desc),
      features_(desc.features),
      family_properties_(memory),
      creation_infos_(memory, vk_),
      queues_(memory),
      views_(memory, vk_) {
    read_limits(memory);
    uint32_t family_count = 0;
    vk_.vkGetPhysicalDeviceQueueFamilyProperties(vk_.physical_device, &family_count, nullptr);
    family_properties_.resize(family_count);
    vk_.vkGetPhysicalDeviceQueueFamilyProperties(vk_.physical_device, &family_count,
                                                 family_properties_.data());
    queues_.reserve(desc.queue_count);
    for (const vidmm_queue_desc& queue : std::span(desc.queues, desc.queue_count)) {
        if (queue.family >= family_count) {
            core::fail(VIDMM_ERROR_BAD_QUEUE,
                       "queue %zu has family %u, and the device has %u families", queues_.size(),
                       queue.family, family_count);
        }
        topology_.queue_transfers[queues_.size()] = can_transfer(family_properties_[queue.family]);
        queues_.push_back(core::make_owned<Queue>(memory, memory, vk_, queue));
    }
    describe_paging_queue(desc);
    describe_slices(desc);
}

uint64_t VulkanDevice::all_families() const {
    uint64_t all = 0;
    for (const auto& queue : queues_) all |= uint64_t{1} << queue->desc().family;
    return std::has_single_bit(all) ? 0 : all;
}

void VulkanDevice::describe_paging_queue(const vidmm_manager_desc& desc) {
    const uint32_t paging = core::paging_queue_of(desc);
    if (paging == core::kNone) return;
    const uint32_t family = desc.queues[paging].family;
    if (!topology_.queue_transfers[paging])
        core::fail(VIDMM_ERROR_BAD_QUEUE, "the paging queue's family %u cannot transfer", family);
    // It may be handed over to any of them.
    for (uint32_t queue = 0; queue < paging; ++queue)
        paging_families_[queue] = desc.queues[queue].family != family ? all_families() : 0;
}

bool VulkanDevice::tells_buffer_size(core::HostMemory* memory) const {
    VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    vk_.vkGetPhysicalDeviceProperties2(vk_.physical_device, &properties);
    if (properties.properties.apiVersion >= VK_MAKE_API_VERSION(0, 1, 3, 0)) return true;
    const auto enumerate = [this](uint32_t& count, VkExtensionProperties* extensions) {
        check(vk_.vkEnumerateDeviceExtensionProperties(vk_.physical_device, nullptr, &count,
                                                       extensions),
              "vkEnumerateDeviceExtensionProperties");
    };
    uint32_t count = 0;
    enumerate(count, nullptr);
    core::Vector<VkExtensionProperties> extensions(count, memory);
    enumerate(count, extensions.data());
    return std::ranges::any_of(extensions, [](const VkExtensionProperties& extension) {
        return extension.extensionName == std::string_view("VK_KHR_maintenance4");
    });
}

void VulkanDevice::read_limits(core::HostMemory* host_memory) {
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
    VkPhysicalDeviceMaintenance3Properties sizes{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
        .pNext = has(VIDMM_FEATURE_HOST_IMPORT) ? &host : nullptr};
    VkPhysicalDeviceMaintenance4PropertiesKHR buffers{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES_KHR, .pNext = &sizes};
    VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                           .pNext = &sizes};
    if (tells_buffer_size(host_memory)) properties.pNext = &buffers;
    vk_.vkGetPhysicalDeviceProperties2(vk_.physical_device, &properties);
    limits_ = properties.properties.limits;
    import_alignment_ = host.minImportedHostPointerAlignment;

    VkPhysicalDeviceMemoryProperties2 memory{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
    vk_.vkGetPhysicalDeviceMemoryProperties2(vk_.physical_device, &memory);
    topology_.is_unified =
        properties.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    rank_memory_types(memory.memoryProperties, topology_);
    lazy_types_ = types_with(memory.memoryProperties, VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT);
    topology_.granularity = std::bit_ceil(limits_.bufferImageGranularity);
    topology_.flush_atom =
        topology_.noncoherent_types != 0 ? std::bit_ceil(limits_.nonCoherentAtomSize) : 1;
    topology_.max_block_size =
        sizes.maxMemoryAllocationSize != 0 ? sizes.maxMemoryAllocationSize : UINT64_MAX;
    if (buffers.maxBufferSize != 0) max_buffer_size_ = buffers.maxBufferSize;
    topology_.max_buffer_size = std::min(max_buffer_size_, topology_.max_block_size);
    topology_.max_block_count = limits_.maxMemoryAllocationCount;
    topology_.sparse_address_space =
        has(VIDMM_FEATURE_SPARSE_BINDING) ? limits_.sparseAddressSpaceSize : 0;
    topology_.has_names = has(VIDMM_FEATURE_DEBUG_NAMES);
    topology_.has_priorities = has(VIDMM_FEATURE_MEMORY_PRIORITY);
    topology_.can_change_priorities = vk_.vkSetDeviceMemoryPriorityEXT != nullptr;
}

const char* VulkanDevice::refusal(uint32_t family, const core::Transfer& transfer) const {
    return transfer_refusal(family_properties_[family], transfer);
}

void VulkanDevice::describe_slices(const vidmm_manager_desc& desc) {
    uint32_t count = 0;
    for (const vidmm_queue_desc& queue : std::span(desc.queues, desc.queue_count)) {
        if (std::count(families_.begin(), families_.begin() + count, queue.family) == 0) {
            families_[count++] = queue.family;
        }
    }
    constexpr VkBufferUsageFlags kUsual =
        VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
        VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
        VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
        VK_BUFFER_USAGE_INDEX_BUFFER_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT |
        VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT;
    spanning_info_ = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = 64 * core::kKiB,
        .usage = kUsual | desc.extra_slice_usage,
        .sharingMode = count > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = count,
        .pQueueFamilyIndices = families_.data()};
    if (has(VIDMM_FEATURE_DEVICE_ADDRESS))
        spanning_info_.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

    // Buffers of one usage all accept the same types.
    core::MemoryRequirements requirements;
    vk_.vkDestroyBuffer(vk_.device, create_buffer(spanning_info_, requirements), vk_.allocator);
    topology_.slice_usage = spanning_info_.usage;
    topology_.slice_types = requirements.accepted_types;
    topology_.block_unit =
        std::max<uint64_t>({topology_.block_unit, requirements.alignment, topology_.flush_atom});
}

uint64_t VulkanDevice::slice_alignment(VkBufferUsageFlags usage) const {
    constexpr VkBufferUsageFlags kTexel =
        VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT;
    uint64_t alignment = 16;
    if ((usage & VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT) != 0)
        alignment = std::max<uint64_t>(alignment, limits_.minUniformBufferOffsetAlignment);
    if ((usage & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT) != 0)
        alignment = std::max<uint64_t>(alignment, limits_.minStorageBufferOffsetAlignment);
    if ((usage & VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR) != 0)
        alignment = std::max<uint64_t>(alignment, 256);
    if ((usage & kTexel) != 0)
        alignment = std::max<uint64_t>(alignment, limits_.minTexelBufferOffsetAlignment);
    return alignment;
}

uint32_t VulkanDevice::importable_types(void* data) const {
    VkMemoryHostPointerPropertiesEXT properties{
        .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    check(
        vk_.vkGetMemoryHostPointerPropertiesEXT(
            vk_.device, VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT, data, &properties),
        "vkGetMemoryHostPointerPropertiesEXT");
    return properties.memoryTypeBits;
}

bool VulkanDevice::read_budget(std::span<core::HeapReport> heaps) {
    if (!has(VIDMM_FEATURE_MEMORY_BUDGET)) return false;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
    vk_.vkGetPhysicalDeviceMemoryProperties2(vk_.physical_device, &memory);
    for (uint32_t heap = 0; heap < topology_.heap_count; ++heap) {
        heaps[heap] = {budget.heapBudget[heap], budget.heapUsage[heap]};
    }
    return true;
}

uint64_t VulkanDevice::completed_value(uint32_t queue) {
    uint64_t value = 0;
    check(vk_.vkGetSemaphoreCounterValue(vk_.device, semaphore(queue), &value),
          "vkGetSemaphoreCounterValue");
    return value;
}

bool VulkanDevice::wait(const core::TimelineValues& values, uint64_t timeout_ns) {
    std::array<VkSemaphore, VIDMM_MAX_QUEUES> semaphores{};
    for (uint32_t queue = 0; queue < queues_.size(); ++queue) semaphores[queue] = semaphore(queue);
    const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                   .semaphoreCount = static_cast<uint32_t>(queues_.size()),
                                   .pSemaphores = semaphores.data(),
                                   .pValues = values.data()};
    const VkResult result = vk_.vkWaitSemaphores(vk_.device, &info, timeout_ns);
    check(result, "vkWaitSemaphores");
    return result == VK_SUCCESS;
}

}  // namespace vidmm::vulkan
