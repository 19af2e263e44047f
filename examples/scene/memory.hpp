// The manager, and the three things that every program does with it: submit, maintain, and answer a
// call that was deferred.
#pragma once

#include <vidmm/record.h>

#include <functional>
#include <span>
#include <stdexcept>
#include <vidmm/vidmm.hpp>

#include "device.hpp"

namespace scene {

class Memory {
public:
    // Queue 0 of `desc` is the graphics queue. `budget` may be 0 and `recorder` null.
    Memory(const Device& vk, vidmm_manager_desc desc, uint64_t budget, vidmm_recorder* recorder);

    const vidmm::Manager* operator->() const { return &manager_; }

    // Throws std::runtime_error for an error. A result that asks the caller to do something first
    // unwinds to `persist`.
    void check(vidmm_result code) const;
    template <class T>
    T check(vidmm::Result<T> result) const {
        check(result.code);
        return std::move(result.value);
    }

    // Runs `step` until none of its calls is deferred. Batches that it had open are abandoned in
    // between, so what one step references must fit at once.
    void persist(const std::function<void()>& step);

    // One vkQueueSubmit for these batches and the manager's pending copies. Both may be empty.
    void submit(std::span<vidmm::Batch> batches, VkCommandBuffer commands);
    // Once a frame, with no batch open.
    void maintain();

    // Told of each member of a set that has moved.
    std::function<void(const vidmm_change&)> on_moved;
    uint64_t submissions = 0;

private:
    struct Deferred : std::runtime_error {
        explicit Deferred(vidmm_result why) : runtime_error(vidmm::result_name(why)), code(why) {}
        vidmm_result code;
    };

    const Device& vk_;
    vidmm::Manager manager_;
};

}  // namespace scene
