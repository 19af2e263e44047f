// Mapped storage for bytes on their way between the CPU and a resource. Under the manager's lock.
#pragma once

#include <cstring>

#include "core/base/mutex.hpp"
#include "core/paging/pager.hpp"

namespace vidmm::core {

struct StagingParts {
    const vidmm_manager_desc& config_;
    Mutex& mutex_;
    Device& device_;
    const Timelines& timelines_;
    Allocations& allocations_;
    Pager& pager_;
};

class Staging : StagingParts {
public:
    // Releases staging at the end of a scope, unless it is kept.
    class Scoped {
    public:
        explicit Scoped(Staging& owner) : owner_(owner) {}
        ~Scoped() {
            if (location) owner_.release(location);
        }
        Scoped(const Scoped&) = delete;
        Scoped& operator=(const Scoped&) = delete;
        Location keep() { return std::exchange(location, {}); }

        Location location;

    private:
        Staging& owner_;
    };

    explicit Staging(const StagingParts& parts) : StagingParts(parts) {}

    [[nodiscard]] uint64_t bytes() const { return allocations_.bytes(Purpose::staging); }
    // What the caller has locked, or a download is copying from, does not count against the limit.
    [[nodiscard]] bool has_room_for(uint64_t more) const {
        return bytes() - locked_bytes_ + more <= config_.staging_limit;
    }
    void note_locked(Location staging) noexcept {
        locked_bytes_ += allocations_.bytes(*staging.allocation);
    }
    void note_unlocked(Location staging) noexcept {
        locked_bytes_ -= allocations_.bytes(*staging.allocation);
    }
    // When more of what has been released is free; no room if there is none.
    Outcome wait_for_retiring() const;

    // Storage for the footprint's packed bytes, whatever the limit. It is pinned until `release`.
    Outcome take(const Resource& resource, const CopyFootprint& footprint, vidmm_intent intent,
                 const CallContext& context, Scoped& staging);
    void release(Location staging) noexcept;

    // A long copy is made without the lock, so that a loading thread does not hold up the frame.
    // The caller keeps both ends alive. True if the lock was released.
    template <class Copy>
    bool copy(uint64_t size, Copy copy_bytes) {
        constexpr uint64_t kLongCopy = 64 * kKiB;
        // A stream of new copies would keep a waiter waiting.
        if (size < kLongCopy || copy_waiters_ != 0) {
            copy_bytes();
            return false;
        }
        ++copies_;
        mutex_.unlocked(copy_bytes);
        --copies_;
        return true;
    }
    bool copy(void* to, const void* from, uint64_t size) {
        return copy(size, [&] { std::memcpy(to, from, size); });
    }
    // Those copies have no fence to wait for. If there are any, this waits without the lock until
    // there are none, and returns true: the step must start again.
    bool wait_for_copies();

private:
    uint64_t locked_bytes_ = 0;
    TimelineValues retiring_{};  // The last transfer batches that released staging waits for.
    uint32_t copies_ = 0;        // Under way without the lock.
    uint32_t copy_waiters_ = 0;
};

}  // namespace vidmm::core
