// Compares the tables of all layers with each other.
#include "core/parts.hpp"

namespace vidmm::core {
namespace {

void validate_ranges(const Parts& parts, const Block& block) {
    uint64_t end = 0;
    uint64_t used = 0;
    uint32_t before = kNone;
    for (uint32_t at = block.first_range; at != kNone; at = parts.blocks.range(before = at).after) {
        const Range& range = parts.blocks.range(at);
        VIDMM_CHECK(range.block == block.id && range.before == before && range.offset == end &&
                    range.size != 0);
        VIDMM_CHECK(!range.is_free() || before == kNone || !parts.blocks.range(before).is_free());
        const Allocation* occupant = parts.allocations.in(range);
        VIDMM_CHECK(occupant == nullptr || (occupant->range == at && !range.is_free()));
        // Between calls, nothing is half placed.
        VIDMM_CHECK(occupant == nullptr || occupant->state() != Allocation::State::reserved);
        VIDMM_CHECK(occupant != nullptr || range.is_free());
        used += occupant != nullptr ? range.size : 0;
        end = range.end();
    }
    VIDMM_CHECK(end == block.size && used == block.used);
}

void validate_blocks(const Parts& parts) {
    std::array<MemoryUsage, kMaxHeaps> usage{};
    uint32_t evacuating = 0;
    for (const Pool* pool : parts.blocks.pools()) {
        uint64_t capacity = 0;
        uint64_t used = 0;
        uint64_t used_in_closed = 0;
        uint64_t spare = 0;
        for (const Block* block : pool->blocks) {
            validate_ranges(parts, *block);
            VIDMM_CHECK(block->pool == pool && parts.blocks.find(block->id) == block);
            VIDMM_CHECK(block->evacuation != Evacuation::reservation || block->reservation != 0);
            VIDMM_CHECK(!pool->is_relocatable || block->hazard == Fence{});
            VIDMM_CHECK(block->reservation == 0 ||
                        parts.reservations.get(block->reservation).holds_room);
            capacity += block->takes_ranges() ? block->size : 0;
            (block->takes_ranges() ? used : used_in_closed) += block->used;
            spare += block->used == 0 ? block->size : 0;
            evacuating += block->evacuation != Evacuation::none;
            if (!block->is_imported) usage[block->heap] += parts.blocks.usage_of(*block);
        }
        VIDMM_CHECK(used_in_closed == pool->used_in_closed);
        VIDMM_CHECK(capacity == pool->capacity && used == pool->used && spare == pool->spare_bytes);
    }
    VIDMM_CHECK(evacuating == parts.blocks.evacuation_count());
    for (uint32_t heap = 0; heap < kMaxHeaps; ++heap)
        VIDMM_CHECK(usage[heap] == parts.budget.usage(heap));
}

void validate_backing(const Resource& resource) {
    const Allocation& allocation = *resource.allocation;
    const Description& own = resource.description;
    VIDMM_CHECK(allocation.is_attached() && allocation.info == own.info);
    VIDMM_CHECK(resource.backing().offset + (allocation.is_swapped_out ? 0 : own.size) <=
                allocation.range_size());
    VIDMM_CHECK(allocation.block->pool->pool_class == Placement::pool_class_of(own));
    if (allocation.purpose() == Purpose::ring) return;
    VIDMM_CHECK(allocation.users.first == resource.index);
    VIDMM_CHECK((allocation.state() == Allocation::State::purgeable) == resource.is_purgeable());
    VIDMM_CHECK(allocation.must_stay() == resource.must_stay());
    VIDMM_CHECK(own.is_dynamic ||
                resource.handles(resource.bits()) == Handles::of(own, resource.backing()));
}

void validate_pages(const Resource& whole) {
    VIDMM_CHECK(!whole.is(state::kPublished));
    uint64_t offset = 0;
    for (const Resource* page : whole.pages()) {
        const uint64_t start = std::exchange(offset, offset + kPageSize);
        if (page == nullptr && whole.description.kind == VIDMM_KIND_MEMORY) continue;
        VIDMM_CHECK(page != nullptr && page->is(state::kAlive) && page->is(state::kPage));
        VIDMM_CHECK(page->extra->whole == &whole && page->extra->page_offset == start);
        VIDMM_CHECK(page->has_contents() && page->is_resident());
        VIDMM_CHECK(page->extra->sets.size() == whole.extra->sets.size());
    }
}

void validate_resource(const Parts& parts, const Resource& resource) {
    const Description& own = resource.description;
    if (resource.allocation != nullptr) validate_backing(resource);
    if (resource.is(state::kStable)) validate_pages(resource);
    VIDMM_CHECK(!resource.is(state::kPage) || resource.shown().is(state::kAlive));
    VIDMM_CHECK(!resource.is_in_working_set);
    if (const Allocation* copy = parts.clean_copies.of(resource)) {
        VIDMM_CHECK(resource.in_video() || resource.is(state::kMoving));
        VIDMM_CHECK(resource.in_video() != copy->block->is_video && copy->users.empty() &&
                    copy->state() == Allocation::State::purgeable && copy->info == own.info);
    }
    VIDMM_CHECK((resource.purge_list != 0) ==
                (resource.is_purgeable() && resource.allocation != nullptr));
    VIDMM_CHECK(resource.reservation == 0 ||
                parts.reservations.get(resource.reservation).holds_room);
    // A batch takes what is published as it is.
    if (resource.is(state::kPublished)) {
        VIDMM_CHECK(resource.is_resident() && resource.offer == 0 && !resource.is_changing_family &&
                    !resource.awaits_copy);
        VIDMM_CHECK(!own.has_storage() || resource.has_contents() || resource.is(state::kEmpty));
    }
    if (own.is_pageable()) {
        // The policy has all that could be evicted, but for what a search has suspended for now.
        const bool is_evictable = resource.in_video() && resource.offer == 0 &&
                                  !resource.must_stay() && !resource.is_pinned() &&
                                  !resource.has_proposal();
        const bool may_be_suspended =
            is_evictable && (resource.reservation != 0 ||
                             resource.allocation->block->evacuation != Evacuation::none ||
                             parts.references.batches_referencing(resource.index) != 0);
        VIDMM_CHECK(parts.ranking.is_candidate(resource.index) == is_evictable || may_be_suspended);
    }
    if (resource.extra == nullptr) return;
    VIDMM_CHECK(!resource.is_pinned() ||
                (resource.is_resident() && resource.allocation->is_pinned()));
    VIDMM_CHECK(!resource.has_proposal() || own.is_relocatable());
    VIDMM_CHECK((resource.extra->late_batches & ~parts.references.open_batches()) == 0);
    VIDMM_CHECK(!resource.is_member() || resource.is_resident());
    VIDMM_CHECK((resource.extra->outdated_references & ~parts.references.open_batches()) == 0);
    for (const Membership& set : resource.extra->sets) {
        const Membership twin = parts.resources[set.other].extra->members.at(set.position);
        VIDMM_CHECK(twin.other == resource.index &&
                    &resource.extra->sets.at(twin.position) == &set);
    }
    for (const Resource* child = parts.resources.first_child_of(resource); child != nullptr;
         child = parts.resources.next_sibling_of(*child)) {
        VIDMM_CHECK(child->is(state::kAlive) && parts.resources.parent_of(*child) == &resource);
    }
}

}  // namespace

void Parts::validate() const {
    allocations.validate();
    validate_blocks(*this);
    int64_t backed = 0;  // Resources with a backing, less the users of allocations.
    uint64_t version_bytes = 0;
    for (uint32_t index = 0; index < resources.size(); ++index) {
        const Resource& resource = resources[index];
        if (resource.is(state::kAlive)) validate_resource(*this, resource);
        VIDMM_CHECK(resource.is(state::kAlive) || resource.allocation == nullptr);
        VIDMM_CHECK((References::held_by(resource) & ~references.open_batches()) == 0);
        VIDMM_CHECK(!resource.is(state::kDestroyed) ||
                    (references.batches_referencing(index) | References::held_by(resource)) != 0);
        backed += resource.allocation != nullptr;
        version_bytes +=
            resource.allocation != nullptr && resource.description.is_dynamic ? resource.size() : 0;
    }
    for (uint32_t index = 0; index < allocations.size(); ++index) {
        VIDMM_CHECK((allocations[index].open_batches() & ~references.open_batches()) == 0);
        resources.for_each_user(allocations[index], [&](const Resource& user) {
            VIDMM_CHECK(user.allocation == &allocations[index]);
            --backed;
        });
    }
    VIDMM_CHECK(backed == 0 && version_bytes == backings.current_version_bytes());
}

}  // namespace vidmm::core
