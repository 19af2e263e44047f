// The parts of a manager on a fake device, and short ways to put them in a known state. Nothing
// runs in the background: no resource moves unless a test moves it.
#pragma once

#include <gtest/gtest.h>

#include "core/fake_device.hpp"
#include "core/parts.hpp"

namespace vidmm::core::test {

using Resources = std::vector<Resource*>;

struct Machine {
    uint64_t video = 256 * kMiB;
    uint64_t system = 256 * kMiB;
    uint32_t flags = 0;  // vidmm_manager_flag_bits
};

// It has two queues of one family, and the LRU policy, whose costs are easy to foresee.
class PartsRig {
public:
    explicit PartsRig(Machine machine = {});

    [[nodiscard]] static Spec spec_of(uint64_t size, vidmm_residence residence = VIDMM_REQUIRED);
    [[nodiscard]] RangeRequest request_of(uint64_t size, uint64_t alignment = kRangeUnit,
                                          uint32_t type = kVideo) const;

    Resource& create(const Spec& spec);
    // A new block that movable resources of these sizes fill in order. Their pool must have no
    // holes yet. They have no contents until they are used.
    Resources fill_block(const std::vector<uint64_t>& sizes);
    Resources fill_block(size_t count, uint64_t size);
    void destroy(Resource& resource);
    void offer(Resource& resource);

    // An open batch that references the resources.
    Batch& reference(const Resources& resources, uint32_t queue = 0);
    void submit(Batch& batch);
    // Lets the GPU finish all that has been submitted to the queue.
    void finish(uint32_t queue = 0);
    // The three above, which takes one tick.
    void use(const Resources& resources);

    // Changes whenever a block, a range, a resource's backing or the order of eviction does.
    [[nodiscard]] std::vector<uint64_t> snapshot() const;

    FakeDevice device;
    Parts parts;
};

inline Block* block_of(const Resources& resources) {
    return resources.front()->allocation->block;
}

// For the accounts of the video heap.
inline Amounts in_video(uint64_t bytes) {
    Amounts amounts{};
    amounts[kVideo] = amounts[kAllVideo] = bytes;
    return amounts;
}

}  // namespace vidmm::core::test
