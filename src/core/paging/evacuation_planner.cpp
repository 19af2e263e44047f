#include "core/paging/evacuation_planner.hpp"

#include <optional>
#include <tuple>

#include "core/memory/block_sizes.hpp"

namespace vidmm::core {
namespace {

// Above that of any resource which may simply leave.
constexpr int kKeptLevel = Cost::kLowestPriority + static_cast<int>(kPriorities);

}  // namespace

// What emptying a block would take.
struct EvacuationPlanner::Survey {
    Block* block = nullptr;
    size_t pool = 0;  // Its place in Blocks::pools.
    // Until it has been surveyed, it is never chosen and its cost is an estimate.
    BusyReason busy = BusyReason::permanent;
    Cost cost;
    // In bytes: what would be paged out, the part of that which has to come back, the largest piece
    // of it, and what has to find another place in the heap.
    uint64_t leaving = 0;
    uint64_t returning = 0;
    uint64_t largest = 0;
    uint64_t staying = 0;
    uint64_t largest_staying = 0;
    bool is_in_use = false;  // Something in it is, and must be in video memory for that.
};

// The state of one greedy choice among the surveys.
class EvacuationPlanner::Choice {
public:
    // What a block would bring, were it emptied next.
    struct Yield {
        uint64_t gain = 0;
        uint64_t paged_out = 0;
        uint64_t absorbed = 0;  // By the rest of its pool.
    };

    Choice(const EvacuationPlanner& planner, std::span<const Survey> surveys,
           const EvacuationRules& rules, const CallContext& context)
        : planner_(planner),
          pools_(planner.blocks_.pools().size(), planner.memory_),
          system_room_(planner.placer_.system_capacity(context.limits)),
          first_system_room_(system_room_),
          surplus_(rules.surplus) {
        for (uint32_t account = 0; account < kAccounts; ++account) {
            const uint64_t shortfall = rules.shortfall[account];
            wanted_[account] = shortfall != 0 ? static_cast<int64_t>(shortfall + surplus_) : 0;
        }
        for (const Survey& survey : surveys) {
            pools_[survey.pool].holes += holes_of(survey);
            pools_[survey.pool].evictable += evictable_of(survey);
            std::array<uint64_t, 2>& widest = pools_[survey.pool].widest;
            widest[1] = std::max(widest[1], width_of(survey));
            std::ranges::sort(widest, std::greater{});
        }
        for (uint32_t heap = 0; heap < planner.budget_.topology().heap_count; ++heap) {
            room_[heap] = planner.budget_.room(heap, context.limits);
        }
    }

    // The most that one of the block's accounts still wants.
    [[nodiscard]] int64_t wanted_from(const Block& block) const {
        return block.is_video ? std::max(wanted_[block.heap], wanted_[kAllVideo])
                              : wanted_[block.heap];
    }
    [[nodiscard]] uint64_t unmet_bytes() const {
        return minus(static_cast<uint64_t>(std::max<int64_t>(std::ranges::max(wanted_), 0)),
                     surplus_);
    }

    [[nodiscard]] Yield yield_of(const Survey& survey) const {
        const Block& block = *survey.block;
        // What system memory cannot take has to stay.
        const uint64_t paged_out =
            survey.largest > system_room_ ? 0 : std::min(survey.leaving, system_room_);
        const PoolRoom& pool = pools_[survey.pool];
        // Its own holes may have been promised to the blocks that were chosen before it.
        const uint64_t promised = minus(holes_of(survey), pool.holes);
        const uint64_t staying = survey.staying + survey.leaving - paged_out + promised;
        const uint64_t elsewhere =
            minus(pool.holes, holes_of(survey)) +
            std::min(minus(pool.evictable, evictable_of(survey)), system_room_ - paged_out);
        const uint64_t largest =
            std::max(survey.largest_staying, paged_out < survey.leaving ? survey.largest : 0);
        const bool has_place =
            !block.is_exclusive && largest <= pool.widest[pool.widest[0] == width_of(survey)];
        const uint64_t absorbed = has_place ? std::min(staying, elsewhere) : 0;
        // The rest takes a new block, for which there has to be room first.
        const uint64_t overflow = staying - absorbed;
        const uint64_t lost = overflow + std::min(survey.returning, paged_out);
        if (overflow > room_[block.heap] || lost > block.size - block.size / 64) return {};
        return {block.size - lost, paged_out, absorbed};
    }

