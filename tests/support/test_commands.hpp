// The tests' own command buffers and host-visible memory, kept apart from the manager under test.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <vector>

#include "devices/gpu.hpp"

namespace vidmm::test {

struct Scratch {
    VkBuffer buffer = VK_NULL_HANDLE;
    uint64_t offset = 0;
    uint8_t* data = nullptr;
};

struct TimelinePoint {
    VkSemaphore semaphore = VK_NULL_HANDLE;
    uint64_t value = 0;
};

// What one batch records. It belongs to one thread until it is handed back.
struct Recording {
    struct Chunk {
        VkBuffer buffer = VK_NULL_HANDLE;
        VkDeviceMemory memory = VK_NULL_HANDLE;
        uint8_t* data = nullptr;
        uint64_t size = 0;
        uint64_t used = 0;
    };

    uint32_t family = 0;
    VkCommandPool pool = VK_NULL_HANDLE;
    std::vector<VkCommandBuffer> commands;
    std::vector<Chunk> chunks;
    std::vector<std::function<void()>> checks;
    TimelinePoint end;
};

// Thread-safe. Its own Vulkan calls shrug off a fault that was meant for the manager.
class TestCommands {
public:
    explicit TestCommands(devices::Gpu& gpu);
    ~TestCommands();
    TestCommands(const TestCommands&) = delete;
    TestCommands& operator=(const TestCommands&) = delete;

    Recording take(uint32_t family);
    VkCommandBuffer begin_commands(Recording& recording);
    // Also flushes the scratch memory.
    void end_commands(Recording& recording);
    Scratch allocate(Recording& recording, uint64_t size);
    // Of the whole image, between all earlier work and all later work.
    void transition(VkCommandBuffer commands, VkImage image, VkImageAspectFlags aspects,
                    VkImageLayout from, VkImageLayout to) const;
    void transition(VkCommandBuffer commands, VkImage image, const VkImageSubresourceRange& range,
                    VkImageLayout from, VkImageLayout to) const;

    void give_back(Recording recording);
    void keep_until(TimelinePoint end, Recording recording);
    // Runs the checks of the recordings that the GPU has finished.
    void collect();

    [[nodiscard]] VkSemaphore create_timeline();
    VkResult submit(uint32_t queue, std::span<const TimelinePoint> waits,
                    std::span<const VkCommandBuffer> commands, TimelinePoint signal);
    // Scratch memory that the emulation counts as video memory.
    [[nodiscard]] uint64_t local_bytes() const;

private:
    Recording::Chunk create_chunk(uint64_t size);
    void destroy_chunk(const Recording::Chunk& chunk);
    void synchronize(const Recording& recording, PFN_vkFlushMappedMemoryRanges function);

    devices::Gpu& gpu_;
    const devices::Functions& vk_;
    VkDevice device_;
    uint32_t memory_type_ = 0;
    bool is_local_ = false;

    mutable std::mutex mutex_;  // Guards the rest.
    std::list<Recording> idle_;
    std::list<Recording> running_;
    std::vector<VkSemaphore> semaphores_;
    uint64_t chunk_bytes_ = 0;
};

}  // namespace vidmm::test
