// Copies between a resource and the CPU, in order with the GPU's work, and hand-overs.
#pragma once

#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

class Transfers {
public:
    explicit Transfers(Manager& mm);

    // What stands against an access, VIDMM_READ or VIDMM_WRITE, by the CPU or by a transfer.
    [[nodiscard]] bool is_named(const Slot& resource, Body body, uint32_t access) const;
    [[nodiscard]] Fence conflicts(const Slot& resource, Body body, uint32_t access) const;
    [[nodiscard]] bool is_busy(Slot& resource) const;
    [[nodiscard]] bool is_image_of_several_queues(const Slot& slot) const;

    [[nodiscard]] static Extent measure(const Slot& resource, const vidmm_region& region);
    static void require_size(const Slot& resource, const Extent& extent, uint64_t size);
    // Checks that the CPU may reach the resource, and gives it storage.
    Outcome reach(Slot& resource, Body& body);

    static std::byte* pointer(Body body) {
        return body.slot->block->mapped + body.slot->offset + body.skip;
    }
    void flush(Body body, uint64_t size) const;
    void invalidate(Body body, uint64_t size) const;

    // Mapped storage for packed bytes. The caller retires it.
    Outcome stage(const Slot& resource, const Extent& extent, vidmm_intent intent, Body& staging);
    // Whether `copy` can be queued now.
    Outcome admit(const Slot& resource, Body body, uint32_t access) const;
    // Queues a copy into the resource for VIDMM_WRITE, and out of it for VIDMM_READ.
    Fence copy(Slot& resource, Body body, uint32_t access, const Extent& extent, Body packed,
               Fence packed_after = {});
    void on_released(const Slot& staging) noexcept { staging_bytes_ -= staging.size; }
    [[nodiscard]] uint64_t staging_bytes() const { return staging_bytes_; }

    void tell_of_write(const Slot& resource, const Extent& extent,
                       uint32_t lock_flags) const noexcept;
    Outcome upload(Slot& resource, const vidmm_region& region, const void* data, uint64_t size);
    // Staging that another thread is filling has no fence to wait for yet. If there is any, this
    // waits without the lock until there is none, and returns true: the step must start again.
    bool wait_for_fills();
    Outcome read_back(Slot& source, const vidmm_region& region, Slot& buffer, uint64_t offset);

    Outcome hand_over(Slot& resource, uint32_t queue);
    // Queues the acquisitions whose releases have been submitted.
    void finish_hand_overs();
    void forget(const Slot& resource) noexcept;

private:
    struct HandOver {
        uint32_t resource;
        uint8_t lane;
    };

    Outcome upload(Slot& resource, const Extent& extent, const void* data);
    void fill_staging(const Slot& resource, Body staging, const void* data, uint64_t size);
    [[nodiscard]] Outcome wait_for_staging(const Slot& resource) const;
    void stamp(Slot& resource, Body body, uint32_t access, Fence point) noexcept;
    Fence push_ownership(Slot& storage, Transfer::Kind kind, uint32_t on_lane,
                         uint32_t to_lane) noexcept;

    Manager& mm_;
    uint64_t staging_bytes_ = 0;
    Vector<Fence> uploads_;  // When staged uploads end, oldest first.
    Vector<HandOver> hand_overs_;
    uint32_t fills_ = 0;  // Copies under way without the lock.
    uint32_t fill_waiters_ = 0;
};

}  // namespace vidmm::core
