// Tells the core's policy, the driver's priorities and the trace what each submission uses. Under
// the device's lock.
#pragma once

#include <cmath>
#include <unordered_set>

#include "layers/memory/priorities.hpp"
#include "layers/memory/trace.hpp"
#include "layers/memory/uses.hpp"

namespace vidmm::layers::memory {

// Vulkan's run from 0 to 1.
inline vidmm_priority priority_of(float priority) {
    return static_cast<vidmm_priority>(std::lround(4 * std::clamp(priority, 0.0F, 1.0F)) - 2);
}

class Heat {
public:
    Heat(const Context& context, const DevicePlan& plan, Records& records, Backend* backend);

    // Whether the device has any reason to follow commands. It needs no lock.
    [[nodiscard]] bool is_followed() const { return is_followed_; }
    [[nodiscard]] Trace* trace() { return trace_ ? &*trace_ : nullptr; }

    // Once it is bound, and before it is destroyed.
    void add(Resource& resource);
    void remove(Resource& resource);
    // Shaders can reach it through an address or a descriptor buffer. It then counts as used by
    // every submission, unless descriptors or draws name it too.
    void note_reachable(const Use& use);
    void note_submission(std::span<const VkCommandBuffer> commands);

    Uses uses;

private:
    void count(Resource& resource, const Use& use);

    const Context& context_;
    Records& records_;
    Backend* backend_;
    const bool is_followed_;
    std::optional<Trace> trace_;
    std::optional<Priorities> priorities_;
    std::unordered_set<Resource*> reachable_;
    std::vector<Use> found_;  // These two are of the call that is running.
    std::vector<core::Manager::TouchedRange> touched_;
};

}  // namespace vidmm::layers::memory
