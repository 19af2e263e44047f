// The offered resources whose storage may be dropped, in the order in which it is. Under the
// manager's lock.
#pragma once

#include "core/resource/backings.hpp"

namespace vidmm::core {

struct PurgeParts {
    Events& events_;
    const Budget& budget_;
    const Blocks& blocks_;
    const ResourceTable& resources_;
    const References& references_;
    Backings& backings_;
};

class Purge : PurgeParts {
public:
    Purge(HostMemory* memory, PurgeParts parts) : PurgeParts(parts), links_(memory) {}

    // Before resources that exist now are offered.
    void reserve() { links_.grow_to(resources_.size()); }
    // After a change to the resource's offer, or to the backing of one that is offered.
    [[gnu::noinline]] void relist(Resource& resource) noexcept;
    // Offered, but open or running work still uses it.
    [[nodiscard]] bool is_pending(const Resource& resource) const {
        return resource.offer != 0 &&
               (resource.is_changing_family || references_.is_busy(resource));
    }
    // A high offer is paged out instead, while system memory has room.
    [[nodiscard]] static bool is_to_be_paged_out(const Resource& resource) {
        return resource.purge_list != 0 && (resource.purge_list - 1U) % kListsPerHeap == kPagedOut;
    }

    // Returns the allocation that it had.
    Allocation* purge(Resource& resource, const CallContext& context) noexcept;
    // The least valued offer that has taken effect in a mask of heaps, or null. Those that are to
    // be paged out are passed over.
    [[nodiscard]] Resource* next(uint32_t heaps) noexcept;
    bool purge_next(uint32_t heaps, const CallContext& context) noexcept {
        Resource* resource = next(heaps);
        return resource != nullptr && purge(*resource, context) != nullptr;
    }
    // Every offer that has taken effect.
    [[gnu::noinline]] void purge_all(const CallContext& context) noexcept;
    // Fills in the resources of a heap that are to be paged out first, and returns how many.
    size_t to_page_out(uint32_t heap, std::span<uint32_t> resources) const;

private:
    static constexpr uint32_t kPagedOut = 3;  // After the lists for low, normal and high.
    static constexpr uint32_t kListsPerHeap = 4;

    struct List {
        IndexList offers;  // Oldest first.
        // Those before this were pending when last looked at, and nothing has been released since.
        uint32_t first_unseen = kNone;
    };

    Resource* first_in_effect(List& list) noexcept;

    std::array<List, size_t{kMaxHeaps} * kListsPerHeap> lists_;
    ChunkedArray<IndexLinks> links_;  // By resource.
    uint64_t count_ = 0;
    uint64_t seen_release_count_ = 0;
};

}  // namespace vidmm::core
