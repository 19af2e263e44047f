// The CPU's locks of resources, and the renames that asynchronous ones leave outstanding.
#pragma once

#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

class Locks {
public:
    explicit Locks(Manager& mm);

    // `flags` have been checked.
    Outcome lock(Slot& resource, uint32_t flags, const vidmm_region& region,
                 vidmm_mapping& mapping);
    void unlock(Slot& resource, uint64_t cookie);
    void end_rename(Slot& resource, uint64_t cookie, bool takes_effect);

    // Fails if the resource's true contents are in a copy that the CPU is writing.
    void require_usable(Slot& resource) const;
    [[nodiscard]] bool has_renames(const Slot& resource) const;
    // After the contents have changed: copies queued for locks to come are out of date.
    void drop_prefetches(Slot& resource) noexcept {
        if (prefetch_count_ != 0 && resource.extra != nullptr) drop_prefetches_of(resource);
    }
    void drop_all_prefetches() noexcept;
    void end_all(Slot& resource) noexcept;
    // Lets the GPU see what has been written through locks that are still held.
    void flush_open_writes() const;

private:
    struct Record {
        uint32_t generation = 1;
        uint32_t resource = kNone;
        uint32_t older = kNone;  // Among the resource's records, or the free ones.
        uint32_t newer = kNone;
        uint32_t flags = 0;
        bool is_locked = false;
        bool awaits_rename = false;
        bool is_prefetch =
            false;  // Its copy is queued, and the lock has yet to be asked for again.
        Extent extent;
        uint64_t set_writes = 0;  // Sets::writes when the copy was queued.
        Body body;                // Referenced, if the resource is dynamic.
        Body staging;  // If the lock is of a copy. Its `count` is the further locks that share it.
    };

    Outcome lock_in_place(Slot& resource, Record& record);
    bool share_copy(Slot& resource, Record& record);
    Outcome lock_copy(Slot& resource, Record& record, uint32_t& index);
    Outcome lock_fresh(Slot& resource, Record& record);
    [[nodiscard]] uint32_t find_prefetch(const Slot& resource, const vidmm_region& region) const;
    [[nodiscard]] const Record* newest_rename(const Slot& resource) const;
    [[nodiscard]] static bool needs_flush(const Record& record);
    uint32_t index_for(Slot& resource, uint64_t cookie, bool Record::*condition);
    void reserve(Slot& resource);
    uint32_t add(Slot& resource, const Record& record) noexcept;
    void set_locked(Slot& resource, Record& record, bool is_locked) noexcept;
    void remove(uint32_t index) noexcept;
    void drop_staging(Record& record) noexcept;
    void drop_prefetches_of(Slot& resource) noexcept;

    Manager& mm_;
    Vector<Record> records_;
    uint32_t free_ = kNone;
    uint32_t prefetch_count_ = 0;
    uint32_t unflushed_count_ = 0;  // Held locks for which needs_flush is true.
};

}  // namespace vidmm::core
