// An image's first transition to its resting layout, which drops whatever the image holds. Under
// the manager's lock.
#pragma once

#include "core/paging/mover.hpp"

namespace vidmm::core {

struct LayoutsParts {
    const Timelines& timelines_;
    TransferQueues& transfers_;
    const ResourceTable& resources_;
    const References& references_;
    Mover& mover_;
};

// Each takes a resource of any kind that has storage.
class Layouts : LayoutsParts {
public:
    explicit Layouts(const LayoutsParts& parts) : LayoutsParts(parts) {}

    // Fails if the caller may have filled the image before its first transition.
    static void require_known(const Resource& resource);
    // From now on it has contents to keep. An image is brought to its resting layout.
    void initialize(Resource& resource);
    // For a version that backs nothing yet.
    void initialize(const Description& description, Allocation& allocation);
    // Before a batch or a set gets its handles.
    void prepare_for_use(Resource& resource);
    // Before a copy to it, for VIDMM_WRITE, or from it.
    void prepare_for_copy(Resource& resource, uint32_t access, const CopyFootprint& footprint);

    // After copies that have left all of it in its layout.
    static void note_filled(Resource& resource) noexcept {
        if (resource.has_contents()) return;
        resource.allocation->has_contents = true;
        resource.is_exposed = false;
    }
    // Before the caller gets an image's handle, or a view, outside a batch.
    Outcome expose_image(Resource& image);
    void expose_view(Resource& image);

private:
    // Whether the caller may keep its VkImage for life, and fill it unseen.
    [[nodiscard]] static bool can_be_exposed(const Resource& resource) {
        const Description& own = resource.description;
        return own.is_image() && own.residence == VIDMM_PINNED && !own.is_dynamic &&
               !resource.is_shared();
    }
    static void leave_to_caller(Resource& image);
};

}  // namespace vidmm::core
