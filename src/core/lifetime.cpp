#include "core/manager.hpp"

namespace vidmm::core {

Draft::Draft(Manager& mm, Role role) : mm_(mm), slot_(&mm.slots.acquire()) {
    slot_->flags.role = role;
}

Draft::Draft(Manager& mm, Role role, const Slot& like) : Draft(mm, role) {
    slot_->size = like.size;
    slot_->recipe = like.recipe;
    if (like.recipe != nullptr) like.recipe->retain();
    slot_->kind = like.kind;
    slot_->intent = like.intent;
    slot_->alignment_log2 = like.alignment_log2;
    slot_->residence = like.residence;
    slot_->priority = like.priority;
    slot_->lane = like.lane;
    slot_->flags.dedicated = like.flags.dedicated;
    slot_->flags.prefers_dedicated = like.flags.prefers_dedicated;
    slot_->flags.addressable = like.flags.addressable;
    slot_->flags.wants_video = like.flags.wants_video;
    slot_->flags.needs_video = like.flags.needs_video;
}

Draft::~Draft() {
    if (slot_ == nullptr) return;
    // It was never counted as what it was to become.
    slot_->flags.role = Role::draft;
    mm_.lifetime.release(*slot_);
}

Lifetime::Lifetime(Manager& mm) : mm_(mm) {
    for (auto& ring : buckets_) ring.fill(kNone);
    recent_.fill(kNone);
}

void Lifetime::retire(Slot& slot) noexcept {
    slot.set_state(state::kDoomed);
    if (mm_.batches.names(slot)) return;
    slot.set_state(state::kRetiring, std::memory_order_relaxed);
    if (slot.in_video() && slot.block->pool->pool_class == PoolClass::movable) {
        recent_[recent_count_++ % recent_.size()] = slot.index;
    }
    file(slot);
}

void Lifetime::file(Slot& slot) noexcept {
    if (!mm_.timelines.passed(slot.last_use)) {
        const Fence point = mm_.timelines.blocker(slot.last_use);
        slot.next = std::exchange(buckets_[point.timeline()][point.value() % kBuckets], slot.index);
    } else if (slot.flags.role != Role::carrier || !mm_.renaming.keep_as_spare(slot)) {
        release(slot);
    }
}

void Lifetime::drop_recipe(Slot& slot) noexcept {
    if (slot.recipe != nullptr) slot.recipe->release();
    slot.recipe = nullptr;
}

void Lifetime::destroy_objects(Slot& slot) noexcept {
    if (slot.flags.has_views) mm_.device.destroy_views(slot.object);
    if (slot.object != 0 && !slot.in_shared_buffer()) {
        mm_.device.destroy_object(*slot.recipe, slot.object);
    }
    slot.flags.has_views = false;
    slot.object = 0;
}

void Lifetime::release(Slot& slot) noexcept {
    if (slot.flags.role == Role::carrier || slot.flags.role == Role::chunk)
        mm_.renaming.on_released(slot);
    if (slot.flags.role == Role::staging) mm_.staging.on_released(slot);
    destroy_objects(slot);
    drop_recipe(slot);
    if (slot.range != kNone) {
        mm_.heaps.give_back(slot.range);
        if (slot.block->used == 0) mm_.heaps.tidy();
    }
    mm_.slots.release(slot);
}

void Lifetime::collect() {
    mm_.timelines.poll();
    const Clock& completed = mm_.timelines.completed();
    if (completed == collected_) return;
    for (uint32_t timeline = 0; timeline < kTimelines; ++timeline) {
        const uint64_t last = completed[timeline];
        const uint64_t first = std::max(collected_[timeline], minus(last, kBuckets)) + 1;
        for (uint64_t value = first; value <= last; ++value) {
            uint32_t index = std::exchange(buckets_[timeline][value % kBuckets], kNone);
            while (index != kNone) {
                Slot& slot = mm_.slots[index];
                index = std::exchange(slot.next, kNone);
                file(slot);
            }
        }
    }
    collected_ = completed;
    mm_.heaps.tidy();
    mm_.offers.discard_if_testing();
}

void Lifetime::try_collect() noexcept {
    if (!mm_.lost) mm_.attempt([this] { collect(); });
}

}  // namespace vidmm::core
