// The table of what vidmm_lock has given to the CPU, and of the renames that asynchronous discards
// leave outstanding. Under the manager's lock.
#pragma once

#include "core/calls/staging.hpp"

namespace vidmm::core {

struct Mapping {
    uint32_t flags = 0;  // vidmm_lock_flag_bits
    CopyFootprint footprint;
    Location storage;  // The resource's, or its next version. The mapping pins it.
    Location staging;  // If the lock is of a copy. Each lock that shares the copy pins it.
    bool is_locked = false;
    bool awaits_rename = false;
    ByteRange written;  // Spans all that has been written to a version which awaits its rename.

    uint32_t generation = 1;
    uint32_t resource = kNone;
    uint32_t older = kNone;  // Among the resource's mappings, or the unused ones.
    uint32_t newer = kNone;

    [[nodiscard]] uint32_t access() const {
        return (flags & VIDMM_LOCK_READ_ONLY) != 0 ? VIDMM_READ : VIDMM_WRITE;
    }
    // Where the CPU reads and writes.
    [[nodiscard]] Location start() const {
        return staging ? staging : storage.at(footprint.region.offset);
    }
};

struct MappingsParts {
    Device& device_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    Staging& staging_;
};

class Mappings : MappingsParts {
public:
    Mappings(HostMemory* memory, const MappingsParts& parts)
        : MappingsParts(parts), mappings_(memory) {}

    // Makes the next `add` unable to fail, as long as the lock is held.
    void reserve(Resource& resource);
    // Takes over the pin on its staging. Returns its cookie.
    uint64_t add(Resource& resource, const Mapping& mapping) noexcept;
    // Fails unless the cookie is of a mapping of the resource for which `condition` is true.
    Mapping& find(const Resource& resource, uint64_t cookie, bool Mapping::*condition);
    // Each removes the mapping unless the other is still to come.
    void unlock(Mapping& mapping) noexcept;
    void end_rename(Mapping& mapping) noexcept;
    void remove_all(Resource& resource) noexcept;

    // Null if it has none outstanding.
    [[nodiscard]] const Mapping* newest_rename(const Resource& resource) const;
    // For a further write to the version that the mapping will make current.
    void note_write_ahead(const Mapping& rename, ByteRange written) noexcept;
    // Fails if the resource's true contents are in a copy that the CPU is writing.
    void require_usable(const Resource& resource) const;
    // The region's bytes in a copy that is locked for writing, if there is one.
    [[nodiscard]] Location copy_holding(const Resource& resource, const vidmm_region& region,
                                        bool is_to_write = false) const;
    // Lets the GPU see what has been written through locks that are still held: all, or a
    // resource's.
    void flush_open_writes() const;
    void flush_open_writes(const Resource& resource) const;

private:
    // The newest mapping of the resource for which `condition` is true, or null.
    template <class Condition>
    const Mapping* find_if(const Resource& resource, Condition condition) const;
    [[nodiscard]] static bool needs_flush(const Mapping& mapping) {
        return !mapping.staging && !mapping.storage->block->coherent &&
               mapping.access() == VIDMM_WRITE;
    }
    void flush(const Mapping& mapping) const;
    void remove(Mapping& mapping) noexcept;

    Vector<Mapping> mappings_;
    uint32_t unused_ = kNone;
    uint32_t unflushed_count_ = 0;  // Held locks for which `needs_flush` is true.
};

}  // namespace vidmm::core
