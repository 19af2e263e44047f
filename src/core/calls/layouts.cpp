#include "core/calls/layouts.hpp"

namespace vidmm::core {

void Layouts::require_known(const Resource& resource) {
    if (!resource.is_exposed) return;
    fail_on(resource, VIDMM_ERROR_UNKNOWN_LAYOUT,
            "may have been filled since vidmm_get_image, and a first transition would wipe it; ask "
            "for the handle after its first use, or give it VIDMM_CREATE_CALLER_INITIALIZES");
}

void Layouts::initialize(const Description& description, Allocation& allocation) {
    if (allocation.has_contents) return;
    if (description.is_image() && !allocation.is_swapped_out) {
        transfers_.reserve(description.transfer_queue, 1);
        const Transfer transition{.kind = Transfer::Kind::initialize,
                                  .image = description.info,
                                  .to = Location{&allocation}.endpoint()};
        allocation.last_use =
            transfers_.push(description.transfer_queue, transition, allocation.last_use);
    }
    allocation.has_contents = true;
}

void Layouts::initialize(Resource& resource) {
    Allocation& allocation = *resource.allocation;
    if (allocation.has_contents) return;
    require_known(resource);
    allocation.last_use = resource.last_use;
    initialize(resource.description, allocation);
    if (!resource.is_image() || allocation.is_swapped_out) return;
    resource.ready = resource.last_write = resource.last_use = allocation.last_use;
    // The caller could otherwise get its handle, and fill it ahead of the transition.
    resource.awaits_transition = can_be_exposed(resource);
}

void Layouts::leave_to_caller(Resource& image) {
    if (!image.caller_initializes) return;
    image.allocation->has_contents = true;
    image.is_exposed = false;
}

void Layouts::prepare_for_use(Resource& resource) {
    if (resource.is_image() && resource.description.info->has_view)
        mover_.view(resource.description, *resource.allocation, nullptr);
    leave_to_caller(resource);
    initialize(resource);
}

void Layouts::prepare_for_copy(Resource& resource, uint32_t access,
                               const CopyFootprint& footprint) {
    if (!can_be_exposed(resource)) return initialize(resource);
    if (timelines_.is_submitted(resource.ready)) resource.awaits_transition = false;
    if (resource.has_contents() && !resource.awaits_transition) return;
    const CreationInfo& info = *resource.description.info;
    const uint32_t filled = access == VIDMM_WRITE ? info.subresource_filled_by(footprint) : kNone;
    if (filled == kNone) return initialize(resource);
    // Such a copy needs no earlier layout, and leaves what the caller may have filled alone.
    if (info.subresource_count > 1) {
        Extra& extra = resources_.extra(resource);
        extra.uploaded.resize(info.subresource_count);
        extra.uploaded_count += !extra.uploaded[filled];
        extra.uploaded[filled] = true;
        if (extra.uploaded_count < info.subresource_count)
            return resource.is_exposed ? void() : initialize(resource);
    }
    resource.allocation->has_contents = true;
    resource.is_exposed = resource.awaits_transition = false;
}

Outcome Layouts::expose_image(Resource& image) {
    // An unlock cannot be refused.
    if (image.locks != 0) initialize(image);
    // A batch that references the image runs after the transition. Other work might run before it.
    if (image.awaits_transition && !timelines_.is_submitted(image.ready) &&
        !references_.is_referenced(image)) {
        return Outcome::submit_first();
    }
    leave_to_caller(image);
    image.is_exposed = !image.has_contents() && !image.is_shared();
    return {};
}

void Layouts::expose_view(Resource& image) {
    leave_to_caller(image);
    // A render pass can fill it through the view, so the transition leaves with the next ticket.
    if (image.description.gpu_can_write && !image.is_exposed && !image.is_shared())
        initialize(image);
}

}  // namespace vidmm::core
