// Bringing a resource's bytes to the CPU, which may take the caller several calls.
//
// A call that cannot finish leaves a request, which the same thread's next call for the same region
// takes up. A write drops the request's copy. Once another thread has done that, the request stops
// caring for other threads' later writes, or a resource written in every frame could not be read.
#pragma once

#include <optional>

#include "core/batch.hpp"

namespace vidmm::core {

class Manager;

class Readbacks {
public:
    explicit Readbacks(Manager& mm);

    // The extent's packed bytes in staging, which the caller retires. Without `may_lag` they are
    // the latest, and no open batch writes the resource.
    Outcome fetch(Slot& resource, const Extent& extent, bool may_lag, Body& staging);
    Outcome download(Slot& resource, const vidmm_region& region, void* data, uint64_t size);
    // Whether a download is copying straight from a resource, without the lock.
    [[nodiscard]] bool is_reading() const { return reading_count_ != 0; }

    // To a resource or to all members of a set: by the calling thread, or by that of a batch.
    void note_write(const Slot& resource, const Batch* batch = nullptr) noexcept {
        if (requests_.empty()) return;
        note_write_by(resource, batch != nullptr ? batch->thread : std::this_thread::get_id());
    }
    // The calling thread gets a pointer to the resource, through which it may write unseen.
    void note_pointer(const Slot& resource) noexcept;
    void forget(const Slot& resource) noexcept;
    // After a submission: queues the copies of lagging requests before the next write can begin.
    void overtake_writers();
    // Once a frame: drops the requests that no one has come back for.
    void age() noexcept;
    // Drops a copy that no call is under way for, or says what to wait for. No room if there is
    // none. One that was asked for at or after that count of calls may yet be taken up, and stays.
    Outcome give_way(uint64_t asked_before) noexcept;
    // False if that frees no staging.
    bool drop_all() noexcept;

private:
    struct Request {
        uint32_t resource = kNone;
        Extent extent;
        Body staging;  // Null until the copy is queued.
        std::thread::id thread;
        uint64_t first_frame = 0;
        uint64_t frame = 0;          // In which it was last asked for.
        uint64_t written_frame = 0;  // Of another thread's last write.
        uint64_t asked_at = 0;       // The count of calls when it was last asked for.
        uint64_t put_off_at = 0;     // The same when the staging limit last sent it away.
        uint64_t horizon = 0;        // The batches that began before this count must end first.
        bool is_latest = true;       // Of its thread's requests.
        bool was_outrun = false;     // By another thread's write.
        bool lags = false;
        uint8_t refreshes = 0;         // Of stale copies, once the writers seemed to have stopped.
        bool reads_in_place = false;   // A copy has been lost to a pointer, and the next might be.
        bool may_miss_writes = false;  // Through a pointer, so it serves no other thread.
        bool is_stale = false;         // Its copy lacks a write that it need not wait for.
    };

    [[nodiscard]] static bool is_own(const Request& request, const Slot& resource,
                                     const Extent& extent);
    Request& resume(Slot& resource, const Extent& extent, bool may_lag);
    [[nodiscard]] bool has_earlier_writers(Request& request, Body body) const;
    [[nodiscard]] bool is_starved(const Request& request) const;
    Outcome queue_copy(Request& request);
    // Unless it `must`, empty if the bytes had better come through staging.
    std::optional<Outcome> read_in_place(Slot& resource, const Extent& extent, void* data,
                                         bool must);
    bool copy_in_place(Slot& resource, Body body, const Extent& extent, void* data);
    void note_write_by(const Slot& resource, std::thread::id writer) noexcept;
    void drop_copy(Request& request) noexcept;
    template <class Condition>
    void remove_if(Condition condition) noexcept;
    void remove_own(const Slot& resource, const Extent& extent) noexcept;

    Manager& mm_;
    Vector<Request> requests_;  // Oldest first.
    uint64_t calls_ = 0;
    uint32_t reading_count_ = 0;
};

}  // namespace vidmm::core
