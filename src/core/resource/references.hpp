// Who is using a resource: open batches, directly or through a set, and work on the GPU. Under the
// manager's lock.
//
// A batch references a published resource without the lock: it sets its own access flags for it,
// and then checks that the resource is still published. To move the resource, the manager
// unpublishes it and then reads the flags of every open batch. One of the two sees the other, and
// recording threads write no cache line in common.
//
// A batch counts as open until its ticket is reported, so each of the caller's submissions in a
// resource's fences has been submitted.
#pragma once

#include "core/gpu/transfer_queues.hpp"
#include "core/resource/batch.hpp"

namespace vidmm::core {

struct ReferencesParts {
    Timelines& timelines_;
    const TransferQueues& transfers_;
    const Allocations& allocations_;
    const ResourceTable& resources_;
};

class References : ReferencesParts {
public:
    References(HostMemory* memory, ReferencesParts parts);

    Batch& begin_batch();
    // Once it references nothing any more.
    void end_batch(Batch& batch) noexcept;
    [[nodiscard]] Batch& batch(uint32_t number) const { return *batches_[number]; }
    [[nodiscard]] std::span<Batch* const> idle_batches() const { return idle_; }
    [[nodiscard]] uint64_t begun_count() const { return begun_count_; }
    // Masks of open batches: all, those that are among the first `count` to begin, and a thread's.
    [[nodiscard]] uint64_t open_batches() const { return open_; }
    [[nodiscard]] uint64_t begun_before(uint64_t count) const noexcept;
    [[nodiscard]] uint64_t begun_by(std::thread::id thread) const noexcept;
    // Those in a ticket that has not been reported.
    [[nodiscard]] uint64_t closed_batches() const { return closed_; }
    void set_closed(uint64_t batches, bool is_closed) noexcept {
        closed_ = is_closed ? closed_ | batches : closed_ & ~batches;
    }

    // Lets Batch::try_reference succeed so many times.
    void make_room(Batch& batch, size_t count) const;
    // The batch has room. It lets later batches do the same without the lock, where that is safe.
    static void add(Batch& batch, Resource& resource, uint8_t flags) noexcept;
    // Not while giving out the resource's handles takes a wait or a check.
    static void publish(Resource& resource) noexcept;
    static void unpublish(Resource& resource) noexcept {
        if (resource.is(state::kPublished))
            resource.state.store(resource.bits() & ~state::kPublished);
    }
    // Also what an open batch may be giving a new buffer.
    [[nodiscard]] bool may_have_contents(const Resource& resource) const {
        return resource.has_contents() || (resource.is(state::kEmpty) && is_referenced(resource));
    }
    // Unpublishes it, so that its storage may change. False if something uses it that has no fence.
    bool try_claim(Resource& resource) const noexcept;

    // Masks of the open batches that have any of `flags`: for the record, for the resource's
    // current version, and for the sets that hold it.
    [[nodiscard]] uint64_t batches_referencing(uint32_t index,
                                               uint8_t flags = VIDMM_READ) const noexcept;
    [[nodiscard]] uint64_t batches_using(const Resource& resource,
                                         uint8_t flags = VIDMM_READ) const noexcept {
        const uint64_t outdated =
            resource.extra != nullptr ? resource.extra->outdated_references : 0;
        return batches_referencing(resource.index, flags) & ~outdated;
    }
    [[nodiscard]] uint64_t through_sets(const Resource& resource, uint8_t flags) const noexcept;
    [[nodiscard]] static uint64_t held_by(const Resource& resource) {
        return resource.extra != nullptr ? resource.extra->held_by : 0;
    }
    // Whether an open batch still lists the record, for whichever version.
    [[nodiscard]] bool is_listed(const Resource& resource) const noexcept {
        return (batches_referencing(resource.index) | held_by(resource)) != 0;
    }
    [[nodiscard]] static bool is_being_read(const Resource& resource) {
        return resource.extra != nullptr && resource.extra->readers != 0;
    }
    // By anything but the sets that hold it now.
    [[nodiscard]] bool is_referenced(const Resource& resource) const noexcept {
        return is_being_read(resource) || (held_by(resource) | batches_using(resource)) != 0;
    }

