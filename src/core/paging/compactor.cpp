#include "core/paging/compactor.hpp"

#include <tuple>

#include "core/memory/block_sizes.hpp"

namespace vidmm::core {

bool Compactor::is_up_to_date(const Block& block) const {
    if (block.id >= passes_.size() || passes_[block.id].free_serial != block.last_free_serial)
        return false;
    const Pass& pass = passes_[block.id];
    return pass.is_complete || pass.release_count == references_.release_count();
}

// An exclusive block that holds the resource for a moment. The next pass finds it as a spare.
uint32_t Compactor::take_scratch(const Resource& resource, const CallContext& context) {
    RangeRequest request = mover_.request_like(resource);
    const Block* scratch = blocks_.find_spare(request.pool_key, [&](const Block& spare) {
        return spare.size >= request.size && spare.size <= budget_.topology().max_buffer_size &&
               transfers_.can_follow(resource.description.transfer_queue, spare.hazard);
    });
    if (scratch == nullptr) {
        // It is gone again before any reservation takes its room.
        const uint64_t unit = budget_.topology().block_unit;
        const uint64_t room = budget_.room(request.heap, context.limits) & ~(unit - 1);
        const uint64_t size =
            std::min(align_up(resource.allocation->block->pool->largest_range, unit), room);
        request.is_exclusive = true;
        if (size >= request.size && !blocks_.has_all_allocations())
            scratch = blocks_.allocate(request, size, {});
    }
    return scratch != nullptr ? blocks_.take_at(scratch->first_range, request.size, 1) : kNone;
}

// Moves the resource to the start of the hole before it, if there is one.
BusyReason Compactor::slide_down(Resource& resource, const CallContext& context) {
    const Block& block = *resource.allocation->block;
    const RangeRequest request = mover_.request_like(resource);
    uint32_t hole = blocks_.range(resource.allocation->range).before;
    if (hole == kNone || !blocks_.range(hole).is_free() ||
        align_up(blocks_.range(hole).offset, request.alignment) >= resource.allocation->offset) {
        return BusyReason::none;
    }
    // The CPU copies a mapped member, and could not wait for the range to be vacated.
    if (resource.is_mapped_member()) return BusyReason::permanent;
    if (const BusyReason busy = mover_.busy_reason(resource, context); busy != BusyReason::none)
        return busy;
    if ((resource.is_member() && references_.open_batches() != 0) ||
        !transfers_.can_follow(resource.description.transfer_queue, block.hazard) ||
        !context.promising(resource.size()).can_move(resource.size()) ||
        !references_.try_claim(resource)) {
        return BusyReason::submit;
    }
    // Returns the free range that the old storage has become part of.
    const auto move_to = [&](Placement& placement, uint32_t range) {
        Allocation* old = mover_.move(resource, placement, range, context);
        return old->state() == Allocation::State::retiring
                   ? blocks_.release(allocations_.reuse(*old))
                   : kNone;
    };
    Placement placement = mover_.placement_like(resource);
    if (placement.description.requirements.size > request.size) return BusyReason::permanent;
    // A copy may not overlap its source, so what is larger than the hole goes by way of scratch.
    if (!blocks_.range(hole).holds(request.size, request.alignment)) {
        Placement on_the_way = mover_.placement_like(resource);
        const uint32_t scratch = take_scratch(resource, context);
        if (scratch == kNone) return BusyReason::permanent;
        hole = move_to(on_the_way, scratch);
        if (hole == kNone || !blocks_.range(hole).holds(request.size, request.alignment))
            return BusyReason::submit;
    }
    move_to(placement, blocks_.take_at(hole, request.size, request.alignment));
    return BusyReason::none;
}

void Compactor::slide(Block& block, const CallContext& context) {
    if (passes_.size() <= block.id) passes_.resize(block.id + 1);
    Vector<Allocation*> occupants(passes_.get_allocator());
    allocations_.for_each_in(block, [&](Allocation& occupant) { occupants.push_back(&occupant); });
    BusyReason worst = BusyReason::none;
    bool is_complete = true;
    for (Allocation* occupant : occupants) {
        BusyReason busy = occupant->state() == Allocation::State::orphaned ? BusyReason::submit
                                                                           : BusyReason::none;
        if (occupant->state() == Allocation::State::retiring) {
            blocks_.release(allocations_.reuse(*occupant));
        } else if (!occupant->users.empty() && occupant->purpose() != Purpose::ring) {
            busy = slide_down(resources_[occupant->users.first], context);
        }
        is_complete = is_complete && busy == BusyReason::none;
        // What no submission would mend is no reason to wait.
        if (busy != BusyReason::permanent) worst = std::max(worst, busy);
    }
    passes_[block.id] = {block.last_free_serial, references_.release_count(), worst, is_complete};
}

uint32_t Compactor::make_hole(const RangeRequest& request, uint32_t transfer_queue,
                              const CallContext& context) {
    const Pool* pool = blocks_.pool(request.pool_key);
    if (pool == nullptr || request.is_dedicated || request.is_relocatable || !blocks_.may_move())
        return kNone;
    allocations_.free_spares();
    while (context.can_move(request.size)) {
        Block* emptiest = nullptr;
        for (Block* block : pool->blocks) {
            const uint64_t vacant = block->size - block->live;
            if (!block->takes_ranges() || vacant < request.size || is_up_to_date(*block)) continue;
            if (emptiest == nullptr || vacant > emptiest->size - emptiest->live) emptiest = block;
        }
        if (emptiest == nullptr) break;
        slide(*emptiest, context);
        if (!transfers_.can_follow(transfer_queue, emptiest->hazard)) continue;
        for (uint32_t at = emptiest->first_range; at != kNone; at = blocks_.range(at).after) {
            const Range& range = blocks_.range(at);
            if (range.is_free() && range.holds(request.size, request.alignment)) {
                return blocks_.take_at(at, request.size, request.alignment);
            }
        }
    }
    return kNone;
}

std::pair<size_t, uint64_t> Compactor::next_block(std::span<const PackItem> items) const {
    const RangeRequest& first = items[0].request;
    if (first.is_exclusive) return {1, first.size};
    const uint64_t largest = largest_shared_block(budget_, first.heap, first.pool_class);
    size_t count = 1;
    uint64_t size = first.size;
    for (; count < items.size(); ++count) {
        const RangeRequest& next = items[count].request;
        const uint64_t grown = align_up(size, next.alignment) + next.size;
        if (next.pool_key != first.pool_key || next.is_exclusive || grown > largest) break;
        size = grown;
    }
    return {count, align_up(size, budget_.topology().block_unit)};
}

Amounts Compactor::packed_bytes(std::span<PackItem> items) const {
    // With the largest alignments first, there is little padding.
    std::ranges::sort(items, std::greater{}, [](const PackItem& item) {
        const RangeRequest& own = item.request;
        return std::tuple(own.is_exclusive, own.pool_key, own.alignment, own.size,
                          item.resource != nullptr ? item.resource->index : 0);
    });
    Amounts bytes{};
    while (!items.empty()) {
        const auto [count, size] = next_block(items);
        budget_.add(bytes, items[0].request.heap, size);
        items = items.subspan(count);
    }
    return bytes;
}

bool Compactor::pack(std::span<const PackItem> items, const CallContext& context) {
    while (!items.empty()) {
        const auto [count, size] = next_block(items);
        uint32_t rest = kNone;  // The free end of the new block.
        bool has_block = false;
        for (const auto& [resource, request] : items.first(count)) {
            if (!context.can_move(resource->size())) continue;
            const bool changes_heap = resource->allocation == nullptr ||
                                      resource->allocation->block->type != request.type;
            Placement placement = changes_heap ? Placement(device_, resource->description)
                                               : mover_.placement_like(*resource);
            if (!std::exchange(has_block, true)) {
                const Block* block = blocks_.has_all_allocations()
                                         ? nullptr
                                         : blocks_.allocate(request, size, placement.extras);
                if (block == nullptr) {
                    budget_.note_refusal(request.heap, size);
                    return false;
                }
                rest = block->first_range;
            }
            // Vulkan does not promise that a buffer's requirements stay the same.
            if (rest == kNone || placement.description.requirements.size > request.size)
                return false;
            const uint32_t range = blocks_.take_at(rest, request.size, request.alignment);
            rest = blocks_.range(range).after;
            mover_.move(*resource, placement, range, context);
        }
        items = items.subspan(count);
    }
    return true;
}

}  // namespace vidmm::core
