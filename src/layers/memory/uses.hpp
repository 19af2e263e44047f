// Follows which buffers and images the program's command buffers name. What it misses costs only
// speed. Any thread may call it; its lock is taken after the device's.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "core/base/mutex.hpp"
#include "layers/memory/descriptors.hpp"

namespace vidmm::layers::memory {

class Uses {
public:
    Uses() { invalidate_caches(); }

    // With no resource worth following, there is nothing that a command could name.
    [[nodiscard]] bool is_needed() const {
        return watched_count.load(std::memory_order_relaxed) != 0;
    }
    std::atomic<uint64_t> watched_count{0};
    // Heat would decide nothing, so a command buffer that runs only once needs no list.
    std::atomic<bool> is_memory_ample{false};

    void add_commands(VkCommandPool pool, std::span<const VkCommandBuffer> all, bool are_secondary);
    void remove_commands(VkCommandPool pool, std::span<const VkCommandBuffer> all);
    void remove_pool(VkCommandPool pool);
    // Only the thread that records it may use it.
    UseList& list_of(VkCommandBuffer commands);

    void add_sets(VkDescriptorPool pool, std::span<const VkDescriptorSet> sets);
    void remove_sets(VkDescriptorPool pool, std::span<const VkDescriptorSet> sets);
    void remove_pool(VkDescriptorPool pool);
    void update(std::span<const VkWriteDescriptorSet> writes,
                std::span<const VkCopyDescriptorSet> copies);
    void update(VkDescriptorSet set, VkDescriptorUpdateTemplate with, const void* data);
    void push(UseList& list, VkDescriptorUpdateTemplate with, const void* data);
    void add_template(VkDescriptorUpdateTemplate handle,
                      const VkDescriptorUpdateTemplateCreateInfo& info);
    void remove_template(VkDescriptorUpdateTemplate handle);

    // For a view or a framebuffer. No `parts` removes it.
    void set_parts(Use::Kind kind, uint64_t handle, std::span<const Use> parts);

    // Appends the buffers and images behind a use. `submission` counts from 1.
    void resolve(const Use& use, uint64_t submission, std::vector<Use>& found);

private:
    // Threads remember their last command buffer's list, for as long as this stays the same.
    static inline std::atomic<uint64_t> cache_epoch{1};
    static void invalidate_caches() { cache_epoch.fetch_add(1, std::memory_order_release); }

    void expand(const Use& use, uint64_t submission, std::vector<Use>& found);

    core::Mutex mutex_;  // Guards the rest, but for the contents of a list.
    std::unordered_map<VkCommandBuffer, UseList> lists_;
    std::unordered_map<VkCommandPool, std::unordered_set<VkCommandBuffer>> command_pools_;
    struct PooledSet : DescriptorSet {
        size_t position = 0;  // In its pool's list.
    };
    std::unordered_map<VkDescriptorSet, PooledSet> sets_;
    std::unordered_map<VkDescriptorPool, std::vector<VkDescriptorSet>> descriptor_pools_;
    std::unordered_map<VkDescriptorUpdateTemplate, std::vector<VkDescriptorUpdateTemplateEntry>>
        templates_;
    std::array<std::unordered_map<uint64_t, Use>, 2> views_;  // Of buffers, then of images.
    std::unordered_map<uint64_t, std::vector<Use>> framebuffers_;
};

}  // namespace vidmm::layers::memory
