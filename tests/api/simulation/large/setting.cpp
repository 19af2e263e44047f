#include "api/simulation/large/setting.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "api/simulation/fit.hpp"

namespace vidmm::test::simulation {
namespace {

constexpr uint64_t kLeastBudget = 64 * MiB;
constexpr uint64_t kMostBudget = 24 * GiB;
constexpr uint64_t kLeastSize = 256;
// With the largest budget, this nearly fills the host device.
constexpr uint64_t kMostSystemHeap = 38 * GiB;

uint64_t draw_budget(Dice& dice) {
    if (dice.one_in(6)) return dice.one_in(2) ? kLeastBudget : kMostBudget;
    return dice.spread(kLeastBudget, kMostBudget) / MiB * MiB;
}

// Odd seeds go through every profile. Even ones take the three plainest.
Profile profile_of(uint64_t seed) {
    constexpr std::array kPlain{Profile::discrete, Profile::integrated, Profile::rebar};
    return seed % 2 == 0 ? kPlain[seed / 2 % kPlain.size()]
                         : devices::kAllProfiles[seed / 2 % devices::kAllProfiles.size()];
}

}  // namespace

uint64_t Dice::spread(uint64_t least, uint64_t most) {
    if (least >= most) return most;
    for (;;) {
        const uint64_t power = uint64_t{1} << between(63 - uint64_t(std::countl_zero(least)),
                                                      63 - uint64_t(std::countl_zero(most)));
        const uint64_t value = power + below(power);
        if (value >= least && value <= most) return value;
    }
}

Setting::Setting(uint64_t seed, Dice& dice)
    : profile(profile_of(seed)),
      is_one_heap(devices::describe_profile(profile).is_integrated),
      is_generic(devices::describe_profile(profile).source.empty()),
      has_paging_queue(seed % 5 == 3),
      budget(draw_budget(dice)) {
    is_heap_the_budget = seed % 2 == 0 && dice.one_in(4);
    sizes = is_one_heap && dice.one_in(3) ? Sizes::tensors : static_cast<Sizes>(dice.below(5));
    if (is_one_heap) {
        const bool is_near_full = sizes == Sizes::tensors || dice.one_in(2);
        live_goal =
            is_near_full ? dice.percent_of(budget, 90, 94) : dice.percent_of(budget, 70, 105);
    } else if (dice.one_in(3)) {
        system_heap = (dice.percent_of(budget, 20, 120) + 16 * MiB) / MiB * MiB;
        live_goal = dice.percent_of(budget + system_heap, 70, 105);
    } else {
        system_heap = std::min(6 * budget, kMostSystemHeap);
        live_goal = std::min(dice.percent_of(budget, 90, 250), system_heap);
    }
    usual_size = budget / dice.spread(6, 200);
    if (dice.one_in(2)) usual_size = std::bit_floor(usual_size);
    other_size = usual_size / dice.spread(2, 64) + kLeastSize;
    required_percent = std::array<uint64_t, 4>{100, 100, 50, 10}[dice.below(4)];
    if (dice.one_in(4)) move_limit = budget / dice.spread(8, 256);
    if (dice.one_in(4)) staging_limit = dice.spread(256 * KiB, 8 * MiB);
    lag = dice.below(4);
    policy = dice.one_in(3) ? VIDMM_POLICY_LRU : VIDMM_POLICY_ADAPTIVE;
    // Checking the tables after each step takes too long with more pages.
    has_stable = seed % 7 == 3 && budget <= 4 * GiB;
    has_pinned = dice.one_in(2);
    has_mapped = dice.one_in(2);
    has_sets = dice.one_in(3);
    has_offers = dice.one_in(2);
    has_locks = dice.one_in(2);
    has_budget_changes = dice.one_in(3);
    is_engine = seed % 11 % 3 == 1;
    if (!is_engine) return;
    raw_percent = std::array<uint64_t, 4>{5, 30, 60, 90}[dice.below(4)];
    if (!dice.one_in(3))
        answer = dice.one_in(2) ? Answer::accept : static_cast<Answer>(dice.below(3));
}

RigOptions Setting::rig_options() const {
    // No driver's estimate of so large a heap is below the budget.
    const uint64_t video_heap = is_heap_the_budget ? budget : 2 * budget + GiB;
    return {.profile = profile,
            .execution = lag == 0 ? Execution::immediate : Execution::stepped,
            .backs_memory = false,
            .paging_queue = has_paging_queue,
            .video_heap = video_heap,
            .system_heap = is_one_heap ? video_heap : system_heap,
            .policy = policy,
            .budget = is_heap_the_budget ? 0 : budget,
            .staging_limit = staging_limit,
            .move_limit = move_limit};
}

std::string Setting::describe() const {
    constexpr std::array kNames{"spread", "equal", "few huge", "alternating", "tensor"};
    return std::string(devices::profile_name(profile)) +
           (is_heap_the_budget ? ", heap " : ", budget ") + size_text(budget) + ", system " +
           size_text(system_heap) + ", live " + size_text(live_goal) + ", " +
           kNames.at(static_cast<size_t>(sizes)) + " sizes, move limit " + size_text(move_limit) +
           ", staging limit " + size_text(staging_limit) + ", lag " + std::to_string(lag) +
           (has_paging_queue ? ", paging queue" : "") + (has_stable ? ", stable buffers" : "") +
           (is_engine ? ", " + std::to_string(raw_percent) + "% raw" : "");
}

uint64_t Setting::draw_size(Dice& dice, uint64_t serial) const {
    const uint64_t largest = budget / 10 * 9;
    switch (sizes) {
        case Sizes::equal: return dice.one_in(40) ? dice.spread(usual_size, largest) : usual_size;
        case Sizes::few_huge:
            return dice.one_in(30) ? dice.percent_of(budget, 25, 90)
                                   : dice.spread(budget / 2000, budget / 50);
        case Sizes::alternating:
            if (dice.one_in(20)) return dice.spread(usual_size, largest);
            return serial % 2 == 0 ? usual_size : other_size;
        case Sizes::tensors: {
            constexpr std::array<uint64_t, 8> kQuarters{1, 2, 4, 4, 4, 12, 16, 32};
            if (dice.one_in(4)) return dice.spread(kLeastSize, other_size);
            return std::min(usual_size / 4 * kQuarters[dice.below(kQuarters.size())], budget / 3);
        }
        case Sizes::spread: break;
    }
    return dice.spread(kLeastSize, largest);
}

}  // namespace vidmm::test::simulation
