// The core's device, on Vulkan.
#pragma once

#include <mutex>

#include "vulkan/queue.hpp"
#include "vulkan/share_record.hpp"
#include "vulkan/views.hpp"

namespace vidmm::vulkan {

class VulkanDevice final : public core::Device {
public:
    VulkanDevice(core::HostMemory* memory, const vidmm_manager_desc& desc);

    bool read_budget(std::span<core::HeapReport> heaps) override;
    core::Allocated allocate(core::DeviceMemory& memory,
                             const core::AllocationExtras& extras) override;
    void free(core::DeviceMemory& memory) noexcept override;
    void set_priority(const core::DeviceMemory& memory, int priority) noexcept override;
    void make_spanning_buffer(core::DeviceMemory& memory) override;
    void flush(const core::DeviceMemory& memory, uint64_t offset, uint64_t size) override;
    void invalidate(const core::DeviceMemory& memory, uint64_t offset, uint64_t size) override;
    uint64_t create_object(const core::CreationInfo& info, uint64_t size, const void* chain,
                           core::MemoryRequirements& requirements) override;
    uint64_t bind(const core::CreationInfo& info, uint64_t object, const core::DeviceMemory& memory,
                  uint64_t offset) override;
    void destroy_object(const core::CreationInfo& info, uint64_t object) noexcept override;
    void name_object(const core::CreationInfo& info, uint64_t object,
                     const char* name) noexcept override;
    uint64_t create_whole_view(const core::CreationInfo& info, uint64_t image) override;
    void destroy_view(uint64_t view) noexcept override;
    uint64_t view(uint32_t owner, const core::TexelRange& texels) override {
        return bits_of(views_.get(owner, texels));
    }
    [[nodiscard]] core::Refusal refusal(const core::TexelRange& texels) const override {
        return views_.refusal(texels, limits_);
    }
    uint64_t view(uint32_t owner, const core::CreationInfo& info, uint64_t image,
                  const VkImageViewCreateInfo& view_info) override;
    [[nodiscard]] std::optional<VkStructureType> unknown_view_structure(
        const void* chain) const override {
        return Views::unknown_structure(chain);
    }
    void destroy_views(uint32_t owner) noexcept override { views_.destroy(owner); }
    [[nodiscard]] const char* refusal(uint32_t family,
                                      const core::Transfer& transfer) const override;
    [[nodiscard]] VkSemaphore semaphore(uint32_t queue) const override {
        return queues_[queue]->semaphore();
    }
    uint64_t completed_value(uint32_t queue) override;
    bool wait(const core::TimelineValues& values, uint64_t timeout_ns) override;
    VkCommandBuffer record(uint32_t queue, std::span<const core::Transfer> transfers,
                           uint64_t value, uint64_t completed_value) override {
        return queues_[queue]->record(transfers, value, completed_value);
    }
    [[nodiscard]] bool can_submit(uint32_t queue) const override {
        return queues_[queue]->can_submit();
    }
    void submit(const vidmm_ticket& ticket, const core::CallersWork& work) override {
        queues_[ticket.queue]->submit(ticket, work);
    }

    void stage_binds(uint32_t queue, std::span<const core::Transfer> transfers,
                     const core::TimelineValues& after) override;
    void submit_binds(vidmm_ticket& ticket) override;
    bool wait_for_binds(uint64_t timeout_ns) override;

    [[nodiscard]] const Dispatch& dispatch() const { return vk_; }
    [[nodiscard]] uint32_t family(uint32_t queue) const { return queues_[queue]->desc().family; }
    [[nodiscard]] SparseBinder& binder(uint32_t queue) const;
    [[nodiscard]] bool can_bind_pages(uint32_t queue) const;
    // As a mask; 0 if there is only one.
    [[nodiscard]] uint64_t all_families() const;
    [[nodiscard]] CreationInfoCache& creation_infos() { return creation_infos_; }
    // What the offset of a slice with that usage must be a multiple of.
    [[nodiscard]] uint64_t slice_alignment(VkBufferUsageFlags usage) const;
    // The queue families, as a mask, that must share a resource of this queue's for the paging
    // queue to move it; 0 if none need to.
    [[nodiscard]] uint64_t paging_families(uint32_t queue) const { return paging_families_[queue]; }
    [[nodiscard]] uint64_t max_buffer_size() const { return max_buffer_size_; }
    [[nodiscard]] uint64_t import_alignment() const { return import_alignment_; }
    [[nodiscard]] uint32_t importable_types(void* data) const;

    [[nodiscard]] DeviceIdentity identity() const;
    // Why it cannot be shared, or null.
    [[nodiscard]] const char* sharing_refusal(const VulkanCreationInfo& info) const;
    [[nodiscard]] os::Descriptor export_memory(const core::DeviceMemory& memory) const;

private:
    [[nodiscard]] bool has(uint32_t feature) const { return (features_ & feature) != 0; }
    [[nodiscard]] bool tells_buffer_size(core::HostMemory* memory) const;
    void read_limits(core::HostMemory* memory);
    void describe_paging_queue(const vidmm_manager_desc& desc);
    [[nodiscard]] bool has_sparse_binding(const Queue& queue) const;
    // Of a family that can do nothing else, so that no ticket goes there; or null.
    [[nodiscard]] VkQueue sparse_only_queue() const;
    void describe_slices(const vidmm_manager_desc& desc);
    VkResult import_memory(VkMemoryAllocateInfo info, int borrowed, VkDeviceMemory& memory) const;
    VkBuffer create_buffer(const VkBufferCreateInfo& info,
                           core::MemoryRequirements& requirements) const;
    // Returns the buffer's device address, or 0.
    uint64_t bind_buffer(VkBufferUsageFlags usage, VkBuffer buffer,
                         const core::DeviceMemory& memory, uint64_t offset) const;
    [[nodiscard]] VkMappedMemoryRange atoms(const core::DeviceMemory& memory, uint64_t offset,
                                            uint64_t size) const;

    const Dispatch vk_;
    uint32_t features_;
    VkPhysicalDeviceLimits limits_{};
    uint64_t import_alignment_ = 0;
    uint64_t max_buffer_size_ = UINT64_MAX;
    uint32_t lazy_types_ = 0;
    core::Vector<VkQueueFamilyProperties> family_properties_;
    std::array<uint32_t, VIDMM_MAX_QUEUES> families_{};
    std::array<uint64_t, VIDMM_MAX_QUEUES> paging_families_{};
    VkBufferCreateInfo spanning_info_{};
    CreationInfoCache creation_infos_;
    core::Vector<core::Owned<Queue>> queues_;
    Views views_;
    std::mutex sparse_only_mutex_;  // Guards that queue, which all families share.
};

}  // namespace vidmm::vulkan
