// What a seed decides before the first step of the large simulation: the machine and the habits of
// the program.
#pragma once

#include <optional>
#include <random>
#include <string>

#include "support/rig.hpp"

namespace vidmm::test::simulation {

class Dice {
public:
    explicit Dice(uint64_t seed) : engine_(seed) {}

    uint64_t below(uint64_t limit) { return engine_() % limit; }
    bool one_in(uint64_t count) { return below(count) == 0; }
    uint64_t between(uint64_t least, uint64_t most) { return least + below(most - least + 1); }
    // Each power of two is about as likely as any other.
    uint64_t spread(uint64_t least, uint64_t most);
    uint64_t percent_of(uint64_t bytes, uint64_t least, uint64_t most) {
        return bytes / 1000 * between(10 * least, 10 * most);
    }

private:
    std::mt19937_64 engine_;
};

enum class Sizes {
    spread,
    equal,
    few_huge,     // Among many small ones.
    alternating,  // Two sizes, of which one is destroyed all at once.
    tensors,      // A compiler's: a few shapes, and most die soon after they are made.
};

// To a relocation.
enum class Answer { accept, decline, none };

struct Setting {
    Setting(uint64_t seed, Dice& dice);

    [[nodiscard]] RigOptions rig_options() const;
    [[nodiscard]] std::string describe() const;
    // Of the resource that is created as number `serial`.
    uint64_t draw_size(Dice& dice, uint64_t serial) const;

    Profile profile;
    bool is_one_heap;
    bool is_generic;
    bool has_paging_queue;
    uint64_t budget;
    bool is_heap_the_budget = false;  // The caller sets none.
    uint64_t system_heap = 0;
    uint64_t live_goal = 0;  // The program destroys resources to stay below this.
    Sizes sizes = Sizes::spread;
    uint64_t usual_size = 0;
    uint64_t other_size = 0;
    uint64_t required_percent = 0;
    uint64_t move_limit = 0;
    uint64_t staging_limit = 0;
    uint64_t lag = 0;  // Frames that the GPU may be behind. With 0 it runs all work at once.
    vidmm_policy policy = VIDMM_POLICY_DEFAULT;
    bool has_stable = false;
    bool has_pinned = false;
    bool has_mapped = false;
    bool has_sets = false;
    bool has_offers = false;
    bool has_locks = false;
    bool has_budget_changes = false;
    bool is_engine = false;        // It also makes the calls of engine.h.
    uint64_t raw_percent = 0;      // Of its resources, which are movable raw memory.
    std::optional<Answer> answer;  // Absent: any, each time.
};

}  // namespace vidmm::test::simulation