    void take(const Survey& survey, const Yield& yield) {
        PoolRoom& pool = pools_[survey.pool];
        pool.holes = minus(pool.holes, holes_of(survey));
        const uint64_t displaced = minus(yield.absorbed, pool.holes);
        pool.holes = minus(pool.holes, yield.absorbed);
        pool.evictable = minus(pool.evictable, evictable_of(survey) + displaced);
        system_room_ -= yield.paged_out + displaced;
        page_out_bytes += yield.paged_out + displaced;
        room_[survey.block->heap] += yield.gain;
        add_wanted(*survey.block, -static_cast<int64_t>(yield.gain));
    }

    // Takes a block back if the others are enough without it.
    bool drop_if_needless(const Survey& survey, const Yield& yield) {
        if (wanted_from(*survey.block) + static_cast<int64_t>(yield.gain) > 0) return false;
        page_out_bytes -= yield.paged_out;
        add_wanted(*survey.block, static_cast<int64_t>(yield.gain));
        return true;
    }

    uint64_t page_out_bytes = 0;

private:
    // In a pool's blocks that are not chosen.
    struct PoolRoom {
        uint64_t holes = 0;
        uint64_t evictable = 0;
        std::array<uint64_t, 2> widest{};  // The most of both that one block has, and the next.
    };

    // Compaction leaves a gap in each block, of half an allocation on average.
    [[nodiscard]] static uint64_t holes_of(const Survey& survey) {
        const Block& block = *survey.block;
        return block.takes_ranges() ? minus(block.size - block.live, block.pool->largest_range / 2)
                                    : 0;
    }
    [[nodiscard]] static uint64_t evictable_of(const Survey& survey) {
        const Block& block = *survey.block;
        return block.takes_ranges() && !block.pool->is_relocatable
                   ? survey.leaving - survey.returning
                   : 0;
    }
    [[nodiscard]] uint64_t width_of(const Survey& survey) const {
        const Block& block = *survey.block;
        return block.takes_ranges()
                   ? block.size - block.live + std::min(evictable_of(survey), first_system_room_)
                   : 0;
    }
    void add_wanted(const Block& block, int64_t bytes) {
        for_each_bit(planner_.budget_.accounts_of(block.heap),
                     [&](uint32_t account) { wanted_[account] += bytes; });
    }

