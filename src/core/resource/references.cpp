#include "core/resource/references.hpp"

namespace vidmm::core {

References::References(HostMemory* memory, ReferencesParts parts)
    : ReferencesParts(parts), memory_(memory), batches_(memory), idle_(memory) {
    batches_.reserve(VIDMM_MAX_OPEN_BATCHES);
    idle_.reserve(VIDMM_MAX_OPEN_BATCHES);
}

Batch& References::begin_batch() {
    if (idle_.empty()) {
        if (batches_.size() == VIDMM_MAX_OPEN_BATCHES) {
            fail(VIDMM_ERROR_TOO_MANY, "%u batches are open already", VIDMM_MAX_OPEN_BATCHES);
        }
        batches_.push_back(make_owned<Batch>(memory_, memory_, resources_, allocations_));
        batches_.back()->number = static_cast<uint32_t>(batches_.size() - 1);
        idle_.push_back(batches_.back().get());
    }
    Batch& batch = *idle_.back();
    constexpr size_t kUsualReferences = 256;
    make_room(batch, kUsualReferences);
    idle_.pop_back();
    open_ |= batch.bit();
    batch.begun_as = begun_count_++;
    batch.thread = std::this_thread::get_id();
    batch.serial.store(++batch.last_serial, std::memory_order_relaxed);
    return batch;
}

void References::end_batch(Batch& batch) noexcept {
    batch.referenced.clear();
    batch.after = batch.last_read = {};
    if (std::exchange(batch.counted, 0) != 0) batch.required_bytes = {};
    open_ &= ~batch.bit();
    idle_.push_back(&batch);
    note_release();
}

uint64_t References::begun_before(uint64_t count) const noexcept {
    return open_batches_where([&](const Batch& one) { return one.begun_as < count; });
}

uint64_t References::begun_by(std::thread::id thread) const noexcept {
    return open_batches_where([&](const Batch& one) { return one.thread == thread; });
}

void References::grow_access(Batch& batch) const {
    batch.access.resize(resources_.size() + resources_.size() / 2);
}

void References::make_room(Batch& batch, size_t count) const {
    if (batch.access.size() < resources_.size()) grow_access(batch);
    reserve_more(batch.referenced, count);
}

void References::add(Batch& batch, Resource& resource, uint8_t flags) noexcept {
    const bool had_room = batch.try_reference(resource.index, flags);
    VIDMM_ASSERT(had_room);
    publish(resource);
}

void References::publish(Resource& resource) noexcept {
    // From here on there is no telling which version a batch's reference is to.
    if (Extra* extra = resource.extra) {
        extra->outdated_references = 0;
        // Some open batches have to be kept from it.
        if (extra->late_uploads != 0 || extra->outdated_before != 0) return;
    }
    const bool guards_pointer =
        resource.is_mapped() && (resource.awaits_copy || resource.has_readbacks());
    const bool is_in_the_way =
        resource.allocation != nullptr && resource.allocation->block->reservation != 0;
    if (guards_pointer || is_in_the_way || resource.is(state::kPublished | state::kStable)) return;
    resource.state.store(resource.bits() | state::kPublished, std::memory_order_release);
}

bool References::try_claim(Resource& resource) const noexcept {
    // Its storage changes only when the program accepts that, in order with its own commands.
    if (resource.description.is_relocatable()) return true;
    if (is_referenced(resource)) return false;
    unpublish(resource);
    return !is_referenced(resource);
}

uint64_t References::batches_referencing(uint32_t index, uint8_t flags) const noexcept {
    return open_batches_where(
        [&](const Batch& one) { return (one.access_to(index) & flags) != 0; });
}

uint64_t References::through_sets(const Resource& resource, uint8_t flags) const noexcept {
    if (!resource.is_member()) return 0;
    uint64_t found = 0;
    for (const Membership& set : resource.extra->sets)
        found |= batches_referencing(set.other, flags);
    return found;
}

bool References::is_image_of_several_queues(const Resource& resource) const {
    if (!resource.is_image()) return false;
    const Description& image = resource.description;
    return transfers_.queue_count(image.transfer_queue) > 1 ||
           (!image.info->is_exclusive() && transfers_.family_count() > 1);
}

uint64_t References::conflicting_batches(const Resource& resource, uint32_t access) const {
    const bool any_conflicts = access == VIDMM_WRITE || is_image_of_several_queues(resource);
    const uint8_t flags = any_conflicts ? VIDMM_READ : VIDMM_WRITE | kRenamed;
    uint64_t held = held_by(resource);
    if (held != 0 && !any_conflicts && !resource.extra->is_held_for_writing) held = 0;
    return batches_using(resource, flags) | through_sets(resource, flags) | held |
           closed_declarations(resource);
}

Fence References::join_with_sets(const Resource& member, uint32_t access, Fence own) const {
    for (const Membership& entry : member.extra->sets) {
        const Resource& set = resources_[entry.other];
        own = timelines_.join(own, access == VIDMM_WRITE ? set.last_use : set.last_write);
    }
    return own;
}

const Membership* References::find_membership(const Resource& set, const Resource& member) {
    if (!member.is_member()) return nullptr;
    const Vector<Membership>& sets = member.extra->sets;
    const Vector<Membership>& members = set.extra->members;
    if (sets.size() <= members.size()) {
        const auto found = std::ranges::find(sets, set.index, &Membership::other);
        return found != sets.end() ? &*found : nullptr;
    }
    const auto found = std::ranges::find(members, member.index, &Membership::other);
    return found != members.end() ? &sets[found->position] : nullptr;
}

void References::join_into_sets(const Resource& resource, Fence Resource::*field,
                                Fence fence) noexcept {
    if (!resource.is_member()) return;
    for (const Membership& set : resource.extra->sets) {
        Fence& own = resources_[set.other].*field;
        own = timelines_.join(own, fence);
    }
}

void References::note_transfer(const Resource& resource) noexcept {
    join_into_sets(resource, &Resource::ready, resource.ready);
}

void References::note_stale_descriptors(const Resource& member) noexcept {
    for (const Membership& set : member.extra->sets) {
        uint64_t& before = resources_[set.other].extra->stale_before;
        before = std::max(before, member.extra->outdated_before);
    }
}

void References::note_read(Resource& resource, Fence copy) noexcept {
    resource.last_use = timelines_.join(resource.last_use, copy);
    join_into_sets(resource, &Resource::last_use, copy);
}

void References::hold(Resource& member, const Resource& set) noexcept {
    hold(member, batches_referencing(set.index),
         member.description.gpu_can_write || batches_referencing(set.index, VIDMM_WRITE) != 0);
}

void References::hold(Resource& resource, uint64_t batches, bool may_write) noexcept {
    if (batches == 0) return;
    Extra& extra = *resource.extra;
    if (extra.held_by == 0) {
        extra.next_held = std::exchange(first_held_, resource.index);
        extra.is_held_for_writing = false;
    }
    extra.held_by |= batches;
    extra.is_held_for_writing |= may_write;
    holding_ |= batches;
}

}  // namespace vidmm::core
