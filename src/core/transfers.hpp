// Copies between a resource and the CPU, in order with the GPU's work, and hand-overs.
#pragma once

#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

class Transfers {
public:
    explicit Transfers(Manager& mm);

    // What stands against an access, VIDMM_READ or VIDMM_WRITE, by the CPU or by a transfer: the
    // open batches as a mask; those or a download; and work that has been submitted or queued.
    [[nodiscard]] uint64_t naming(const Slot& resource, Body body, uint32_t access) const;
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

    // Invalidates, without losing what has been written through the resource's locks.
    void refresh(const Slot& resource, Body body, uint64_t size) const;
    // Before a pointer to the resource is given out.
    Outcome await_copy(Slot& resource, Body body);
    // Whether the CPU reads a mapped resource itself, rather than a copy in cached memory.
    [[nodiscard]] bool is_read_in_place(const Slot& resource, Body body) const;

    // Whether the resource and its queue family allow a copy at all.
    [[nodiscard]] bool can_copy(const Slot& resource, const Extent& extent, uint32_t access) const;
    void require_copy(const Slot& resource, const Extent& extent, uint32_t access) const;
    // Whether the lane can take a copy now; and whether no open batch is in its way either.
    Outcome can_queue(const Slot& resource, Body body) const;
    Outcome admit(const Slot& resource, Body body, uint32_t access) const;
    // Queues a copy into the resource for VIDMM_WRITE, and out of it for VIDMM_READ.
    Fence copy(Slot& resource, Body body, uint32_t access, const Extent& extent, Body packed,
               Fence packed_after = {});

    void tell_of_write(const Slot& resource, const Extent& extent,
                       uint32_t lock_flags) const noexcept;
    // `has_waited` lasts from one step of the call to the next.
    Outcome upload(Slot& resource, const vidmm_region& region, const void* data, uint64_t size,
                   bool& has_waited);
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

    bool rename_for(Slot& resource, const Extent& extent, Body& body);
    Outcome write(Slot& resource, const Extent& extent, const void* data, bool& has_waited);
    Outcome write_through_staging(Slot& resource, const Extent& extent, const void* data);
    [[nodiscard]] bool allows_copy(const Slot& resource, uint32_t access) const;
    [[nodiscard]] const char* queue_refusal(const Slot& resource, const Extent& extent) const;
    void prepare_to_copy(Slot& storage, uint32_t access, const Extent& extent);
    void stamp(Slot& resource, Body body, uint32_t access, Fence point) noexcept;
    Fence push_ownership(Slot& storage, Transfer::Kind kind, uint32_t on_lane,
                         uint32_t to_lane) noexcept;

    Manager& mm_;
    Vector<HandOver> hand_overs_;
};

}  // namespace vidmm::core
