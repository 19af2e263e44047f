// Residency sets: many resources that a batch references at once, and that move only in
// vidmm_maintain. Under the manager's lock.
#pragma once

#include "core/calls/copies.hpp"
#include "core/calls/declared_layouts.hpp"

namespace vidmm::core {

struct SetsParts {
    Timelines& timelines_;
    const Budget& budget_;
    const ResourceTable& resources_;
    References& references_;
    CleanCopies& clean_copies_;
    Backings& backings_;
    Pager& pager_;
    Layouts& layouts_;
    Streams& streams_;
    DeclaredLayouts& declared_layouts_;
    const Mappings& mappings_;
    Preconditions& preconditions_;
    Readbacks& readbacks_;
    Copies& copies_;
};

class Sets : SetsParts {
public:
    explicit Sets(const SetsParts& parts) : SetsParts(parts) {}

    Outcome add(Resource& set, Resource& member, const CallContext& context);
    void remove(Resource& set, Resource& member);
    // Ends every membership of a set, or of a member.
    void dissolve(Resource& resource) noexcept;
    void require_within_budget() const;

private:
    void begin_membership(Resource& set, Resource& member) noexcept;
    void end_membership(Resource& member, Membership entry) noexcept;

    uint64_t required_bytes_ = 0;  // Of the members that need video memory.
};

}  // namespace vidmm::core
