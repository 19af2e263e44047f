// Emptying whole blocks: to meet the budget, to make room for a new one, and to compact.
#pragma once

#include "core/residency.hpp"

namespace vidmm::core {

class Draining {
public:
    explicit Draining(Manager& mm);

    // Vacates blocks at once so that `bytes` of `type` fit. The answer is what to wait for, or to
    // do first, or that there is no room; never success.
    Outcome make_room(uint32_t type, uint64_t bytes);
    // Before `maintain`: mapped members move only once the GPU has finished writing them. That is
    // waited for if a call needs their room, or the budget has for some frames.
    Outcome wait_for_members();
    // Once a call has given up: the next may try every block again.
    void forget_resistance() noexcept;

    // These only mark blocks; `advance` makes the moves.
    // Returns the bytes above the budget that no marked block accounts for.
    uint64_t mark_excess();
    // After a change of budget: takes back the marks that the old one called for.
    void reconsider() noexcept;
    bool mark_to_make_way(const Slot& rival, uint32_t type, uint64_t bytes);
    void mark_sparse(uint32_t queue);
    void mark_to_repack(uint32_t queue);

    // Moves what can leave the marked blocks, as far as Upkeep allows.
    void advance();

private:
    struct Survey {
        Block* block = nullptr;
        Obstacle obstacle = Obstacle::none;
        double cost = 0;
        bool is_needed = false;  // Something in it is in use, and must be in video memory for that.
        uint64_t staying = 0;    // Bytes that would have to remain in video memory.
    };

    [[nodiscard]] Survey survey(Block& block, const Slot* rival) const;
    void survey_video(const Slot* rival);
    // Moves the cheapest blocks that cover the shortfall to the front, and returns how many.
    size_t choose(Shortfall& shortfall, Obstacle tolerated, bool spares_large = false);
    [[nodiscard]] bool others_can_take(size_t chosen) const;
    Outcome ask_to_clear(std::span<const Survey> blocks);
    [[nodiscard]] bool can_compact(const Block& block, uint32_t queue) const;
    void mark_after_burst(const Pool& pool, uint32_t queue);
    // False if something in it cannot leave by the block's rules.
    bool vacate(Block& block);
    bool vacate(Slot& slot, Block& block);
    Slot* displace_others(Slot& slot, Drain drain);
    [[nodiscard]] Fence last_use(const Block& block) const;

    Manager& mm_;
    Vector<Survey> surveys_;
    Vector<uint32_t> block_ids_;
    Vector<vidmm_resource> occupants_;
    bool has_asked_to_maintain_ = false;
    uint64_t next_excess_frame_ = 0;
    uint64_t repacked_ = 0;  // Bytes that have left a pool's marked blocks, which still count them.
    vidmm_resource rival_ = 0;  // What blocks are making way for.
};

}  // namespace vidmm::core
