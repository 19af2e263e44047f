// Mapped storage for bytes on their way between the CPU and a resource, and the limit on it.
#pragma once

#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

class Staging {
public:
    explicit Staging(Manager& mm) : mm_(mm) {}

    // Waits at the limit. This may release the manager's lock, and the step then starts again.
    // For `asked_before`, see Readbacks::give_way.
    Outcome make_room(const Slot& resource, uint64_t bytes, uint64_t asked_before = UINT64_MAX);
    [[nodiscard]] bool has_room_for(uint64_t bytes) const;
    // Storage for the extent's packed bytes, which the caller retires.
    Outcome take(const Slot& resource, const Extent& extent, vidmm_intent intent, Body& staging);
    void retire(Slot& staging) noexcept;
    void on_released(const Slot& staging) noexcept { bytes_ -= staging.size; }
    [[nodiscard]] uint64_t bytes() const { return bytes_; }

    // What is locked does not count against the limit.
    void note_locked(const Slot& staging) noexcept { locked_bytes_ += staging.size; }
    void note_unlocked(const Slot& staging) noexcept { locked_bytes_ -= staging.size; }

    // A long copy is made without the lock, so that a loading thread does not hold up the frame.
    // The caller keeps both ends alive. True if the lock was released.
    bool copy(void* to, const void* from, uint64_t size);
    // Those copies have no fence to wait for. If there are any, this waits without the lock until
    // there are none, and returns true: the step must start again.
    bool wait_for_copies();

    // Retires staging at the end of a scope, unless it is kept.
    class Scoped {
    public:
        Scoped(Staging& owner, Slot& slot) : owner_(owner), slot_(&slot) {}
        ~Scoped() {
            if (slot_ != nullptr) owner_.retire(*slot_);
        }
        Scoped(const Scoped&) = delete;
        Scoped& operator=(const Scoped&) = delete;
        void keep() { slot_ = nullptr; }

    private:
        Staging& owner_;
        Slot* slot_;
    };

private:
    // When more of the retiring staging is free; no room if there is none.
    [[nodiscard]] Outcome wait_for_retiring() const;

    Manager& mm_;
    uint64_t bytes_ = 0;
    uint64_t locked_bytes_ = 0;
    Clock retiring_{};     // The last packet of each lane that retiring staging waits for.
    uint32_t copies_ = 0;  // Under way without the lock.
    uint32_t copy_waiters_ = 0;
};

}  // namespace vidmm::core
