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

template <Kind kind>
void make_one(const std::shared_ptr<Subject>& subject) {
    vidmm_resource resource = 0;
    VidmmMaker<kind>{subject}.make(kind == Kind::image ? Step{0, 32, 32} : Step{0, 4 * KiB, 256},
                                   resource);
}

}  // namespace

void bookkeeping(Run& run) {
    const Device device(Path::phantom);
    const std::vector<Score> scores{
        bytes_for_each("raw memory", device, make_one<Kind::memory>),
        bytes_for_each("slice", device, make_one<Kind::slice>),
        bytes_for_each("pinned buffer", device, make_one<Kind::buffer>),
        bytes_for_each("pinned image", device, make_one<Kind::image>),
        bytes_for_each("movable buffer", device,
                       [](const std::shared_ptr<Subject>& subject) {
                           subject->create_buffer(4 * KiB, kBufferUsage,
                                                  {.residence = VIDMM_PREFERRED});
                       }),
        bytes_for_each("movable image", device,
                       [](const std::shared_ptr<Subject>& subject) {
                           const VkImageCreateInfo info = texture_info(32, 32);
                           const vidmm_image_desc desc{.info = &info, .residence = VIDMM_PREFERRED};
                           vidmm_resource image = 0;
                           check(vidmm_create_image(subject->mm, &desc, &image));
                       }),
    };
    double most = 0;
    for (const Score& score : scores) most = std::max(most, score.value);
    run.report({.key = "bookkeeping_bytes", .value = most, .unit = "B", .at_most = 192}, scores,
               "B");
}

}  // namespace vidmm::bench
