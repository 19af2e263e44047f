// The part of Uploads that copies beside the batches.
#include "core/calls/uploads.hpp"

namespace vidmm::core {

void Uploads::require_streamable(const Resource& resource, const Upload& upload,
                                 uint32_t transfer_queue) const {
    const Description& own = resource.description;
    require_private(resource, "is shared, and cannot be streamed to");
    if (own.is_mapped() || own.is_dynamic || own.residence == VIDMM_STABLE)
        fail_on(resource, VIDMM_ERROR_WRONG_KIND,
                "is mapped, dynamic or stable, and cannot be streamed to");
    if (resource.locks != 0) fail_on(resource, VIDMM_ERROR_LOCKED, "is locked");
    const CopyFootprint& first = upload.parts()[0].footprint;
    // Another family can take only a subresource that it need not read.
    if (own.is_image() && own.info->subresource_filled_by(first) == kNone)
        fail_on(resource, VIDMM_ERROR_BAD_REGION,
                "can be streamed to only in whole subresources of one aspect");
    copies_.require_usage(resource, VIDMM_WRITE);
    const uint32_t family = transfers_.family(transfer_queue);
    const bool is_left_out = own.info != nullptr && !own.info->is_exclusive() &&
                             !has_bit(own.info->concurrent_families, family);
    if (const char* lack = is_left_out ? "is not among those that share it"
                                       : copies_.queue_refusal(resource, first, transfer_queue)) {
        fail(VIDMM_ERROR_BAD_QUEUE, "%s cannot be streamed on queue family %u, which %s",
             describe(resource).data(), family, lack);
    }
}

Outcome Uploads::prepare_stream(Resource& resource, const Upload& upload, uint32_t transfer_queue,
                                const CallContext& context, Fence& after) {
    require_streamable(resource, upload, transfer_queue);
    VIDMM_TRY(preconditions_.check_access(resource));
    VIDMM_TRY(preconditions_.await_late_uploads(resource));
    if (references_.has_closed_declaration(resource) || References::is_being_read(resource) ||
        transfers_.is_full(transfer_queue))
        return Outcome::submit_first();
    VIDMM_TRY(pager_.ensure_storage(resource, context));
    if (!resource.is_image() ||
        upload.parts().size() < resource.description.info->subresource_count)
        layouts_.initialize(resource);
    VIDMM_TRY(streams_.dependencies(resource, upload.whole.region, after));
    return transfers_.can_follow(transfer_queue, after) ? Outcome{} : Outcome::submit_first();
}

Outcome Uploads::stream(uint32_t queue, Resource& resource, const vidmm_region& region,
                        const void* data, uint64_t size, const CallContext& context) {
    const Upload upload(memory_, resource, region);
    require_size(resource, upload.whole, size);
    const uint32_t transfer_queue = transfers_.of_queue(queue);
    Fence after;
    VIDMM_TRY(prepare_stream(resource, upload, transfer_queue, context, after));
    Staging::Scoped staging(staging_);
    VIDMM_TRY(stage(resource, upload, data, context, staging));
    // Making room for the staging, or another thread, may have moved the resource.
    VIDMM_TRY(prepare_stream(resource, upload, transfer_queue, context, after));

    streams_.reserve(resource);
    transfers_.reserve(transfer_queue, upload.parts().size() + 1);
    Fence copy;
    for (const Upload::Part& part : upload.parts()) {
        copy = copies_.push(transfer_queue, Copies::Target::of(resource), VIDMM_WRITE,
                            part.footprint, staging.location.at(part.staged_at), after);
    }
    Layouts::note_filled(resource);
    streams_.add(resource, upload.whole, transfer_queue, copy);
    copies_.note_write(resource);
    announce(resource, upload);
    return {};
}

}  // namespace vidmm::core
