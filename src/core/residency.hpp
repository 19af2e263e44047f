// Finding a place for storage, cheapest first, and moving a resource from one place to another.
#pragma once

#include "core/batch.hpp"
#include "core/lifetime.hpp"

namespace vidmm::core {

// How much a placement may cost.
enum class Claim : uint8_t {
    free_video,         // Video memory that is free now, or none.
    cheap_video,        // Also what spares, offers and cold data give up.
    system,             // System memory, or none.
    anywhere,           // Cheap video memory, else system memory, else as `video`.
    video_if_possible,  // As `video`, else system memory.
    video,              // Whatever paging, submitting and waiting it takes.
};

// The resources that one call needs in video memory together.
struct Company {
    Batch* batch = nullptr;
    size_t first_name = 0;  // The batch's names from here on are the call's own.
    // Bytes still to be brought in: of buffers, of images, and of dedicated resources, since these
    // may not be able to share a block.
    std::array<uint64_t, 3> absent{};
    uint64_t total = 0;
    const Slot* resource = nullptr;  // The one being placed.

    static size_t sort_of(const Slot& slot) {
        return slot.flags.dedicated || slot.flags.prefers_dedicated ? 2 : slot.is_image();
    }
};

// What keeps storage where it is, from the least trouble to the most.
enum class Obstacle : uint8_t { none, gpu, submit, maintain, permanent };

class Residency {
public:
    explicit Residency(Manager& mm) : mm_(mm) {}

    static bool is_usable(const Slot& slot) {
        if (slot.kind == VIDMM_KIND_SET) return true;
        return slot.block != nullptr && (slot.in_video() || !slot.flags.needs_video);
    }
    // For a pinned resource.
    static Claim pinned_claim(const Slot& slot) {
        return slot.flags.needs_video ? Claim::video : Claim::video_if_possible;
    }
    [[nodiscard]] static Request request_for(const Slot& slot, const Needs& needs);
    [[nodiscard]] uint32_t types_for(const Slot& slot) const;
    // Makes the draft's buffer or image, if it has one of its own.
    Request make_object(Slot& draft);

    // Gives a draft that has its object a range, and binds it. It may then still have to wait for
    // the range's hazard, which is in its `last_use`. Never throws for lack of room.
    Outcome place(Slot& draft, const Request& request, Claim claim, const Company& company = {});
    // Takes only what is free, and so disturbs no other slot.
    bool place_without_paging(Slot& draft, const Request& request, bool prefer_video);
    void attach(Slot& draft, uint32_t range);
    // These two need no lock for an untouched slot.
    void bind(Slot& slot);
    // Gives the storage's own buffer or image the resource's name, for debuggers.
    void label(const Slot& storage, const Slot& resource) const noexcept;
    [[noreturn]] void fail_for_room(const Slot& slot, uint64_t bytes, bool has_company = false);

    // After pinned storage has been placed: tells the program if it missed video memory.
    void tell_of_spill(const Slot& resource, const Slot& storage) const noexcept;
    // What the lane's family lacks to move the resource, or null.
    [[nodiscard]] const char* refusal_to_move(const Slot& resource, uint32_t lane) const;

    // A new movable resource: it gets video memory if there is some free.
    void admit(Slot& slot, const Needs& needs);
    // New storage for a resource, with its contents if it has any. Throws for lack of room, unless
    // the claim is one that may come to nothing.
    Outcome give_storage(Slot& slot, Claim claim, Company company = {});
    // For the manager's own transfers, which reach parked storage too.
    Outcome ensure_storage(Slot& slot);
    Outcome make_usable(Slot& slot, const Company& company);
    // Brings an image to its resting layout, once. With `prepare`, also makes its view.
    void initialize(Slot& slot);
    // For a pinned image that no batch has named. The caller could otherwise get its handle, and
    // fill it ahead of the transition.
    void initialize_early(Slot& slot);
    static void require_known_layout(const Slot& slot);
    void prepare(Slot& slot);
    uint64_t view(Slot& slot, const VkImageViewCreateInfo* info);

    // The slot has been claimed. Each returns the slot that now has the old storage, which the
    // caller retires, or null if there was no room.
    Slot* page_out(Slot& slot);
    Slot* relocate(Slot& slot, uint64_t new_block_bytes = 0);
    Slot& swap_storage(Slot& slot, Draft& draft, bool keeps_contents = true);
    // The same, but the contents are lost.
    Slot& drop_storage(Slot& slot);

    // For a mapped buffer that is to be overwritten: idle storage, if there is some free.
    bool renew_storage(Slot& slot);

    // Why the owner of a range could not be moved or dropped right now.
    [[nodiscard]] Obstacle obstacle(const Slot& slot) const;

    // Keeps optional placements off `bytes` of the budget for a while.
    void set_aside(uint64_t bytes, uint32_t ticks);
    void tick() noexcept;

private:
    uint32_t take(Slot& draft, const Request& request, uint32_t types, bool may_grow);
    uint32_t take_cheaply(Slot& draft, const Request& request, uint32_t types, bool is_video);
    [[nodiscard]] bool can_map(const Slot& draft, const Request& request) const;
    [[nodiscard]] bool moves_by_cpu(const Slot& slot, const Slot& draft) const;
    Outcome take_by_force(Slot& draft, Request request, uint32_t types, const Company& company,
                          uint32_t& range);
    [[nodiscard]] bool names_movable(const Batch& batch, size_t count) const;
    [[nodiscard]] Outcome wait_for_leavers() const;
    [[nodiscard]] bool fits_system(const Slot& slot) const;
    bool park(Slot& draft);
    void follow_hazard(Slot& slot) noexcept;
    void count_move(const Slot& slot, bool was_video) noexcept;

    Manager& mm_;
    Fence promised_;         // Blocks that were vacated for a call that is yet to be repeated.
    bool is_retry_ = false;  // Budget is set aside for that call.
    Limits retry_limits_ = Limits::estimated;
    uint32_t set_aside_ticks_ = 0;
};

}  // namespace vidmm::core
