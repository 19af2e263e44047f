// Many resources in a large budget, for the benchmarks of how cost grows.
#pragma once

#include <algorithm>
#include <random>

#include "harness.hpp"
#include "subject.hpp"

namespace vidmm::bench {

inline constexpr uint64_t kScalingBudget = 8 * GiB;
inline constexpr VkBufferUsageFlags kStorageUsage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;

using Resources = std::vector<vidmm_resource>;

inline vidmm_manager_desc with_budget(const Device& device,
                                      vidmm_policy policy = VIDMM_POLICY_DEFAULT) {
    vidmm_manager_desc desc = device.desc;
    desc.budget = kScalingBudget;
    desc.policy = policy;
    return desc;
}

// In an order that has nothing to do with where they lie.
inline Resources shuffled(Resources resources) {
    std::shuffle(resources.begin(), resources.end(), std::mt19937(1));
    return resources;
}

inline uint32_t many_resources(const Run& run) {
    return run.quick ? 4'000 : 100'000;
}

// Afterwards all that was submitted has run and retired.
inline void finish_frames(Subject& subject) {
    for (size_t frame = 0; frame < kFramesInFlight; ++frame) subject.end_frame();
}

// Movable buffers of varied sizes that have contents, and together take `load` times the budget.
class Population {
public:
    Population(const vidmm_manager_desc& desc, const Device& device, uint32_t count, double load,
               vidmm_residence residence = VIDMM_REQUIRED)
        : subject(device, desc),
          mean_size(static_cast<uint64_t>(load * kScalingBudget / count)),
          buffers(count) {
        std::mt19937 random(1);
        std::uniform_int_distribution<uint64_t> size(mean_size / 2, mean_size * 3 / 2);
        for (uint32_t i = 0; i < count; ++i) {
            buffers[i] =
                subject.create_buffer(size(random), kStorageUsage, {.residence = residence});
            subject.use(buffers[i], VIDMM_WRITE);
            if ((i + 1) % (count / 20) == 0) subject.end_frame();
        }
        buffers = shuffled(std::move(buffers));
    }

    // Goes round the buffers from `first` on, and gives the next `count` outside video memory.
    Resources next_absent(size_t count, size_t first = 0) {
        Resources absent;
        for (size_t seen = first; seen < buffers.size() && absent.size() < count; ++seen) {
            place_ = std::max((place_ + 1) % buffers.size(), first);
            vidmm_resource_info info{.struct_size = sizeof info};
            check(vidmm_query(subject.mm, buffers[place_], &info));
            if (info.residency != VIDMM_IN_VIDEO_MEMORY) absent.push_back(buffers[place_]);
        }
        return absent;
    }

    // A twentieth of the population in each frame. They are written, so none has a clean copy.
    void page_in(const Resources& absent) {
        for (size_t i = 0; i < absent.size(); ++i) {
            subject.use(absent[i], VIDMM_WRITE);
            if ((i + 1) % (buffers.size() / 20) == 0) subject.end_frame();
        }
        finish_frames(subject);
    }

    Subject subject;
    const uint64_t mean_size;
    Resources buffers;

private:
    size_t place_ = 0;
};

}  // namespace vidmm::bench
