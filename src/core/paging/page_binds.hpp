// Queues the sparse binds that point objects at the storage of pages. Under the manager's lock.
//
// Pages are copied through the buffers that span their blocks, never through a sparse object. So a
// bind need not follow the copy, and all binds of a ticket can go ahead of its command buffers.
#pragma once

#include "core/gpu/transfer_queues.hpp"
#include "core/resource/resource.hpp"

namespace vidmm::core {

// The transfer queue has room. `bytes` are the object's own.
inline Fence push_bind(TransferQueues& transfers, uint32_t queue, const SparseObject& object,
                       ByteRange bytes, uint64_t memory, uint64_t memory_offset,
                       Fence after) noexcept {
    return transfers.push(
        queue,
        {.kind = Transfer::Kind::bind,
         .from = {.object = memory, .offset = memory_offset},
         .to = {.object = object.handle, .offset = bytes.begin, .is_image = object.is_image},
         .footprint = {.size = bytes.end - bytes.begin}},
        after);
}

// Binds what `objects` have of the page to `storage`, with one transfer for each at the most.
// Returns a fence that implies `after`.
inline Fence bind_page(TransferQueues& transfers, const Resource& page,
                       std::span<const SparseObject> objects, Location storage,
                       Fence after) noexcept {
    const uint64_t start = page.extra->page_offset;
    for (const SparseObject& object : objects) {
        const uint64_t begin = std::max(object.bytes.begin, start);
        const uint64_t end = std::min(object.bytes.end, start + page.size());
        if (begin >= end) continue;
        after = push_bind(transfers, page.description.transfer_queue, object,
                          {begin - object.bytes.begin, end - object.bytes.begin},
                          storage->block->memory, storage.offset_in_block() + begin - start, after);
    }
    return after;
}

}  // namespace vidmm::core
