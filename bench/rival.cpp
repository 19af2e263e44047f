#include "rival.hpp"

namespace vidmm::bench {

std::vector<VmaSettings> single_thread_settings() {
    constexpr VmaAllocatorCreateFlags kNoLocks = VMA_ALLOCATOR_CREATE_EXTERNALLY_SYNCHRONIZED_BIT;
    return {
        {"VMA, defaults"},
        {"VMA, no locks, own pool", 0, kNoLocks, 0, true},
        {"VMA, no locks, own pool, min time", VMA_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT, kNoLocks,
         0, true},
        {"VMA, no locks, own pool, min memory", VMA_ALLOCATION_CREATE_STRATEGY_MIN_MEMORY_BIT,
         kNoLocks, 0, true},
    };
}

Vma::Vma(const Device& device, const VmaSettings& settings) : settings_(settings) {
    const VmaVulkanFunctions functions{.vkGetInstanceProcAddr = device.desc.get_instance_proc_addr,
                                       .vkGetDeviceProcAddr = device.desc.get_device_proc_addr};
    const VmaAllocatorCreateInfo info{.flags = settings.flags,
                                      .physicalDevice = device.desc.physical_device,
                                      .device = device.desc.device,
                                      .preferredLargeHeapBlockSize = settings.block_size,
                                      .pVulkanFunctions = &functions,
                                      .instance = device.desc.instance,
                                      .vulkanApiVersion = VK_API_VERSION_1_2};
    check(vmaCreateAllocator(&info, &allocator));
}

Vma::~Vma() {
    for (VmaPool pool : pools_) vmaDestroyPool(allocator, pool);
    vmaDestroyAllocator(allocator);
}

VmaAllocationCreateInfo Vma::request(bool mapped) {
    VmaAllocationCreateInfo request{.flags = settings_.strategy};
    if (mapped) {
        request.flags |= VMA_ALLOCATION_CREATE_MAPPED_BIT;
        request.requiredFlags =
            VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    }
    request.preferredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    if (settings_.own_pool) {
        VmaPoolCreateInfo pool{.flags = VMA_POOL_CREATE_IGNORE_BUFFER_IMAGE_GRANULARITY_BIT};
        check(vmaFindMemoryTypeIndex(allocator, UINT32_MAX, &request, &pool.memoryTypeIndex));
        check(vmaCreatePool(allocator, &pool, &request.pool));
        pools_.push_back(request.pool);
    }
    return request;
}

void Graveyard::destroy(const VmaObject& object) const {
    if (object.view != VK_NULL_HANDLE) {
        device_.vk.vkDestroyImageView(device_.desc.device, object.view, nullptr);
    }
    if (object.image != VK_NULL_HANDLE) {
        vmaDestroyImage(allocator_, object.image, object.allocation);
    } else {
        vmaDestroyBuffer(allocator_, object.buffer, object.allocation);
    }
}

void Graveyard::collect(std::vector<VmaObject>& grave) const {
    for (const VmaObject& object : grave) destroy(object);
    grave.clear();
}

}  // namespace vidmm::bench
