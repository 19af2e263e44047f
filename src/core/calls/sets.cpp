#include "core/calls/sets.hpp"

namespace vidmm::core {
namespace {

void require_set(const Resource& resource) {
    if (resource.description.kind != VIDMM_KIND_SET)
        fail_on(resource, VIDMM_ERROR_WRONG_KIND, "is not a set");
}

}  // namespace

Outcome Sets::add(Resource& set, Resource& member, const CallContext& context) {
    require_set(set);
    const Description& own = member.description;
    if (!own.has_storage() || own.is_dynamic || own.is_relocatable())
        fail_on(member, VIDMM_ERROR_WRONG_KIND, "has no lasting storage, so it cannot be in a set");
    if (References::find_membership(set, member) != nullptr)
        fail_on(member, VIDMM_ERROR_SET_MEMBER, "is in this set already");
    require_private(member, "is shared, so each batch must reference it, and not a set");
    VIDMM_TRY(preconditions_.check_access(member));
    mappings_.require_usable(member);
    const Resource& stored = member.is(state::kStable) ? *member.pages().front() : member;
    const uint64_t newly_required =
        stored.description.needs_video && !member.is_member() ? own.size : 0;
    if (const uint64_t most = budget_.video_budget(Limits::hard);
        newly_required != 0 && required_bytes_ + newly_required > most) {
        fail(VIDMM_ERROR_SET_OVER_BUDGET,
             "%s would bring the required members of sets to %llu bytes, and the budget is %llu",
             describe(member).data(), ull(required_bytes_ + newly_required), ull(most));
    }

    reserve_more(resources_.extra(member).sets);
    for (const Resource* page : member.pages()) reserve_more(page->extra->sets);
    reserve_more(set.extra->members, 1 + member.pages().size());
    if (!member.is_resident()) VIDMM_TRY(streams_.land(member));
    VIDMM_TRY(pager_.make_resident(std::array{&member}, context));
    VIDMM_TRY(declared_layouts_.return_to_rest(member));
    VIDMM_TRY(pager_.make_resident(member.pages(), context));
    VIDMM_TRY(copies_.await_copy(member));
    layouts_.prepare_for_use(member);
    begin_membership(set, member);
    for (Resource* page : member.pages()) begin_membership(set, *page);
    return {};
}

// Both lists have room.
void Sets::begin_membership(Resource& set, Resource& member) noexcept {
    if (member.is(state::kMoving)) clean_copies_.drop(member);
    if (member.description.needs_video && !member.is_member()) required_bytes_ += member.size();
    Vector<Membership>& sets = member.extra->sets;
    Vector<Membership>& members = set.extra->members;
    sets.push_back({set.index, static_cast<uint32_t>(members.size())});
    members.push_back({member.index, static_cast<uint32_t>(sets.size() - 1)});
    backings_.refresh(member);
    set.ready = timelines_.join(set.ready, member.ready);
}

// `entry` is the one in the member's list.
void Sets::end_membership(Resource& member, Membership entry) noexcept {
    Resource& set = resources_[entry.other];
    member.last_use = timelines_.join(member.last_use, set.last_use);
    member.last_write = timelines_.join(member.last_write, set.last_write);
    references_.hold(member, set);
    readbacks_.forget(member);
    clean_copies_.drop(member);

    // The last entry of a list takes the place of the one that goes, and its twin has to follow.
    const auto erase = [this](Vector<Membership>& list, uint32_t position,
                              Vector<Membership> Extra::*twins) {
        const Membership last = list.back();
        list.pop_back();
        if (position == list.size()) return;
        list[position] = last;
        (resources_[last.other].extra->*twins)[last.position].position = position;
    };
    const uint32_t position_in_member = set.extra->members[entry.position].position;
    erase(set.extra->members, entry.position, &Extra::sets);
    erase(member.extra->sets, position_in_member, &Extra::members);
    backings_.refresh(member);
    if (!member.is_member() && member.description.needs_video) required_bytes_ -= member.size();
}

void Sets::remove(Resource& set, Resource& member) {
    require_set(set);
    const Membership* entry = References::find_membership(set, member);
    if (entry == nullptr) fail_on(member, VIDMM_ERROR_NOT_MEMBER, "is not in this set");
    end_membership(member, *entry);
    for (Resource* page : member.pages())
        end_membership(*page, *References::find_membership(set, *page));
}

void Sets::dissolve(Resource& resource) noexcept {
    while (resource.is_member()) end_membership(resource, resource.extra->sets.back());
    while (resource.extra != nullptr && !resource.extra->members.empty()) {
        const Membership last = resource.extra->members.back();
        Resource& member = resources_[last.other];
        end_membership(member, member.extra->sets[last.position]);
    }
}

void Sets::require_within_budget() const {
    const uint64_t most = budget_.video_budget(Limits::hard);
    if (required_bytes_ <= most) return;
    fail(VIDMM_ERROR_SET_OVER_BUDGET,
         "the required members of sets have %llu bytes, and the budget is %llu",
         ull(required_bytes_), ull(most));
}

}  // namespace vidmm::core
