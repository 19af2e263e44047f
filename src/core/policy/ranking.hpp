// How recently each movable resource was used, and what evicting it would cost. Under the manager's
// lock.
//
// Keeping a policy's order costs more than the rest of a use together. So while video memory is
// plentiful a resource that is used is paused: only its history is kept, and the policy catches up
// under memory pressure.
#pragma once

#include <compare>

#include "core/base/index_list.hpp"
#include "core/policy/policy.hpp"

namespace vidmm::core {

// Any cost at a higher level outweighs every cost at a lower one.
struct Cost {
    static constexpr int kFree = 0;
    static constexpr int kCopy = 1;  // Nothing is lost that the program needs.
    static constexpr int kLowestPriority = 2;

    int level = kFree;
    double amount = 0;

    static constexpr Cost unlimited() { return {INT32_MAX}; }
    auto operator<=>(const Cost&) const = default;  // NOLINT(modernize-use-nullptr): it has no 0.
    Cost operator*(double factor) const { return {level, amount * factor}; }
    Cost operator+(const Cost& other) const {
        return level == other.level ? Cost{level, amount + other.amount} : std::max(*this, other);
    }
};

class Ranking {
public:
    struct Standing {
        int priority = 0;
        bool is_member = false;
        bool is_candidate = false;
    };

    Ranking(HostMemory* memory, vidmm_policy policy);

    // These two may fail, and the others cannot. The second comes before the id first joins a set.
    void begin(uint32_t id);
    void prepare_member(uint32_t id) { member_policy_->begin(id); }
    void update(uint32_t id, Standing standing) noexcept;
    void end(uint32_t id) noexcept;

    void tick(bool is_under_pressure) noexcept;
    // After the tick that ends a frame.
    void start_frame() noexcept;
    void note_use(uint32_t id, uint64_t bytes) noexcept;
    // The cheap form, for a candidate that is paused. False if the use takes `note_use`.
    bool note_paused_use(uint32_t id) noexcept {
        History::Entry& entry = history_.entries[id];
        if (pressure_ticks_ != 0 || !entry.is_paused) return false;
        entry.note_use(history_.now);
        return true;
    }
    // Before candidates are asked for, or values compared.
    void catch_up() noexcept;

    [[nodiscard]] uint32_t now() const { return history_.now; }
    [[nodiscard]] bool is_candidate(uint32_t id) const { return history_.entries[id].is_candidate; }
    // Members of sets are ranked apart, since they can only leave in vidmm_maintain.
    size_t candidates(std::span<uint32_t> ids, bool members) const noexcept {
        return (members ? member_policy_ : policy_)->candidates(ids);
    }
    // For each byte. Its amount is the uses that the resource is expected to earn in a tick.
    [[nodiscard]] Cost value(uint32_t id) const noexcept {
        return {Cost::kLowestPriority + history_.entries[id].priority_rank,
                policy_of(id).value(id)};
    }
    // Whether `resident` has been idle for so long that giving its place to `incoming`, which could
    // do without, will not be undone.
    [[nodiscard]] bool is_cold(uint32_t resident, uint32_t incoming) const noexcept;

private:
    [[nodiscard]] EvictionPolicy& policy_of(uint32_t id) const {
        return history_.entries[id].is_member ? *member_policy_ : *policy_;
    }
    void take_due_tick() noexcept;
    void resume(uint32_t id) noexcept;
    void sort_paused() noexcept;

    History history_;
    ChunkedArray<IndexLinks> paused_links_;
    IndexList paused_;
    uint32_t pressure_ticks_ = 0;  // Until pausing starts again.
    bool is_tick_due_ = false;
    Owned<EvictionPolicy> policy_;
    Owned<EvictionPolicy> member_policy_;
};

}  // namespace vidmm::core