    // What stands against an access, VIDMM_READ or VIDMM_WRITE, by the CPU or by a transfer: the
    // open batches as a mask; those or a download; and work that has been submitted or queued.
    [[nodiscard]] uint64_t conflicting_batches(const Resource& resource, uint32_t access) const;
    [[nodiscard]] bool has_open_conflict(const Resource& resource, uint32_t access) const {
        return conflicting_batches(resource, access) != 0 ||
               (access == VIDMM_WRITE && (is_being_read(resource) || resource.has_late_uploads()));
    }
    [[nodiscard]] Fence conflicting_work(const Resource& resource, uint32_t access) const {
        const auto fence = access == VIDMM_WRITE ? resource.last_use : resource.last_write;
        return resource.is_member() ? join_with_sets(resource, access, fence) : fence;
    }
    [[nodiscard]] Fence last_use(const Resource& resource) const {
        return conflicting_work(resource, VIDMM_WRITE);
    }
    [[nodiscard]] Fence last_write(const Resource& resource) const {
        return conflicting_work(resource, VIDMM_READ);
    }
    [[nodiscard]] bool is_busy(const Resource& resource) const {
        return has_open_conflict(resource, VIDMM_WRITE) || !timelines_.passed(last_use(resource));
    }
    // Whether a ticket that may change the image's layout has yet to be reported.
    [[nodiscard]] bool has_closed_declaration(const Resource& resource) const {
        return closed_declarations(resource) != 0;
    }
    // A copy changes an image's layout, which only batches on the same queue are ordered against.
    [[nodiscard]] bool is_image_of_several_queues(const Resource& resource) const;

    // The member's entry for the set, or null. It searches the shorter of their two lists.
    [[nodiscard]] static const Membership* find_membership(const Resource& set,
                                                           const Resource& member);
    // Makes batches that reference the resource's sets follow its last transfer.
    void note_transfer(const Resource& resource) noexcept;
    // After a write by the CPU to a member that has moved under open batches.
    [[gnu::noinline]] void note_stale_descriptors(const Resource& member) noexcept;
    // For a copy from the resource that only writes have to follow, also those through its sets.
    void note_read(Resource& resource, Fence copy) noexcept;
    // For a member that leaves this set, which open batches may reference.
    void hold(Resource& member, const Resource& set) noexcept;
    // For a resource with an Extra that these batches reach without referencing it.
    void hold(Resource& resource, uint64_t batches, bool may_write) noexcept;
    template <class Visit>
    void for_each_held(const Batch& batch, Visit visit) const {
        if (!has_bit(holding_, batch.number)) return;
        for (uint32_t at = first_held_; at != kNone; at = resources_[at].extra->next_held) {
            if (has_bit(resources_[at].extra->held_by, batch.number)) visit(at);
        }
    }
    // Ends a batch's holds, and calls `visit` on each resource.
    template <class Visit>
    void release_holds(const Batch& batch, Visit visit) noexcept;

    // Rises whenever something may have stopped using a resource.
    [[nodiscard]] uint64_t release_count() const {
        return release_count_ + timelines_.progress_count() + timelines_.frame();
    }
    void note_release() noexcept { ++release_count_; }

private:
    [[nodiscard, gnu::noinline]] Fence join_with_sets(const Resource& member, uint32_t access,
                                                      Fence own) const;
    void join_into_sets(const Resource& resource, Fence Resource::*field, Fence fence) noexcept;
    [[nodiscard]] uint64_t closed_declarations(const Resource& resource) const {
        return closed_ != 0 ? batches_referencing(resource.index, kDeclared) & closed_ : 0;
    }
    [[gnu::noinline]] void grow_access(Batch& batch) const;
    template <class Condition>
    [[nodiscard]] uint64_t open_batches_where(Condition condition) const noexcept {
        uint64_t found = 0;
        for_each_bit(open_, [&](uint32_t number) {
            if (condition(batch(number))) found |= uint64_t{1} << number;
        });
        return found;
    }

    HostMemory* memory_;
    Vector<Owned<Batch>> batches_;  // By number.
    Vector<Batch*> idle_;
    uint64_t open_ = 0;
    uint64_t closed_ = 0;
    uint64_t begun_count_ = 0;
    uint64_t release_count_ = 0;
    uint32_t first_held_ = kNone;
    uint64_t holding_ = 0;  // The batches that hold any.
};

template <class Visit>
void References::release_holds(const Batch& batch, Visit visit) noexcept {
    if (!has_bit(holding_, batch.number)) return;
    holding_ &= ~batch.bit();
    for (uint32_t* link = &first_held_; *link != kNone;) {
        Resource& resource = resources_[*link];
        Extra& extra = *resource.extra;
        const bool was_held =
            has_bit(std::exchange(extra.held_by, extra.held_by & ~batch.bit()), batch.number);
        if (extra.held_by != 0) {
            link = &extra.next_held;
        } else {
            *link = extra.next_held;
        }
        if (was_held) visit(resource);
    }
}

}  // namespace vidmm::core
