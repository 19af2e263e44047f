// vidmm as a contender: a manager, and the frame loop around it.
#pragma once

#include <vidmm/vidmm.h>

#include "device.hpp"

namespace vidmm::bench {

class Subject {
public:
    explicit Subject(const Device& device) : Subject(device, device.desc) {}
    Subject(const Device& device, vidmm_manager_desc desc);
    // Destroys the resources that are left.
    ~Subject();
    Subject(const Subject&) = delete;
    Subject& operator=(const Subject&) = delete;

    vidmm_resource create_buffer(uint64_t size, VkBufferUsageFlags usage, vidmm_buffer_desc desc);
    [[nodiscard]] vidmm_stats stats() const;
    // Lets the frames that are no longer in flight finish.
    void pace() { pacer_.end_frame(); }
    void maintain();

    // The open batch.
    [[nodiscard]] vidmm_batch batch() const { return batch_; }
    // Repeats a call for as long as it asks for a submit, within a bound.
    template <class Call>
    void persist(const Call& call) {
        constexpr int kMaxRetries = 8;
        vidmm_result result = call();
        for (int retry = 0; result == VIDMM_SUBMIT_FIRST && retry < kMaxRetries; ++retry) {
            submit();
            pacer_.finish();
            result = call();
        }
        check(result);
    }
    // References a resource, and submits first if it is asked to.
    void use(vidmm_resource resource, uint32_t access);
    // These two close the batch and open the next. The GPU runs nothing; see Pacer.
    void submit();
    void end_frame();
    // This one really submits. It returns the timeline value.
    uint64_t submit_to_gpu(VkCommandBuffer commands = VK_NULL_HANDLE);

    vidmm_manager* mm = nullptr;

private:
    Pacer pacer_;
    vidmm_batch batch_{};
};

}  // namespace vidmm::bench
