// The compute shaders, and each way for a program to hand them a resource.
#pragma once

#include "data.hpp"

namespace vidmm::test {

enum class Route {
    set,
    copied_set,
    dynamic_offset,
    update_template,
    push,
    pushed_template,
    secondary,
    update_after_bind,
    descriptor_buffer,
    address,
};

// What a device needs for the route, and a buffer.
Needs needs_of(Route route);
Buffer buffer_for(const Device& device, Route route, uint64_t size);

// Adds a step to a buffer's pattern each time that it is submitted.
class Stepper {
public:
    // With an `offset`, only the bytes from there on are named and stepped.
    Stepper(const Device& device, Buffer& buffer, Route route = Route::set, size_t queue = 0,
            uint64_t offset = 0);

    void submit(Order order = {});
    void run(int times = 1);

private:
    const Device& device_;
    Buffer& buffer_;
    size_t queue_;
    std::vector<std::shared_ptr<void>> parts_;
    Commands commands_;
};

// Reads the first level of an image through a sampler.
class Fetcher {
public:
    Fetcher(const Device& device, const Image& image);

    // Reads a few texels.
    void glance() const;
    testing::AssertionResult reads_pattern() const;

private:
    const Device& device_;
    const Image& image_;
    Buffer target_;
    const void* texels_;
    std::vector<std::shared_ptr<void>> parts_;
    Commands few_;
    Commands all_;
};

// Repeats `work` until all of the resource is in video memory, and says whether that happened.
template <class Handle>
bool comes_in(const Resource<Handle>& resource, const std::function<void()>& work) {
    for (int i = 0; i < 500 && resource.place().video_share < 1; ++i) work();
    return resource.place().video_share == 1;
}

}  // namespace vidmm::test
