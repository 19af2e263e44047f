#include "core/calls/stable_memory.hpp"

#include "core/paging/page_binds.hpp"

namespace vidmm::core {

Outcome StableMemory::bind(Resource& memory, const SparseObject& object, Restraint restraint,
                           const CallContext& context) {
    VIDMM_TRY(creation_.add_pages(memory, object.bytes, restraint, context));
    creation_.bind_to_pages(memory, object);
    return {};
}

void StableMemory::unbind(Resource& memory, uint64_t object) noexcept {
    std::erase_if(memory.page_table().objects,
                  [&](const SparseObject& one) { return one.handle == object; });
}

void StableMemory::bind_once(const SparseObject& object, uint64_t device_memory) {
    const uint32_t queue = transfers_.of_queue(0);
    transfers_.reserve(queue, 1);
    push_bind(transfers_, queue, object, {0, object.bytes.end - object.bytes.begin}, device_memory,
              object.bytes.begin, {});
}

void StableMemory::drain(Resource& memory, Resource& pinned, uint64_t offset) {
    const PageTable& table = memory.page_table();
    const uint32_t queue = memory.description.transfer_queue;
    size_t count = table.pages.size();
    for (const SparseObject& object : table.objects) count += table.covering(object.bytes).size();
    transfers_.reserve(queue, count);
    blocks_.make_spanning_buffer(*pinned.allocation->block);
    for (Resource* page : table.pages) {
        if (page == nullptr) continue;
        const uint64_t start = offset + page->extra->page_offset;
        const Location target = pinned.backing().at(start);
        const Transfer copy{.kind = Transfer::Kind::move,
                            .from = page->backing().endpoint(),
                            .to = target.endpoint(),
                            .footprint = {.size = std::min(page->size(), pinned.size() - start)}};
        const Fence copied =
            transfers_.push(queue, copy, timelines_.join(page->last_use, pinned.last_use));
        page->last_use = pinned.last_use =
            bind_page(transfers_, *page, table.objects, target, copied);
        if (page->in_video() == pinned.in_video()) continue;
        events_.note_move(pinned.in_video() ? VIDMM_EVENT_PAGED_IN : VIDMM_EVENT_PAGED_OUT,
                          {VIDMM_REASON_NEEDED}, page->for_event());
    }
    resource_calls_.destroy(memory);
}

void StableMemory::page_in(Resource& page, const CallContext& context) {
    Placement inside(device_, page.description);
    Placement outside(device_, page.description, Placement::Form::swapped_out);
    const uint32_t range = placer_.take_unused(inside, placer_.video_types_for(page.description),
                                               Growth::needed, context);
    if (range == kNone) return;
    if (page.in_video()) {
        // Nothing may fail between the two moves, since no object can be bound in between.
        try {
            blocks_.make_spanning_buffer(blocks_.block_of(range));
            transfers_.reserve(page.description.transfer_queue,
                               2 * (2 + page.extra->whole->page_table().objects.size()));
            const uint32_t on_the_way = placer_.take_unused(
                outside, placer_.system_types_for(outside.description), Growth::needed, context);
            if (on_the_way != kNone) mover_.move(page, outside, on_the_way, context);
        } catch (...) {
            blocks_.release(range);
            throw;
        }
    }
    mover_.move(page, inside, range, context);
}

void StableMemory::shuffle(const CallContext& context) {
    for (uint32_t index = 0; index < resources_.size(); ++index) {
        Resource& page = resources_[index];
        if (!page.is(state::kAlive) || !page.is(state::kPage) || page.reservation != 0 ||
            mover_.busy_reason(page, context) != BusyReason::none || !references_.try_claim(page))
            continue;
        if (page.in_video() && !page.must_stay()) {
            evictor_.page_out(page, context);
        } else {
            page_in(page, context);
        }
    }
}

}  // namespace vidmm::core
