// A program that makes its own buffers and images on movable raw memory, and relocates them. It
// fails the test if it is given a range that something else lies in, or that work may still use.
#pragma once

#include <list>
#include <map>

#include "support/work.hpp"

namespace vidmm::test {

enum class Answer {
    accept,
    decline,
    none,
    abandon,  // Accepts, and abandons the batch.
};

vidmm_memory_range range_of(Rig& rig, vidmm_resource memory);
[[nodiscard]] bool overlap(const vidmm_memory_range& a, const vidmm_memory_range& b);
[[nodiscard]] bool is_same_range(const vidmm_memory_range& a, const vidmm_memory_range& b);

// Each object holds the pattern of its memory's handle. No batch names the memory.
class OwnObjects {
public:
    explicit OwnObjects(Rig& rig) : rig(rig) {}
    ~OwnObjects();
    OwnObjects(const OwnObjects&) = delete;
    OwnObjects& operator=(const OwnObjects&) = delete;

    // An object without memory, which lasts as long as this. An image is meant to be in GENERAL.
    vidmm_binding make(const Spec& spec);
    [[nodiscard]] static VkImageCreateInfo info_of(const Spec& image);

    // Of the spec's flags, intent, priority, name and tag, with VIDMM_CREATE_MOVABLE added.
    vidmm_resource create(const Spec& spec);
    Resources create(size_t count, const Spec& spec);
    void destroy(vidmm_resource memory);
    // Returns the rest.
    Resources keep_every(size_t step, const Resources& memories);
    [[nodiscard]] const vidmm_memory_range& range(vidmm_resource memory) const;

    // Calls vidmm_maintain.
    std::vector<vidmm_relocation> propose();
    // Also makes the object anew, and records the copy.
    void accept(Work& work, const vidmm_relocation& move);
    // Goes back to the object before the latest accept, whose batch was abandoned.
    void revert(vidmm_resource memory);
    // Proposes, answers and submits, but does not wait. Returns what was proposed.
    std::vector<vidmm_relocation> frame(const std::function<Answer()>& answer);
    std::vector<vidmm_relocation> frame(Answer answer = Answer::accept);
    // Accepts everything, and drains after each frame.
    void settle(int frames = 6);

    void expect(Work& work, vidmm_resource memory);
    // Has the GPU read every object, and drains.
    void verify();

private:
    struct Object {
        vidmm_binding binding{};
        vidmm_memory_range range{};
    };
    struct Entry {
        Spec spec;
        Object now;
        Object before;
    };

    void bind(Work& work, const Spec& spec, const Object& object);
    void copy(Work& work, const Spec& spec, const vidmm_binding& from, const vidmm_binding& to);
    void require_free(const vidmm_memory_range& range);
    void forget(const vidmm_memory_range& range);

    Rig& rig;
    std::map<vidmm_resource, Entry> entries_;
    std::list<vidmm_memory_range> retiring_;  // Left by relocations whose batch has not run.
    std::vector<vidmm_binding> made_;         // Vulkan lets an object outlive its memory.
};

}  // namespace vidmm::test
