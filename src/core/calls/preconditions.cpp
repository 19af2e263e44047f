#include "core/calls/preconditions.hpp"

namespace vidmm::core {
namespace {

void require_acquired(const Resource& resource) {
    if (resource.extra->share->owns_mutex) return;
    fail_on(resource, VIDMM_ERROR_NOT_ACQUIRED,
            "is shared, and this instance does not hold its keyed mutex");
}

}  // namespace

void require_kind(const Resource& resource, vidmm_kind kind) {
    if (resource.description.kind != kind)
        fail_on(resource, VIDMM_ERROR_WRONG_KIND, "is not of the kind that this call takes");
}

void require_not_offered(const Resource& resource) {
    if (resource.offer != 0) fail_on(resource, VIDMM_ERROR_OFFERED, "is offered; reclaim it first");
}

void require_private(const Resource& resource, const char* what) {
    if (resource.is_shared()) fail_on(resource, VIDMM_ERROR_SHARED, what);
}

void require_shared_root(const Resource& resource) {
    if (!resource.is_shared()) fail_on(resource, VIDMM_ERROR_NOT_SHARED, "is not shared");
    if (resource.extra->parent != kNone) {
        fail_on(resource, VIDMM_ERROR_SHARED,
                "is part of a shared group, and this call takes only the whole");
    }
}

void require_acquired_root(const Resource& resource) {
    require_shared_root(resource);
    require_acquired(resource);
}

void Preconditions::change_family(Resource& resource, Transfer::Kind half, uint32_t queue,
                                  uint32_t from_family, uint32_t to_family) noexcept {
    const Transfer barrier{.kind = half,
                           .layout = resource.layout(),
                           .image = resource.description.image_info(),
                           .to = resource.backing().endpoint(),
                           .from_family = from_family,
                           .to_family = to_family};
    resource.ready = resource.last_write = resource.last_use =
        transfers_.push(queue, barrier, resource.last_use);
}

// Between owners a shared resource belongs to the external queue family. It is acquired from there
// when it is first touched, so an owner that leaves it alone costs the GPU nothing.
void Preconditions::acquire_from_external(Resource& resource) {
    require_acquired(resource);
    if (resource.extra->is_acquired_from_external) return;
    const uint32_t queue = resource.description.transfer_queue;
    if (resource.has_contents()) {
        transfers_.reserve(queue, 1);
        change_family(resource, Transfer::Kind::acquire, queue, VK_QUEUE_FAMILY_EXTERNAL,
                      transfers_.family(queue));
    } else {
        layouts_.initialize(resource);
    }
    resource.extra->is_acquired_from_external = true;
}

Outcome Preconditions::check_access(Resource& resource) {
    if (resource.is_shared()) acquire_from_external(resource);
    require_not_offered(resource);
    backings_.sync_version(resource);
    return resource.is_changing_family ? Outcome::submit_first() : Outcome{};
}

Outcome Preconditions::check_use(Resource& resource) {
    const Outcome accessible = check_access(resource);
    mappings_.require_usable(resource);
    Layouts::require_known(resource);
    background_.prepare_use(resource);
    // It is about to be paged in.
    if (resource.extra != nullptr && !resource.is_resident()) VIDMM_TRY(streams_.land(resource));
    return accessible;
}

Outcome Preconditions::await_late_uploads(Resource& resource) {
    if (resource.extra == nullptr) return {};
    // The call may never be repeated.
    constexpr uint64_t kPatientFrames = 8;
    if (resource.has_late_uploads()) {
        resource.extra->drain_until_frame = timelines_.frame() + kPatientFrames;
        return Outcome::submit_first();
    }
    // A stream is put off once more while the last of them has not been submitted.
    if (timelines_.is_submitted(resource.ready)) resource.extra->drain_until_frame = 0;
    return {};
}

Outcome Preconditions::check_transfer(Resource& resource) {
    VIDMM_TRY(check_access(resource));
    VIDMM_TRY(await_late_uploads(resource));
    return streams_.land(resource);
}

Outcome Preconditions::reach(Resource& resource, const CallContext& context) {
    VIDMM_TRY(check_transfer(resource));
    return pager_.ensure_storage(resource, context);
}

}  // namespace vidmm::core
