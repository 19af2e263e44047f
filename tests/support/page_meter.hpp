// Measures work without a clock: it supplies a manager's memory, and counts the pages of it that a
// piece of code touches.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <functional>

namespace vidmm::test {

// For one thread. It never reuses memory.
class PageMeter {
public:
    PageMeter();
    ~PageMeter();
    PageMeter(const PageMeter&) = delete;
    PageMeter& operator=(const PageMeter&) = delete;

    [[nodiscard]] const VkAllocationCallbacks* callbacks() const { return &callbacks_; }
    size_t pages_touched_by(const std::function<void()>& code);

private:
    VkAllocationCallbacks callbacks_{};
    std::byte* arena_;
    size_t used_ = 0;
};

}  // namespace vidmm::test
