#include "core/calls/copies.hpp"

namespace vidmm::core {

bool Copies::has_usage(const Resource& resource, uint32_t access) const {
    const Description& own = resource.description;
    if (own.info != nullptr) return (own.info->copy_access & access) == access;
    if (own.kind != VIDMM_KIND_MEMORY) return true;
    // Raw memory is reached through a buffer that spans its block.
    const Block& block = *resource.allocation->block;
    const Topology& topology = device_.topology();
    return !block.is_dedicated && has_bit(topology.slice_types, block.type) &&
           block.size <= topology.max_buffer_size;
}

const char* Copies::queue_refusal(const Resource& resource, const CopyFootprint& footprint,
                                  uint32_t transfer_queue) const {
    const Transfer transfer{.kind = Transfer::Kind::read,
                            .image = resource.description.image_info(),
                            .from = {.is_image = resource.is_image()},
                            .footprint = footprint};
    return device_.refusal(transfers_.family(transfer_queue), transfer);
}

void Copies::require_usage(const Resource& resource, uint32_t access) const {
    if (!has_usage(resource, access))
        fail_on(resource, VIDMM_ERROR_NOT_LOCKABLE,
                "lacks the transfer usage that this copy needs");
}

void Copies::require_possible(const Resource& resource, const CopyFootprint& footprint,
                              uint32_t access) const {
    require_usage(resource, access);
    // The call is deferred until its new family has it, and asks again then.
    if (resource.is_changing_family) return;
    if (const char* lack =
            queue_refusal(resource, footprint, resource.description.transfer_queue)) {
        fail(VIDMM_ERROR_BAD_QUEUE, "%s belongs to queue family %u, which %s; hand it over first",
             describe(resource).data(), transfers_.family(resource.description.transfer_queue),
             lack);
    }
}

Outcome Copies::can_queue(const Resource& resource) const {
    const uint32_t queue = resource.description.transfer_queue;
    if (transfers_.is_full(queue))
        return Outcome::submit_first().with_reason(VIDMM_REASON_STAGING_LIMIT, resource.handle());
    // Only the paging queue can have work on a page that the stable buffer does not know of.
    const auto is_awaited = [&](const Resource* page) {
        return !transfers_.can_follow(queue, page->last_use);
    };
    if (transfers_.paging() != kNone && std::ranges::any_of(resource.pages(), is_awaited))
        return Outcome::submit_first();
    return transfers_.can_follow(queue, references_.last_use(resource)) ? Outcome{}
                                                                        : Outcome::submit_first();
}

Outcome Copies::make_staging_room(const Resource& resource, uint64_t bytes, uint64_t asked_before) {
    if (!staging_.has_room_for(bytes)) allocations_.collect();
    while (!staging_.has_room_for(bytes)) {
        Outcome outcome = staging_.wait_for_retiring();
        if (outcome.is_no_room()) {
            if (staging_.wait_for_copies()) return Outcome::try_again();
            outcome = readbacks_.give_way(asked_before);
        }
        // The rest belongs to calls that are under way, so this one goes beside them.
        if (outcome.is_no_room()) break;
        VIDMM_TRY(outcome.with_reason(VIDMM_REASON_STAGING_LIMIT, resource.handle()));
        allocations_.free_retired();
    }
    return {};
}

Fence Copies::push(uint32_t transfer_queue, const Target& target, uint32_t access,
                   const CopyFootprint& footprint, Location packed, Fence after) noexcept {
    const bool is_write = access == VIDMM_WRITE;
    const Endpoint own = target.storage.at(footprint.region.offset).endpoint();
    const Transfer transfer{.kind = is_write ? Transfer::Kind::write : Transfer::Kind::read,
                            .layout = target.layout,
                            .image = target.image,
                            .from = is_write ? packed.endpoint() : own,
                            .to = is_write ? own : packed.endpoint(),
                            .footprint = footprint};
    const Fence copy = transfers_.push(transfer_queue, transfer, after);
    packed->last_use = timelines_.join(packed->last_use, copy);
    return copy;
}

void Copies::record_write(Resource& resource, Fence copy) noexcept {
    resource.ready = resource.last_write = resource.last_use = copy;
    references_.note_transfer(resource);
    if (!resource.is_mapped()) return;
    resource.awaits_copy = true;
    resource.count_all_as_written();
    References::unpublish(resource);
}

Fence Copies::queue_by_pages(const Resource& whole, uint32_t access, const CopyFootprint& footprint,
                             Location packed, Fence after) {
    const ByteRange bytes{footprint.region.offset, footprint.region.offset + footprint.size};
    const std::span<Resource* const> pages = whole.page_table().covering(bytes);
    transfers_.reserve(whole.description.transfer_queue, pages.size() + 2);
    Fence copy;
    for (Resource* page : pages) {
        const uint64_t start = page->extra->page_offset;
        const uint64_t begin = std::max(bytes.begin, start);
        const uint64_t size = std::min(bytes.end, start + page->size()) - begin;
        copy =
            queue(*page, access, {.region = {.offset = begin - start, .size = size}, .size = size},
                  packed.at(begin - bytes.begin), after);
    }
    return copy;
}

Fence Copies::queue(Resource& resource, uint32_t access, const CopyFootprint& footprint,
                    Location packed, Fence packed_after) {
    transfers_.reserve(resource.description.transfer_queue, 2);
    if (resource.description.kind == VIDMM_KIND_MEMORY)
        blocks_.make_spanning_buffer(*resource.allocation->block);
    layouts_.prepare_for_copy(resource, access, footprint);
    const Fence after = timelines_.join(references_.last_use(resource), packed_after);
    const Fence copy = resource.is(state::kStable)
                           ? queue_by_pages(resource, access, footprint, packed, after)
                           : push(resource.description.transfer_queue, Target::of(resource), access,
                                  footprint, packed, after);
    if (access == VIDMM_WRITE) {
        record_write(resource, copy);
        note_write(resource);
    } else {
        resource.ready = resource.last_use = copy;
        references_.note_transfer(resource);
    }
    return copy;
}

void Copies::queue(Resource& resource, const Upload& upload, Location staging) {
    // Only the first part can fail then.
    transfers_.reserve(resource.description.transfer_queue, upload.parts().size() + 2);
    for (const Upload::Part& part : upload.parts())
        queue(resource, VIDMM_WRITE, part.footprint, staging.at(part.staged_at));
}

void Copies::queue_into_version(const Description& image, Allocation& version,
                                const CopyFootprint& footprint, Location packed) {
    transfers_.reserve(image.transfer_queue, 2);
    layouts_.initialize(image, version);
    version.last_use = push(image.transfer_queue, {{&version}, image.info}, VIDMM_WRITE, footprint,
                            packed, version.last_use);
}

void Copies::invalidate(const Resource& resource, uint64_t offset, uint64_t size) const {
    if (resource.allocation->block->coherent) return;
    mappings_.flush_open_writes(resource);
    resource.backing().at(offset).invalidate(device_, size);
}

Outcome Copies::prepare_pointer(Resource& resource) {
    readbacks_.note_pointer(resource);
    if (!resource.awaits_copy) return {};
    // Batches that asked for no pointer may have written it since.
    const Fence copied = resource.last_write.is_transfer() ? resource.last_write : resource.ready;
    if (!timelines_.passed(copied))
        return Outcome::wait_for(copied).with_reason(VIDMM_REASON_READ_BACK, resource.handle());
    invalidate(resource, 0, resource.size());
    resource.awaits_copy = false;
    return {};
}

}  // namespace vidmm::core
