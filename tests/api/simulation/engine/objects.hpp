// The buffers and images that the program makes itself, and binds to raw memory.
#pragma once

#include "api/simulation/model.hpp"
#include "support/work.hpp"

namespace vidmm::test::simulation {

class Object {
public:
    // Images rest in this layout.
    static constexpr VkImageLayout kLayout = VK_IMAGE_LAYOUT_GENERAL;

    Object(Rig& rig, const Spec& spec);
    ~Object();
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;

    [[nodiscard]] VkImageCreateInfo image_create_info() const;
    [[nodiscard]] VkMemoryRequirements requirements() const;
    void bind(const vidmm_memory_range& to);
    // For one that the manager has bound.
    void note_bound(const vidmm_memory_range& to);
    // Makes an image's first transition, and then copies all of `source` if there is one.
    void record_filling(Work& work, const Object* source) const;

    const Spec spec;
    std::shared_ptr<Version> version;  // Null unless a model follows its bytes.
    vidmm_binding binding{};
    vidmm_memory_range range{};
    bool has_unnamed_use = false;  // By a batch that did not reference the memory.

private:
    Rig& rig;
};

// Overwrites the range with work that has no ticket, and waits for that alone. Whoever still needs
// those bytes loses them.
class Scribbler {
public:
    explicit Scribbler(Rig& rig) : rig(rig) {}

    void scribble(const vidmm_memory_range& range, uint32_t queue);

private:
    Rig& rig;
    TimelinePoint done_;
};

}  // namespace vidmm::test::simulation
