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
    // The region's bytes in a copy that is locked for writing, if there is one.
    [[nodiscard]] Body copy_holding(Slot& resource, const vidmm_region& region,
                                    bool is_to_write = false) const;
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
        Extent extent;
        Body body;     // Referenced, if the resource is dynamic.
        Body staging;  // If the lock is of a copy. Its `count` is the further locks that share it.
    };

    Outcome lock_in_place(Slot& resource, Record& record);
    Outcome lock_copy(Slot& resource, Record& record);
    Outcome lock_fresh(Slot& resource, Record& record);
    [[nodiscard]] const Record* newest_rename(const Slot& resource) const;
    [[nodiscard]] static bool needs_flush(const Record& record);
    uint32_t index_for(Slot& resource, uint64_t cookie, bool Record::*condition);
    void reserve(Slot& resource);
    uint32_t add(Slot& resource, const Record& record) noexcept;
    void set_locked(Slot& resource, Record& record, bool is_locked) noexcept;
    void remove(uint32_t index) noexcept;
    void drop_staging(Record& record) noexcept;

    Manager& mm_;
    Vector<Record> records_;
    uint32_t free_ = kNone;
    uint32_t unflushed_count_ = 0;  // Held locks for which needs_flush is true.
};

}  // namespace vidmm::core
