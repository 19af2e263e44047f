// Eviction: choosing the cheapest stretch of a block that holds a request, and clearing it on the
// GPU's timeline so that it can be used again with no wait.
#pragma once

#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

struct Stretch {
    uint32_t block = kNone;
    uint64_t start = 0;
    uint64_t end = 0;
};

struct WindowRules {
    uint32_t lane = 0;               // Only its transfers may clear the window.
    bool search_everywhere = false;  // Also away from the policy's candidates.
    const Slot* rival = nullptr;     // If set, only what is cold beside it may go.
    double value_limit = 1e300;      // Only what is worth less per byte may be evicted.
    Stretch excluded;
    const WindowRules* outer = nullptr;  // Of the search whose victim the window is for.

    // Such a window moves hot victims aside, and does not count against `move_limit`.
    [[nodiscard]] bool is_for_required() const { return search_everywhere || outer != nullptr; }
};

class Windows {
public:
    // `inner` finds new places for this one's valuable victims.
    Windows(Manager& mm, Windows* inner);

    // Returns a taken range, or kNone. Not re-entrant.
    uint32_t clear(const Fit& fit, const WindowRules& rules);
    // Moves a claimed slot into a window, and returns its old storage as Residency::relocate does.
    Slot* displace(Slot& slot, const WindowRules& rules);

private:
    using Seeds = std::array<uint32_t, 64>;  // Slots to search around.
    struct Step {
        uint32_t range;
        double cost;
    };
    struct Window {
        uint32_t first = kNone;
        uint32_t last = kNone;
        double cost = 0;
    };

    // Negative for a range that has to stay.
    [[nodiscard]] double cost_of(uint32_t range) const;
    [[nodiscard]] bool is_searchable(const Block& block) const;
    [[nodiscard]] bool is_excluded(const Range& range) const;
    void search_around(uint32_t slot_index);
    void search_block(const Block& block);
    void slide();
    void set_rates(const Slot& marginal);
    size_t choose_seeds(Seeds& seeds);
    void search();
    uint32_t vacate(const Window& window);
    [[nodiscard]] bool can_afford(const Slot& victim) const;
    [[nodiscard]] bool is_worth_moving(const Slot& slot, double value) const;
    Slot* remove(Slot& victim, const Stretch& window);

    Manager& mm_;
    Windows* inner_;
    // The search in progress.
    Fit fit_;
    WindowRules rules_;
    Window best_;
    size_t visited_ = 0;
    double going_rate_ = 0;   // Per byte, of the resources that are next to leave.
    double refund_ = 0;       // Per byte that is cleared.
    double good_enough_ = 0;  // The cost of a window that ends the search.
    int going_priority_ = 0;
    std::array<uint32_t, 512> candidates_{};
    Vector<Step> run_;  // Adjacent ranges that could all be cleared.
    Vector<uint32_t> cleared_;
    Vector<Slot*> victims_;
};

}  // namespace vidmm::core
