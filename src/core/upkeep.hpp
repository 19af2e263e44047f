// The work that no call is waiting for, and the allowance of moves that paces it.
#pragma once

#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

class Upkeep {
public:
    // Lifts the allowance for moves that a call does wait for.
    class Unlimited {
    public:
        explicit Unlimited(Upkeep& upkeep)
            : upkeep_(upkeep), allowance_(std::exchange(upkeep.allowance_, UINT64_MAX)) {}
        ~Unlimited() { upkeep_.allowance_ = allowance_; }
        Unlimited(const Unlimited&) = delete;
        Unlimited& operator=(const Unlimited&) = delete;

    private:
        Upkeep& upkeep_;
        uint64_t allowance_;
    };

    // Keeps part of the allowance for a move that has to come after others.
    class Reserved {
    public:
        Reserved(Upkeep& upkeep, uint64_t bytes)
            : upkeep_(upkeep), before_(std::exchange(upkeep.reserved_, bytes)) {}
        ~Reserved() { upkeep_.reserved_ = before_; }
        Reserved(const Reserved&) = delete;
        Reserved& operator=(const Reserved&) = delete;

    private:
        Upkeep& upkeep_;
        uint64_t before_;
    };

    explicit Upkeep(Manager& mm);

    void tick() noexcept;
    // The slot is movable and has storage.
    void note_use(Slot& slot) noexcept;
    void after_submission() noexcept;

    // Returns the bytes above the budget that only the program can mend.
    uint64_t maintain(uint32_t queue);
    void set_budget(uint64_t bytes);
    Outcome trim(uint32_t queue, bool& has_waited);
    void trim_at_once();
    // Stock, chunks and versions that nothing is using; with `video_only`, chunks elsewhere stay.
    void release_spares(bool video_only) noexcept;

    [[nodiscard]] bool is_maintaining() const { return is_maintaining_; }
    [[nodiscard]] bool has_room_set_aside(const Slot& slot) const {
        return slot.handle() == favoured_;
    }
    [[nodiscard]] bool can_spend(uint64_t bytes) const;
    void spend(uint64_t bytes) noexcept;

private:
    void next_frame();
    uint64_t meet_budget();
    void grant_wishes();
    // False if it should be tried again.
    bool grant(Slot& slot, uint64_t& smallest_refused);
    void make_way_for(Slot& slot);

    Manager& mm_;
    Vector<vidmm_resource> wishes_;  // Used lately, and outside video memory.
    vidmm_resource favoured_ = 0;    // Blocks are making way for it.
    uint32_t next_way_tick_ = 0;
    uint32_t way_backoff_ = 0;
    uint64_t allowance_;    // Bytes of optional moves left.
    uint64_t savings_ = 0;  // Unspent allowance of earlier frames.
    uint64_t reserved_ = 0;
    uint32_t submissions_in_frame_ = 0;
    uint32_t trim_rounds_ = 0;
    bool is_maintaining_ = false;
};

}  // namespace vidmm::core
