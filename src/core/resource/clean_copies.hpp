// A resource's second storage, in the other kind of memory, kept for as long as it has the same
// contents. Mostly it is what the resource was paged in from, so that it can leave video memory
// without a copy. Under the manager's lock.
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
    // Takes over a hold on an allocation that backs nothing.
    void keep(Resource& resource, HeldAllocation copy) noexcept;
    // Null if it has none. The copy is live again.
    HeldAllocation take(Resource& resource) noexcept;
    // After a write, or anything else that makes the copy useless.
    void drop(Resource& resource) noexcept {
        if (resource.has_clean_copy()) release(resource);
    }
    // Of those in video memory, or of the others. Each is false if there was none.
    bool drop_oldest(bool in_video) noexcept;
    bool drop_all(bool in_video) noexcept;

    // Null if it has none.
    [[nodiscard]] const Allocation* of(const Resource& resource) const {
        return resource.has_clean_copy() ? &allocations_[records_[resource.index].allocation]
                                         : nullptr;
    }

private:
    struct Record : IndexLinks {
        uint32_t allocation = kNone;
    };

    [[gnu::noinline]] void release(Resource& resource) noexcept;

    ChunkedArray<Record> records_;           // By resource.
    std::array<IndexList, 2> oldest_first_;  // In system memory, and in video memory.
};

}  // namespace vidmm::core