    const EvacuationPlanner& planner_;
    Vector<PoolRoom> pools_;
    std::array<int64_t, kAccounts> wanted_{};
    std::array<uint64_t, kMaxHeaps> room_{};
    uint64_t system_room_;
    const uint64_t first_system_room_;
    uint64_t surplus_;
};

bool EvacuationPlanner::is_kept(const Resource& resource, const EvacuationRules& rules) const {
    if (!resource.description.is_pageable() || resource.offer != 0) return false;
    if (rules.incoming != nullptr)
        return ranking_.value(resource.index) >= ranking_.bid(rules.incoming->index);
    return resource.description.needs_video &&
           (resource.is_in_working_set ||
            (references_.batches_using(resource) & rules.kept_batches) != 0);
}

void EvacuationPlanner::add_to_survey(Survey& survey, const Resource& resource,
                                      const EvacuationRules& rules,
                                      const CallContext& context) const {
    const bool is_anothers =
        resource.reservation != 0 && resource.reservation != context.reservation;
    survey.busy = std::max(
        survey.busy, is_anothers ? BusyReason::permanent : mover_.busy_reason(resource, context));
    const Description& own = resource.description;
    const Allocation& allocation = *resource.allocation;
    const uint64_t size =
        allocation.purpose() == Purpose::ring ? own.size : allocation.range_size();
    const uint64_t bytes = align_up(size, own.requirements.alignment);
    Cost each{Cost::kCopy, 1};
    const uint64_t stayed = survey.staying;
    if (resource.is_purgeable()) {
        // It takes what room is left, and else is purged.
    } else if (!budget_.can_page(survey.block->heap)) {
        survey.staying += bytes;
    } else if (const bool kept = is_kept(resource, rules);
               allocation.must_stay() || (kept && !rules.kept_may_leave)) {
        survey.staying += bytes;
        each.level = allocation.must_stay() ? kKeptLevel + 1 : kKeptLevel;
    } else {
        if (references_.may_have_contents(resource) || kept || resource.is_in_working_set) {
            survey.leaving += bytes;
            survey.largest = std::max(survey.largest, bytes);
        }
        if (kept) survey.returning += bytes;
        if (own.is_pageable()) each = kept ? Cost{kKeptLevel, 1} : ranking_.value(resource.index);
    }
    survey.largest_staying = std::max(survey.largest_staying, survey.staying - stayed);
    survey.cost = survey.cost + each * static_cast<double>(bytes);
    if (own.is_pageable() && own.needs_video && resource.offer == 0) {
        survey.is_in_use = survey.is_in_use || !ranking_.is_idle(resource.index);
    }
}

size_t EvacuationPlanner::survey(Survey& survey, const EvacuationRules& rules,
                                 const CallContext& context) const {
    const Block& block = *survey.block;
    survey = {.block = survey.block, .pool = survey.pool};
    if (blocks_.is_fixed(block) || block.reservation != 0 ||
        (block.pool->is_relocatable && block.live != 0 && !rules.may_relocate) ||
        (rules.is_for_budget && block.retry_frame > timelines_.frame())) {
        return 1;
    }
    survey.busy = BusyReason::none;
    size_t visits = 1;
    allocations_.for_each_in(block, [&](const Allocation& allocation) {
        if (allocation.open_batches() != 0) survey.busy = std::max(survey.busy, BusyReason::submit);
        if (allocation.is_proposed()) survey.busy = std::max(survey.busy, BusyReason::answer);
        resources_.for_each_user(
            allocation, [&](const Resource& user) { add_to_survey(survey, user, rules, context); });
        ++visits;
    });
    // What was let in past the driver's estimate would only come back at its next use.
    if (rules.is_for_budget && block.is_past_estimate && survey.is_in_use &&
        budget_.usage(kAllVideo).committed <= budget_.limit(kAllVideo)) {
        survey.busy = BusyReason::permanent;
    }
    return visits;
}

// For each byte of the block, going by its first resource.
Cost EvacuationPlanner::estimate(const Block& block) const {
    const double share = static_cast<double>(block.live) / static_cast<double>(block.size);
    if (block.live == 0) return {};
    uint32_t first = block.first_range;
    if (blocks_.range(first).is_free()) first = blocks_.range(first).after;
    const Allocation* sample = allocations_.in(blocks_.range(first));
    if (sample == nullptr || sample->users.empty() || !budget_.can_page(block.heap) ||
        block.pool->pool_class != PoolClass::movable) {
        return {Cost::kCopy, share};
    }
    const Resource& resource = resources_[sample->users.first];
    return (resource.is_member() ? Cost{kKeptLevel, 1} : ranking_.value(resource.index)) * share;
}

EvacuationPlan EvacuationPlanner::choose(std::span<const Survey> surveys, BusyReason tolerated,
                                         Order order, const EvacuationRules& rules,
                                         const CallContext& context) const {
    Choice choice(*this, surveys, rules, context);
    // Lower is better, and empty is a block that would bring nothing.
    const auto score_of =
        [&](const Survey* survey) -> std::optional<std::tuple<uint64_t, Cost, uint64_t>> {
        const Block& block = *survey->block;
        const int64_t wanted = choice.wanted_from(block);
        const uint64_t relief =
            wanted > 0 ? std::min(choice.yield_of(*survey).gain, static_cast<uint64_t>(wanted)) : 0;
        if (relief == 0) return {};
        // However cold a block is, all that it holds has to be copied.
        const bool is_too_large =
            rules.is_for_budget && block.used > std::max(2 * relief, 32 * kMiB);
        const bool is_last_resort = is_too_large || block.stuck_until_frame > timelines_.frame();
        const uint64_t rank = order == Order::largest_first ? UINT64_MAX - survey->largest
                              : is_last_resort              ? block.used
                                                            : 0;
        return std::tuple(rank, survey->cost * (1.0 / static_cast<double>(relief)), block.size);
    };
    Vector<const Survey*> candidates(memory_);
    for (const Survey& survey : surveys) {
        if (survey.busy <= tolerated) candidates.push_back(&survey);
    }
    std::ranges::sort(candidates, {}, [&](const Survey* one) {
        const auto score = score_of(one);
        return std::tuple(!score, score, one->block->id);
    });
    Vector<std::pair<const Survey*, Choice::Yield>> chosen(memory_);
    for (auto rest = candidates.begin();; ++rest) {
        // Scores change with each choice, but little, so only the next few are compared again.
        constexpr size_t kMostCompared = 64;
        auto best = candidates.end();
        size_t compared = 0;
        for (auto one = rest; one != candidates.end() && compared < kMostCompared; ++one) {
            const auto score = score_of(*one);
            compared += score.has_value();
            if (score && (best == candidates.end() || score < score_of(*best))) best = one;
        }
        // A surplus is not worth much more than its size.
        if (best == candidates.end() ||
            (choice.unmet_bytes() == 0 && (*best)->block->live > 4 * rules.surplus))
            break;
        chosen.emplace_back(*best, choice.yield_of(**best));
        choice.take(**best, chosen.back().second);
        std::rotate(rest, best, best + 1);
    }

    EvacuationPlan plan(memory_);
    // A large block that came last can make earlier ones needless.
    for (auto one = chosen.rbegin(); one != chosen.rend(); ++one) {
        if (!choice.drop_if_needless(*one->first, one->second))
            plan.blocks.push_back(one->first->block);
    }
    std::ranges::reverse(plan.blocks);
    plan.unmet_bytes = choice.unmet_bytes();
    plan.page_out_bytes = choice.page_out_bytes;
    return plan;
}

EvacuationPlan EvacuationPlanner::plan(const EvacuationRules& rules,
                                       const CallContext& context) const {
    Vector<Survey> surveys(memory_);
    for (size_t pool = 0; pool < blocks_.pools().size(); ++pool) {
        for (Block* block : blocks_.pools()[pool]->blocks) {
            const bool helps = rules.shortfall[block->heap] != 0 ||
                               (block->is_video && rules.shortfall[kAllVideo] != 0);
            const bool is_counted_on = rules.is_for_budget && block->evacuation != Evacuation::none;
            if (helps && !block->is_imported && !is_counted_on) {
                surveys.push_back({.block = block, .pool = pool, .cost = estimate(*block)});
            }
        }
    }
    std::ranges::sort(surveys, {},
                      [](const Survey& one) { return std::pair(one.cost, one.block->id); });

    // The likeliest blocks are surveyed first, and the rest only if those are not enough.
    constexpr size_t kLeastVisits = 4096;
    const uint64_t enough = 2 * (std::ranges::max(rules.shortfall) + rules.surplus);
    size_t surveyed = 0;
    size_t visits = 0;
    for (uint64_t bytes = 0; surveyed < surveys.size() && (visits < kLeastVisits || bytes < enough);
         ++surveyed) {
        Survey& next = surveys[surveyed];
        visits += survey(next, rules, context);
        if (next.busy != BusyReason::permanent) bytes += next.block->size;
    }
    for (;;) {
        const bool is_complete = surveyed == surveys.size();
        for (const BusyReason tolerated :
             {BusyReason::none, BusyReason::submit, BusyReason::maintain, BusyReason::answer}) {
            if (rules.is_for_budget && tolerated != BusyReason::answer) continue;
            // The program may decline, so a call asks it only if nothing else will do.
            if (!rules.is_for_budget && tolerated == BusyReason::answer && !is_complete) continue;
            EvacuationPlan plan = choose(surveys, tolerated, Order::cheapest_first, rules, context);
            if (plan.unmet_bytes == 0 || (rules.is_for_budget && is_complete)) return plan;
        }
        if (is_complete) break;
        while (surveyed < surveys.size()) survey(surveys[surveyed++], rules, context);
    }
    // Small resources may have taken the room in system memory that a large one needs.
    return choose(surveys, BusyReason::answer, Order::largest_first, rules, context);
}

}  // namespace vidmm::core
