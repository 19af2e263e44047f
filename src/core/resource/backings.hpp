// Ties resources to the allocations that back them. Paging, compaction, a discard and a purge all
// end in `replace`; a discard without the lock is taken up by `sync_version`. Under the manager's
// lock.
#pragma once

#include "core/policy/ranking.hpp"
#include "core/resource/clean_copies.hpp"
#include "core/resource/references.hpp"

namespace vidmm::core {

struct BackingsParts {
    Timelines& timelines_;
    Ranking& ranking_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    References& references_;
    CleanCopies& clean_copies_;
};

class Backings : BackingsParts {
public:
    explicit Backings(BackingsParts parts) : BackingsParts(parts) {}

    // Gives the resource another backing, or none, which batches may use once `ready` has passed.
    // The old allocation, which is returned, takes the resource's fence and open batches along.
    [[gnu::noinline]] Allocation* replace(Resource& resource, Location fresh,
                                          Fence ready = {}) noexcept;
    // Its two halves, for a resource that is not alive yet, and for one that is being destroyed.
    // The second returns the open batches that reference the record.
    void attach(Resource& resource, Allocation& first, Fence ready) noexcept;
    uint64_t detach(Resource& resource) noexcept;
    // Makes a dynamic resource's backing the version that a discard without the lock has left.
    void sync_version(Resource& resource) noexcept {
        if (resource.is(state::kSuballocates)) sync_suballocated(resource);
    }

    // After a change to the resource's priority, offer or membership: tells its allocation and the
    // eviction policy.
    [[gnu::noinline]] void refresh(const Resource& resource) noexcept;
    void refresh_all_in(const Block& block) noexcept;
    // For a resource that has storage and an Extra. Its pins keep whatever backs it from moving.
    void pin(Resource& resource) noexcept;
    void unpin(Resource& resource) noexcept;
    // Keeps a resource that cannot be evicted for now from the policy's candidates, until
    // `refresh`.
    void suspend_candidate(const Resource& resource) noexcept { rank(resource, false); }

    // The sizes of the dynamic resources that have a version.
    [[nodiscard]] uint64_t current_version_bytes() const { return current_version_bytes_; }

private:
    [[gnu::noinline]] void sync_suballocated(Resource& resource) noexcept;
    // Keeps further batches from the old backing, and returns those that reference the resource.
    uint64_t withdraw(Resource& resource, Location fresh) noexcept;
    // The first takes over a hold, and the second ends it.
    void link(Resource& resource, Location fresh) noexcept;
    Allocation* unlink(Resource& resource, uint64_t batches) noexcept;
    void set_fences(Resource& resource, Location fresh, Fence ready) noexcept;
    void rank(const Resource& resource, bool is_candidate) noexcept;

    uint64_t current_version_bytes_ = 0;
};

}  // namespace vidmm::core
