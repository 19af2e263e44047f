// How storage ends: after the open batches that name it, then after the GPU.
#pragma once

#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

// A slot that nothing else knows of yet. Unless it is kept, it is freed with all that it holds.
class Draft {
public:
    Draft(Manager& mm, Role role);
    // For new storage of the same description.
    Draft(Manager& mm, Role role, const Slot& like);
    ~Draft();
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;

    Slot& operator*() const { return *slot_; }
    Slot* operator->() const { return slot_; }
    Slot& keep() { return *std::exchange(slot_, nullptr); }

private:
    Manager& mm_;
    Slot* slot_;
};

class Lifetime {
public:
    explicit Lifetime(Manager& mm);

    // Ends the slot's life. What it holds is released when nothing can use it any more.
    void retire(Slot& slot) noexcept;
    // After a batch has stopped naming the slot.
    void on_unnamed(Slot& slot) noexcept {
        if (slot.is(state::kDoomed)) retire(slot);
    }
    void release(Slot& slot) noexcept;
    void destroy_objects(Slot& slot) noexcept;
    // Needs no lock if the slot is untouched.
    static void drop_recipe(Slot& slot) noexcept;

    // Asks the GPU how far it is, and releases what it has passed.
    void collect();
    void try_collect() noexcept;
    // Slots that lately began to retire in movable video memory. They may be anything by now.
    [[nodiscard]] std::span<const uint32_t> recently_retired() const { return recent_; }

private:
    static constexpr uint64_t kBuckets = 64;
    void file(Slot& slot) noexcept;

    Manager& mm_;
    // Retiring slots, listed under a value that they wait for, modulo kBuckets.
    std::array<std::array<uint32_t, kBuckets>, kTimelines> buckets_{};
    Clock collected_{};
    std::array<uint32_t, 16> recent_{};
    uint32_t recent_count_ = 0;
};

}  // namespace vidmm::core
