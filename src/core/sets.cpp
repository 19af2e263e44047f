#include "core/manager.hpp"

namespace vidmm::core {
namespace {

std::span<const Membership> sets_of(const Slot& slot) {
    if (slot.extra == nullptr) return {};
    return slot.extra->sets;
}

void require_set(const Slot& slot) {
    if (slot.kind != VIDMM_KIND_SET) fail_on(slot, VIDMM_ERROR_WRONG_KIND, "is not a set");
}

}  // namespace

Sets::Sets(Manager& mm) : mm_(mm), moved_(mm.memory), changes_(mm.memory) {}

Fence Sets::joined(const Slot& slot, Fence SlotData::*fence) const {
    Fence all = slot.*fence;
    for (const Membership& in : sets_of(slot))
        all = mm_.timelines.join(all, mm_.slots[in.set].*fence);
    return all;
}

uint64_t Sets::naming(const Slot& slot, uint8_t marks) const {
    uint64_t batches = 0;
    for (const Membership& in : sets_of(slot)) batches |= mm_.batches.naming(in.set, marks);
    return batches;
}

bool Sets::contains(const Slot& set, const Slot& slot) {
    return std::ranges::find(sets_of(slot), set.index, &Membership::set) != sets_of(slot).end();
}

bool Sets::may_move(const Slot& member) const {
    // The copy runs ahead of open batches, so it would miss their writes; and it changes an
    // image's layout, which only batches on the same queue are ordered against.
    const bool is_delicate =
        member.flags.gpu_writable || mm_.transfers.is_image_of_several_queues(member);
    return is_delicate ? mm_.batches.active() == 0 : naming(member, VIDMM_WRITE) == 0;
}

void Sets::note_transfer(const Slot& slot) noexcept {
    for (const Membership& in : sets_of(slot)) {
        Slot& set = mm_.slots[in.set];
        set.ready = mm_.timelines.join(set.ready, slot.ready);
    }
}

Outcome Sets::add(Slot& set, Slot& member) {
    require_set(set);
    if (member.kind == VIDMM_KIND_GROUP || member.kind == VIDMM_KIND_SET ||
        member.is(state::kDynamic)) {
        fail_on(member, VIDMM_ERROR_WRONG_KIND, "has no lasting storage, so it cannot be in a set");
    }
    if (contains(set, member)) fail_on(member, VIDMM_ERROR_SET_MEMBER, "is in this set already");
    Sharing::require_private(member, "is shared, so each batch must name it, and not a set");
    Offers::require_not_offered(member);
    mm_.locks.require_usable(member);
    if (member.flags.in_transit) return Outcome::submit_first();

    const uint64_t newly_required =
        member.flags.needs_video && !member.is_member() ? member.size : 0;
    if (newly_required != 0 && required_bytes_ + newly_required > mm_.heaps.video_capacity()) {
        fail(VIDMM_ERROR_SET_OVER_BUDGET,
             "%s would bring the required members of sets to %llu bytes, and the budget is %llu",
             describe(member).data(), ull(required_bytes_ + newly_required),
             ull(mm_.heaps.video_capacity()));
    }
    reserve_more(mm_.slots.extra(member).sets);
    reserve_more(set.extra->members);
    if (!Residency::is_usable(member)) {
        if (const Outcome placed = mm_.residency.make_usable(member, {}); !placed.ok())
            return placed;
    }
    if (const Outcome copied = mm_.transfers.await_copy(member, {&member}); !copied.ok())
        return copied;
    mm_.residency.prepare(member);
    if (member.is_movable() && !member.is_member()) mm_.usage.prepare_member(member);

    mm_.usage.unrank(member);
    member.extra->sets.push_back({set.index, static_cast<uint32_t>(set.extra->members.size())});
    set.extra->members.push_back(member.index);
    mm_.usage.rank(member);
    required_bytes_ += newly_required;
    note_transfer(member);
    return {};
}

void Sets::end_membership(Slot& member, size_t which) noexcept {
    Vector<Membership>& sets = member.extra->sets;
    const Membership ending = sets[which];
    Slot& set = mm_.slots[ending.set];
    member.last_use = mm_.timelines.join(member.last_use, set.last_use);
    member.last_write = mm_.timelines.join(member.last_write, set.last_write);
    mm_.batches.hold(member, mm_.batches.naming(set.index));
    mm_.readbacks.forget(member);

    Vector<uint32_t>& members = set.extra->members;
    Vector<Membership>& last_ones = mm_.slots[members.back()].extra->sets;
    std::ranges::find(last_ones, set.index, &Membership::set)->position = ending.position;
    members[ending.position] = members.back();
    members.pop_back();

    mm_.usage.unrank(member);
    sets[which] = sets.back();
    sets.pop_back();
    mm_.usage.rank(member);
    if (sets.empty() && member.flags.needs_video) required_bytes_ -= member.size;
}

void Sets::remove(Slot& set, Slot& member) {
    require_set(set);
    const std::span<const Membership> sets = sets_of(member);
    const auto found = std::ranges::find(sets, set.index, &Membership::set);
    if (found == sets.end()) fail_on(member, VIDMM_ERROR_NOT_MEMBER, "is not in this set");
    end_membership(member, static_cast<size_t>(found - sets.begin()));
}

void Sets::dissolve(Slot& resource) noexcept {
    while (resource.is_member()) end_membership(resource, 0);
    while (resource.extra != nullptr && !resource.extra->members.empty()) {
        Slot& member = mm_.slots[resource.extra->members.back()];
        const std::span<const Membership> sets = sets_of(member);
        const auto found = std::ranges::find(sets, resource.index, &Membership::set);
        end_membership(member, static_cast<size_t>(found - sets.begin()));
    }
}

void Sets::reserve_change() {
    reserve_more(moved_);
    changes_.reserve(moved_.capacity());
}

void Sets::note_moved(const Slot& member) noexcept {
    moved_.push_back(member.handle());
    note_transfer(member);
}

std::span<const vidmm_change> Sets::take_changes() noexcept {
    changes_.clear();
    std::ranges::sort(moved_);
    moved_.erase(std::unique(moved_.begin(), moved_.end()), moved_.end());
    for (const vidmm_resource handle : moved_) {
        Slot& member = mm_.slots[index_of(handle)];
        changes_.push_back({handle, member.tag, Batches::binding_of(member, {&member})});
    }
    moved_.clear();
    return changes_;
}

void Sets::require_within_budget() const {
    if (required_bytes_ <= mm_.heaps.video_capacity()) return;
    fail(VIDMM_ERROR_SET_OVER_BUDGET,
         "the required members of sets have %llu bytes, and the budget is %llu",
         ull(required_bytes_), ull(mm_.heaps.video_capacity()));
}

}  // namespace vidmm::core
