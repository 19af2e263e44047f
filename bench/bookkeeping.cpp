// The host memory that a resource costs, seen through the allocation callbacks.
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "harness.hpp"
#include "makers.hpp"

namespace vidmm::bench {
namespace {

// Counts the bytes that a manager holds. The phantom device takes none for its objects.
class CountingAllocator {
public:
    uint64_t live_bytes = 0;
    const VkAllocationCallbacks callbacks{this, allocate, reallocate, release};

private:
    static void* allocate(void* user, size_t size, size_t alignment, VkSystemAllocationScope) {
        auto* self = static_cast<CountingAllocator*>(user);
        void* memory = std::aligned_alloc(alignment, (size + alignment - 1) & ~(alignment - 1));
        if (memory != nullptr) self->live_bytes += malloc_usable_size(memory);
        return memory;
    }
    static void release(void* user, void* memory) {
        static_cast<CountingAllocator*>(user)->live_bytes -= malloc_usable_size(memory);
        std::free(memory);
    }
    static void* reallocate(void* user, void* old, size_t size, size_t alignment,
                            VkSystemAllocationScope scope) {
        void* memory = size != 0 ? allocate(user, size, alignment, scope) : nullptr;
        if (size != 0 && memory == nullptr) return nullptr;
        if (memory != nullptr && old != nullptr) {
            std::memcpy(memory, old, std::min(size, malloc_usable_size(old)));
        }
        release(user, old);
        return memory;
    }
};

template <class Make>
Score bytes_for_each(const char* name, const Device& device, const Make& make) {
    constexpr uint32_t kCount = 100'000;
    CountingAllocator allocator;
    vidmm_manager_desc desc = device.desc;
    desc.allocator = &allocator.callbacks;
    const auto subject = std::make_shared<Subject>(device, desc);
    const uint64_t before = allocator.live_bytes;
    for (uint32_t i = 0; i < kCount; ++i) make(subject);
    return {name, static_cast<double>(allocator.live_bytes - before) / kCount};
}

auto buffers(const vidmm_buffer_desc& desc) {
    return [desc](const std::shared_ptr<Subject>& subject) {
        subject->create_buffer(4 * KiB, kBufferUsage, desc);
    };
}

auto images(vidmm_residence residence) {
    return [residence](const std::shared_ptr<Subject>& subject) {
        const VkImageCreateInfo info = texture_info(32, 32);
        const vidmm_image_desc desc{.info = &info, .residence = residence};
        vidmm_resource image = 0;
        check(vidmm_create_image(subject->mm, &desc, &image));
    };
}

void make_memory(const std::shared_ptr<Subject>& subject) {
    vidmm_resource memory = 0;
    VidmmMemoryMaker{subject}.make({0, 4 * KiB, 256}, memory);
}

}  // namespace

void bookkeeping(Run& run) {
    const Device device(Path::phantom);
    const std::vector<Score> scores{
        bytes_for_each("raw memory", device, make_memory),
        bytes_for_each("slice", device, buffers({.flags = VIDMM_CREATE_SLICE})),
        bytes_for_each("pinned buffer", device, buffers({})),
        bytes_for_each("pinned image", device, images(VIDMM_PINNED)),
        bytes_for_each("movable buffer", device, buffers({.residence = VIDMM_PREFERRED})),
        bytes_for_each("movable image", device, images(VIDMM_PREFERRED)),
    };
    double most = 0;
    for (const Score& score : scores) most = std::max(most, score.value);
    run.report({.key = "bookkeeping_bytes", .value = most, .unit = "B", .at_most = 256}, scores,
               "B");
}

}  // namespace vidmm::bench
