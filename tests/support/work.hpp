// What a program does with a batch: references resources, records copies of them, and submits.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "support/rig.hpp"

namespace vidmm::test {

// An open batch with its commands. It is abandoned unless it is submitted.
class Work {
public:
    explicit Work(Rig& rig, uint32_t queue = kGraphics);
    ~Work();
    Work(const Work&) = delete;
    Work& operator=(const Work&) = delete;

    [[nodiscard]] vidmm_batch batch() const { return batch_; }
    // The timeline value, once vidmm_submit has succeeded.
    [[nodiscard]] uint64_t value() const { return value_; }

    vidmm_binding use(vidmm_resource resource, uint32_t access = VIDMM_READ);
    // One call, for the macros.
    vidmm_result try_use(vidmm_resource resource, uint32_t access = VIDMM_READ);
    // Writes the seed's pattern through the pointer.
    vidmm_buffer_range discard(vidmm_resource buffer, uint64_t seed);

    // ---- GPU commands. Regions spell out their extent.

    // For commands of the test's own, after any barrier that they need.
    VkCommandBuffer commands_for(bool writes);
    // Memory for them, which lasts until the checks have run.
    Scratch scratch(uint64_t size) { return rig.test_commands->allocate(recording_, size); }
    // The bytes are there when the checks run.
    const uint8_t* read(const vidmm_binding& from, const Spec& spec, const vidmm_region& region);
    void write(const vidmm_binding& to, const Spec& spec, const vidmm_region& region,
               const Bytes& bytes);
    void copy(const vidmm_buffer_range& from, const vidmm_buffer_range& to,
              const VkBufferCopy& bytes);
    // From no layout to the resting one.
    void initialize(const vidmm_image_handles& image);
    void clear(const vidmm_image_handles& image, const VkClearColorValue& colour);
    void resolve(const vidmm_image_handles& from, const vidmm_image_handles& to, const Spec& spec);
    // Runs once the GPU has finished this work.
    void check_later(std::function<void()> check);

    // The GPU reads all of it, and any other bytes than the seed's are reported to the rig.
    void expect(const vidmm_binding& binding, const Spec& spec, uint64_t seed);
    // As that, but touches nothing outside `part`, not even with a barrier.
    void expect_part(const vidmm_binding& binding, const Spec& spec, const vidmm_region& part,
                     uint64_t seed);
    // These two reference the resource first.
    void expect(vidmm_resource resource, uint64_t seed = 0);
    void overwrite(vidmm_resource resource, uint64_t seed);

    // ---- Ending

    // Through vidmm_submit. Returns the timeline value.
    uint64_t submit();
    vidmm_result try_submit();
    void abandon();
    // For submitting by ticket. Recording can go on afterwards, in a further command buffer.
    const std::vector<VkCommandBuffer>& finish_commands();
    void mark_submitted(uint64_t value);

private:
    // `around` is what the barriers of an image cover.
    const uint8_t* read(const vidmm_binding& from, const Spec& spec, const vidmm_region& region,
                        const VkImageSubresourceRange& around);
    void compare_later(const uint8_t* actual, const Spec& spec, const vidmm_region& part,
                       uint64_t seed);
    void barrier(VkPipelineStageFlags stage, VkAccessFlags access);
    void transition(const vidmm_image_handles& image, VkImageAspectFlags aspects,
                    VkImageLayout from, VkImageLayout to);

    Rig& rig;
    const devices::Functions& vk_;
    uint32_t queue_;
    vidmm_batch batch_{};
    bool is_open_ = true;
    uint64_t value_ = 0;
    Recording recording_;
    VkCommandBuffer commands_ = VK_NULL_HANDLE;  // Being recorded.
    bool has_read_ = false;                      // These two: since the last barrier.
    bool has_written_ = false;
};

// Keeps a queue from running anything submitted from now on, on any device.
class Hold {
public:
    explicit Hold(Rig& rig, uint32_t queue = kGraphics);
    ~Hold() { release(); }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    void release();

private:
    Rig& rig_;
    VkSemaphore gate_;
};

}  // namespace vidmm::test
