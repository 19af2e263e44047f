// The read-backs that are pending from one call to the next. Under the manager's lock.
//
// A download or a lock that cannot finish leaves a read-back, which the same thread's next call for
// the same region takes up. A write drops its copy. After another thread's write has dropped
// it once, the read-back accepts older bytes, or a resource written in every frame could not be
// read.
#pragma once

#include "core/calls/staging.hpp"

namespace vidmm::core {

struct Readback {
    uint32_t resource = kNone;
    CopyFootprint footprint;
    Location staging;  // Null until the copy is queued.
    std::thread::id thread;
    uint64_t first_frame = 0;
    uint64_t frame = 0;            // In which it was last asked for.
    uint64_t written_frame = 0;    // Of another thread's last write.
    uint64_t asked_at = 0;         // The count of calls when it was last asked for.
    uint64_t deferred_at = 0;      // The same when the staging limit last deferred it.
    uint64_t horizon = 0;          // The batches that began before this count must end first.
    bool is_latest = true;         // Of its thread's read-backs.
    bool was_outrun = false;       // By another thread's write.
    bool lags = false;             // It does not wait for later writes of other threads.
    uint8_t refreshes = 0;         // Of stale copies, once the writers seemed to have stopped.
    bool reads_in_place = false;   // A copy has been lost to a pointer, and the next might be.
    bool may_miss_writes = false;  // Through a pointer, so it serves no other thread.
    bool is_stale = false;         // Its copy lacks a write that it need not wait for.

    // Whether it is the calling thread's, for that region.
    [[nodiscard]] bool is_own(const Resource& of, const CopyFootprint& wanted) const {
        return resource == of.index && thread == std::this_thread::get_id() &&
               is_same_region(footprint.region, wanted.region);
    }
};

struct ReadbacksParts {
    const Timelines& timelines_;
    const ResourceTable& resources_;
    const References& references_;
    Staging& staging_;
};

class Readbacks : ReadbacksParts {
public:
    Readbacks(HostMemory* memory, const ReadbacksParts& parts)
        : ReadbacksParts(parts), all_(memory) {}

    // Oldest first.
    [[nodiscard]] std::span<Readback> all() { return all_; }
    // The one that this call goes on with, which may be new. Without `may_lag` its copy is up to
    // date.
    Readback& resume(Resource& resource, const CopyFootprint& footprint, bool may_lag);
    void remove_own(const Resource& resource, const CopyFootprint& footprint) noexcept;
    // The open batches that the read-back has to see the writes of.
    [[nodiscard]] uint64_t earlier_batches(const Readback& readback) const {
        return references_.begun_before(readback.horizon) | references_.begun_by(readback.thread);
    }

    // To a resource or to all members of a set: by the calling thread, or by that of a batch.
    void note_write(const Resource& resource, const Batch* batch = nullptr) noexcept {
        if (!all_.empty())
            note_write_by(resource, batch != nullptr ? batch->thread : std::this_thread::get_id());
    }
    // The calling thread gets a pointer to the resource, through which it may write unseen.
    void note_pointer(const Resource& resource) noexcept;
    void forget(const Resource& resource) noexcept;
    // Once a frame: drops those that no one has come back for.
    void age() noexcept;
    // Drops a copy that no call is under way for, or says what to wait for. No room if there is
    // none. One that was asked for at or after that count of calls may yet be taken up, and stays.
    Outcome give_way(uint64_t asked_before) noexcept;
    // False if that frees no staging.
    bool drop_all() noexcept;

private:
    [[gnu::noinline]] void note_write_by(const Resource& resource, std::thread::id writer) noexcept;
    void drop_copy(Readback& readback) noexcept;
    template <class Condition>
    void remove_if(Condition condition) noexcept;

    Vector<Readback> all_;
    uint64_t calls_ = 0;
};

}  // namespace vidmm::core
