// VMA as a contender, under each of the settings that could make it faster.
#pragma once

#include <vk_mem_alloc.h>

#include <array>
#include <vector>

#include "device.hpp"

namespace vidmm::bench {

struct VmaSettings {
    const char* name;
    VmaAllocationCreateFlags strategy = 0;
    VmaAllocatorCreateFlags flags = 0;
    uint64_t block_size = 0;  // Default: 256 MiB.
    bool own_pool = false;    // Spares the search for a memory type.
};

// As it comes, then each strategy with VMA's locks off and a pool chosen beforehand. vidmm keeps
// its locks and its handle checks.
std::vector<VmaSettings> single_thread_settings();

class Vma {
public:
    Vma(const Device& device, const VmaSettings& settings);
    ~Vma();
    Vma(const Vma&) = delete;
    Vma& operator=(const Vma&) = delete;

    // How to ask for video memory, or for mapped memory that the CPU writes. With `own_pool`, each
    // call makes a pool.
    VmaAllocationCreateInfo request(bool mapped);

    VmaAllocator allocator = nullptr;

private:
    VmaSettings settings_;
    std::vector<VmaPool> pools_;
};

// Either a buffer or an image, which may have a view.
struct VmaObject {
    VkBuffer buffer = VK_NULL_HANDLE;
    VkImage image = VK_NULL_HANDLE;
    VmaAllocation allocation = nullptr;
    VkImageView view = VK_NULL_HANDLE;
};

// What a VMA program writes for itself: objects wait here for the frame that last used them.
class Graveyard {
public:
    Graveyard(const Device& device, const Vma& vma)
        : device_(device), allocator_(vma.allocator), timeline_(device) {}
    ~Graveyard() {
        for (auto& grave : graves_) collect(grave);
    }
    Graveyard(const Graveyard&) = delete;
    Graveyard& operator=(const Graveyard&) = delete;

    // The one being recorded, from 1.
    [[nodiscard]] uint64_t frame() const { return timeline_.last_value() + 1; }
    void bury(const VmaObject& object, uint64_t last_use) {
        if (last_use <= finished_) return destroy(object);
        graves_[last_use % kFramesInFlight].push_back(object);
    }
    void end_frame() {
        finished_ = timeline_.end_frame();
        collect(graves_[finished_ % kFramesInFlight]);
    }

private:
    void destroy(const VmaObject& object) const;
    void collect(std::vector<VmaObject>& grave) const;

    const Device& device_;
    VmaAllocator allocator_;
    Timeline timeline_;
    uint64_t finished_ = 0;
    std::array<std::vector<VmaObject>, kFramesInFlight> graves_;
};

}  // namespace vidmm::bench
