// The storage in system memory that resources were paged in from, kept for as long as it has their
// contents, so that they can leave video memory without a copy. Under the manager's lock.
#pragma once

#include "core/resource/resource_table.hpp"

namespace vidmm::core {

struct CleanCopiesParts {
    Allocations& allocations_;
    const ResourceTable& resources_;
};

class CleanCopies : CleanCopiesParts {
public:
    CleanCopies(HostMemory* memory, CleanCopiesParts parts)
        : CleanCopiesParts(parts), records_(memory) {}

    // Whether each write to the resource comes to the manager's notice in time.
    [[nodiscard]] bool sees_writes(const Resource& resource) const;
    // Makes `keep` unable to fail.
    void reserve(const Resource& resource) { records_.grow_to(resource.index + 1); }
    // Takes over a hold on the allocation that the resource has just left.
    void keep(Resource& resource, HeldAllocation copy) noexcept;
    // Null if it has none. The copy is live again.
    HeldAllocation take(Resource& resource) noexcept;
    // After a write, or anything else that makes the copy useless.
    void drop(Resource& resource) noexcept {
        if (resource.has_clean_copy()) release(resource);
    }
    // Each is false if there was none.
    bool drop_oldest() noexcept;
    bool drop_all() noexcept;

    // Null if it has none.
    [[nodiscard]] const Allocation* of(const Resource& resource) const {
        return resource.has_clean_copy() ? &allocations_[records_[resource.index].allocation]
                                         : nullptr;
    }

private:
    struct Record : IndexLinks {
        uint32_t allocation = kNone;
    };

    [[gnu::noinline]] void release(Resource& resource) noexcept { take(resource); }

    ChunkedArray<Record> records_;  // By resource.
    IndexList oldest_first_;
};

}  // namespace vidmm::core
