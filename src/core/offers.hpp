// Storage that the program has said it can do without.
#pragma once

#include "core/index_list.hpp"
#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

class Offers {
public:
    struct Verdict {
        vidmm_resource resource;
        uint64_t tag;
        vidmm_contents contents;
    };

    explicit Offers(Manager& mm) : mm_(mm) {}

    void offer(std::span<const vidmm_resource> handles, vidmm_offer_priority priority);
    void reclaim(std::span<const vidmm_resource> handles, vidmm_contents* contents);
    // In these two, automatic stands for not offered. `follow` repeats what another view has done.
    [[nodiscard]] static vidmm_offer_priority priority_of(const Slot& resource) {
        return static_cast<vidmm_offer_priority>(resource.offer & kPriorityMask);
    }
    void follow(Slot& root, vidmm_offer_priority priority) noexcept;
    void enter_background();
    void leave_background(Vector<Verdict>& verdicts);
    [[nodiscard]] vidmm_offer_state state_of(Slot& resource) const;
    static void require_not_offered(const Slot& resource) {
        if (resource.offer != 0)
            fail_on(resource, VIDMM_ERROR_OFFERED, "is offered; reclaim it first");
    }

    // Drops the least valued offer that has taken effect in a mask of heaps, which are all of video
    // memory or all of system memory. Those that should be paged out instead are passed over.
    bool drop_next(uint32_t heaps);
    // Every offer that has taken effect.
    void drop_all();
    // `slot` is a resource or its carrier in all of these.
    [[nodiscard]] bool is_pending(const Slot& slot) const;
    // If it is an offer, drops it or one that is ahead of it and would free its pool or its heap.
    bool drop_up_to(const Slot& slot);
    // Returns the slot that has the storage now, for the caller to retire.
    Slot* drop_movable(Slot& slot);
    void note_moved(const Slot& slot) noexcept;

    // Fills in slots of offered storage that should be paged out first, and returns how many.
    size_t pageable(std::span<uint32_t> slots) const;
    // What a pending offer in video memory is waiting for; no room if there is none.
    [[nodiscard]] Outcome wait_for_pending() const;
    void discard_if_testing() noexcept;
    void forget(Slot& resource) noexcept;

private:
    // Slot::offer is the priority and these bits. A carrier has its resource's priority.
    static constexpr uint8_t kPriorityMask = 3;
    static constexpr uint8_t kListed = 4;
    static constexpr uint8_t kListedInVideo = 8;
    static constexpr uint8_t kListedAsPageable = 16;

    template <class Helps>
    bool drop_first(bool in_video, Helps helps);
    [[nodiscard]] const char* refusal(const Slot& resource, vidmm_result& code) const;
    void begin(Slot& resource, vidmm_offer_priority priority) noexcept;
    [[nodiscard]] vidmm_contents verdict(const Slot& resource) const;
    void take_back(Slot& resource) noexcept;
    void end(Slot& resource) noexcept;
    IndexList& list_of(const Slot& resource);
    void list(Slot& resource) noexcept;
    void unlist(Slot& resource) noexcept;
    [[nodiscard]] bool is_pageable(Slot& resource) const;
    void drop(Slot& resource);
    void note_dropped(Slot& resource) noexcept;
    [[nodiscard]] bool is_testing() const;

    Manager& mm_;
    // Offers that have storage to drop, oldest first, by place and then by priority from low. The
    // fourth list has those in video memory that are to be paged out.
    std::array<std::array<IndexList, 4>, 2> lists_;
};

}  // namespace vidmm::core
