// Chooses the blocks to empty so that a shortfall of budget is met. It changes nothing, and looks
// into few more blocks than it takes.
#pragma once

#include "core/paging/mover.hpp"

namespace vidmm::core {

struct EvacuationRules {
    Amounts shortfall{};
    uint64_t surplus = 0;  // Welcome on top of each shortfall, if it is no more trouble.
    // Required resources that these batches reference are kept, like those of the working set.
    uint64_t kept_batches = 0;
    const Resource* incoming = nullptr;  // If set, what is not cold beside it is kept.
    // Whether what is kept may be paged out for a while. Its room is then needed too.
    bool kept_may_leave = true;
    bool may_relocate = true;  // Whether blocks that only the program can empty may be chosen.
    // No call is waiting, so busy blocks are put up with, and a part of the shortfall is worth
    // meeting.
    bool is_for_budget = false;
};

struct EvacuationPlan {
    explicit EvacuationPlan(HostMemory* memory) : blocks(memory) {}

    Vector<Block*> blocks;
    uint64_t unmet_bytes = 0;
    uint64_t page_out_bytes = 0;
};

struct EvacuationPlannerParts {
    const Timelines& timelines_;
    const Ranking& ranking_;
    const Budget& budget_;
    const Blocks& blocks_;
    const Allocations& allocations_;
    const ResourceTable& resources_;
    const References& references_;
    const Placer& placer_;
    const Mover& mover_;
};

class EvacuationPlanner : EvacuationPlannerParts {
public:
    EvacuationPlanner(HostMemory* memory, const EvacuationPlannerParts& parts)
        : EvacuationPlannerParts(parts), memory_(memory) {}

    [[nodiscard]] EvacuationPlan plan(const EvacuationRules& rules,
                                      const CallContext& context) const;
    // Whether the resource is to stay in video memory, or come back, under these rules.
    [[nodiscard]] bool is_kept(const Resource& resource, const EvacuationRules& rules) const;

private:
    struct Survey;
    class Choice;
    enum class Order : uint8_t { cheapest_first, largest_first };

    [[nodiscard]] Cost estimate(const Block& block) const;
    // Returns how many allocations it looked at.
    size_t survey(Survey& survey, const EvacuationRules& rules, const CallContext& context) const;
    void add_to_survey(Survey& survey, const Resource& resource, const EvacuationRules& rules,
                       const CallContext& context) const;
    [[nodiscard]] EvacuationPlan choose(std::span<const Survey> surveys, BusyReason tolerated,
                                        Order order, const EvacuationRules& rules,
                                        const CallContext& context) const;

    HostMemory* memory_;
};

}  // namespace vidmm::core
