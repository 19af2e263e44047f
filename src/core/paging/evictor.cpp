#include "core/paging/evictor.hpp"

namespace vidmm::core {
namespace {

// Resources to search around.
constexpr size_t kFewCandidates = 8;
constexpr size_t kManyCandidates = 64;

}  // namespace

// What the open batches use would stay among the cheapest until they end, and be looked at by every
// search. So it is suspended until then.
bool Evictor::is_candidate_now(const Resource& resource, const CallContext& context) noexcept {
    const bool is_wanted = resource.is_in_working_set || resource.reservation != 0 ||
                           resource.allocation->block->evacuation >= Evacuation::budget ||
                           references_.batches_using(resource) != 0;
    if (is_wanted) backings_.suspend_candidate(resource);
    return !is_wanted && mover_.busy_reason(resource, context) == BusyReason::none;
}

// If this request does not take the cheapest hundredth of the budget, the next will.
uint64_t Evictor::bytes_next_to_leave(const RangeRequest& request) const {
    return std::max(request.size, budget_.video_budget() / 100);
}

// The cheapest resources are often tiny, and then neither make room nor show what room costs. So
// candidates are counted in bytes, and after the first few only sizeable ones are searched around.
std::span<const uint32_t> Evictor::choose_candidates(std::span<uint32_t> candidates,
                                                     EvictionScan& scan,
                                                     const RangeRequest& request,
                                                     const EvictionRules& rules,
                                                     const CallContext& context) {
    const uint64_t next_to_leave = bytes_next_to_leave(request);
    std::array<uint32_t, Shortlist::kLongest> cheapest;
    size_t chosen = 0;
    const Resource* marginal = nullptr;
    for (size_t asked = candidates.size();;) {
        const size_t count = ranking_.candidates(std::span(cheapest).first(asked), false);
        uint64_t bytes = 0;
        size_t suspended = 0;
        bool is_exhausted = count < asked;
        chosen = 0;
        for (size_t i = 0; i < count && chosen < candidates.size(); ++i) {
            const Resource& candidate = resources_[cheapest[i]];
            if (scan.value_of(candidate) >= rules.value_limit) {
                is_exhausted = true;
                break;
            }
            if (!is_candidate_now(candidate, context)) {
                suspended += !ranking_.is_candidate(candidate.index);
                continue;
            }
            if (bytes < next_to_leave) marginal = &candidate;
            bytes += candidate.size();
            if (chosen < kFewCandidates || candidate.size() >= request.size / 32)
                candidates[chosen++] = candidate.index;
        }
        if (is_exhausted || bytes >= 8 * request.size) break;
        if (suspended > asked / 2) continue;
        if (candidates.size() <= kFewCandidates ||
            std::exchange(asked, cheapest.size()) == cheapest.size())
            break;
    }
    if (chosen == 0) return {};
    scan.set_marginal_cost(*marginal);
    return candidates.first(chosen);
}

void Evictor::search(EvictionScan& scan, size_t breadth, const RangeRequest& request,
                     const EvictionRules& rules, const CallContext& context) {
    const auto search_around = [&](std::span<const uint32_t> candidates) {
        for (const uint32_t index : candidates) scan.search_around(*resources_[index].allocation);
    };
    const bool can_page = budget_.can_page(request.heap) && blocks_.may_move();
    std::array<uint32_t, kManyCandidates> ids;
    const std::span<uint32_t> candidates = std::span(ids).first(breadth);
    const std::span<const uint32_t> chosen =
        can_page ? choose_candidates(candidates, scan, request, rules, context)
                 : std::span<const uint32_t>{};
    for (const uint32_t index : allocations_.recently_retiring()) {
        if (index != kNone && allocations_[index].state() == Allocation::State::retiring)
            scan.search_around(allocations_[index]);
    }
    if (!can_page) return;
    search_around(chosen);
    search_around(candidates.first(purge_.to_page_out(request.heap, candidates)));
    if (context.may_move_members)
        search_around(candidates.first(ranking_.candidates(candidates, true)));
}

// Some resources are in no plan, however stale they are: a small one between neighbours that must
// stay, and one whose exclusive block is of another size than the request. They would hide the
// candidates behind them, and keep their room for ever.
bool Evictor::page_out_passed_over(uint32_t heap, uint64_t enough, Cost loss,
                                   const CallContext& context) {
    // Its room lies unused for about so long, so it must not be back before then.
    constexpr double kTicksToFill = 8;
    const auto is_stale = [&](uint32_t index) {
        const Cost value = ranking_.value(index);
        return value * 4 < loss && value.amount * kTicksToFill < 1;
    };
    std::array<uint32_t, Shortlist::kLongest> cheapest;
    if (!budget_.can_page(heap) || !blocks_.may_move() ||
        ranking_.candidates(std::span(cheapest).first(1), false) == 0 || !is_stale(cheapest[0]))
        return false;
    const size_t count = ranking_.candidates(cheapest, false);
    const bool hide_others = count > kManyCandidates && is_stale(cheapest[kManyCandidates]);
    uint64_t bytes = 0;
    for (const uint32_t index : std::span(cheapest).first(count)) {
        if (bytes >= enough || !is_stale(index)) break;
        Resource& stale = resources_[index];
        if (!stale.in_video()) continue;
        const bool is_exclusive = stale.allocation->block->is_exclusive;
        if (!(is_exclusive ? timelines_.passed(stale_eviction_) : hide_others) ||
            !context.can_move(stale.size()) || !is_candidate_now(stale, context) ||
            !references_.try_claim(stale))
            continue;
        const Allocation* old = page_out(stale, context);
        if (old == nullptr) break;
        if (is_exclusive) stale_eviction_ = old->last_use;
        bytes += stale.size();
    }
    return bytes != 0;
}

uint32_t Evictor::evict_for(const RangeRequest& request, const EvictionRules& rules,
                            const CallContext& context) {
    if (request.pool_class != PoolClass::movable || request.is_dedicated || request.is_relocatable)
        return kNone;
    // Another thread can reference a victim between the search and the claim.
    constexpr int kAttempts = 3;
    // The first attempt is a glance, which serves if it finds about as cheap a run as there can be.
    for (int attempt = 0; attempt <= kAttempts; ++attempt) {
        const bool is_glance = attempt == 0;
        allocations_.free_spares();
        std::array<std::byte, 2048> buffer;
        std::pmr::monotonic_buffer_resource memory(buffer.data(), buffer.size(), memory_);
        EvictionScan scan(&memory, scan_parts_, request, rules, context);
        search(scan, is_glance ? kFewCandidates : kManyCandidates, request, rules, context);
        if (is_glance && !scan.is_near_best()) continue;
        if (!scan.plan() && rules.is_needed) scan.search_everywhere(next_block_++);
        const bool has_plan =
            scan.plan() && (!rules.is_bid || scan.costs_less_than(rules.value_limit));
        const uint32_t range = has_plan ? clear(scan, request, rules, context) : kNone;
        if (range != kNone) {
            try {
                if (!is_glance && (rules.is_needed || rules.is_bid))
                    page_out_passed_over(request.heap, request.size, scan.loss_for_each_byte(),
                                         context);
            } catch (...) {
                blocks_.release(range);
                throw;
            }
            return range;
        }
        if (is_glance) continue;
        // For a larger one, Promotion empties whole blocks.
        const bool has_made_way = rules.is_bid && blocks_.is_small_in_pool(request) &&
                                  page_out_passed_over(request.heap, bytes_next_to_leave(request),
                                                       rules.value_limit, context);
        if (!has_plan && !has_made_way) break;
    }
    return kNone;
}

bool Evictor::is_vacating() noexcept {
    // A batch that stays open must not stop paging.
    constexpr uint64_t kPatientFrames = 16;
    if (vacated_frame_ == timelines_.frame()) return false;
    if (vacated_frame_ + kPatientFrames <= timelines_.frame()) vacated_.clear();
    for (; !vacated_.empty(); vacated_.pop_back()) {
        const Allocation& old = allocations_[vacated_.back().allocation];
        // One that is still live was declined.
        if (old.serial() == vacated_.back().serial && old.state() != Allocation::State::live)
            return true;
    }
    return false;
}

bool Evictor::make_way(const RangeRequest& request, uint32_t transfer_queue, Cost bid,
                       bool wants_holes, const CallContext& context) {
    if (!budget_.can_page(request.heap)) return false;
    if (is_vacating()) return true;
    const EvictionRules rules{
        .transfer_queue = transfer_queue, .may_lag = true, .value_limit = bid};
    const CallContext unpaced = context.unpaced();
    EvictionScan scan(memory_, scan_parts_, request, rules, unpaced);
    std::array<uint32_t, kManyCandidates> ids;
    const std::span cheapest = std::span(ids).first(ranking_.candidates(ids, true));
    for (const uint32_t index : cheapest) scan.search_around(*resources_[index].allocation);

    Vector<Resource*> victims(memory_);
    uint64_t bytes = 0;
    if (scan.plan() && scan.costs_less_than(bid)) {
        const uint32_t end = blocks_.range(scan.plan().last).after;
        for (uint32_t at = scan.plan().first; at != end; at = blocks_.range(at).after) {
            const Allocation* occupant = allocations_.in(blocks_.range(at));
            if (occupant != nullptr && !occupant->users.empty())
                bytes += victims.emplace_back(&resources_[occupant->users.first])->size();
        }
    } else {
        for (const uint32_t index : wants_holes ? cheapest : cheapest.first(0)) {
            Resource& cold = resources_[index];
            if (bytes < request.size && ranking_.value(index) < bid &&
                cold.allocation->block->pool->key == request.pool_key &&
                mover_.busy_reason(cold, context) == BusyReason::none)
                bytes += victims.emplace_back(&cold)->size();
        }
        if (victims.empty()) return false;
    }
    // A part of the run would be of no use.
    if (!context.can_move(bytes)) return true;
    reserve_more(vacated_, victims.size());
    vacated_frame_ = timelines_.frame();
    for (Resource* victim : victims) {
        const Allocation* old = victim->in_video() && references_.try_claim(*victim)
                                    ? page_out(*victim, context)
                                    : nullptr;
        if (old != nullptr) vacated_.push_back({old->index, old->serial()});
    }
    return true;
}

Allocation* Evictor::remove(Resource& victim, const EvictionScan& scan, EvictionRules aside,
                            const CallContext& context) {
    if (victim.offer != 0) {
        Allocation* old = Purge::is_to_be_paged_out(victim) ? page_out(victim, context) : nullptr;
        return old != nullptr ? old : purge_.purge(victim, context);
    }
    if (victim.has_contents()) {
        // A place elsewhere in video memory saves it the way back, unless it is next to leave
        // anyway.
        const Cost value = scan.value_of(victim);
        if (!victim.has_clean_copy() || !scan.is_next_to_leave(value)) {
            if (Allocation* old = mover_.relocate(victim, context)) return old;
        }
        const Cost limit = aside.value_limit;
        aside.value_limit = std::min(limit, value * (1 / kMoveFactor));
        if (Allocation* old =
                scan.is_worth_moving(victim, value) ? displace(victim, aside, context) : nullptr)
            return old;
        if (value >= limit) return nullptr;
    }
    return page_out(victim, context);
}

uint32_t Evictor::clear(const EvictionScan& scan, const RangeRequest& request,
                        const EvictionRules& rules, const CallContext& context) {
    const EvictionPlan& plan = scan.plan();
    std::array<std::byte, 1024> buffer;
    std::pmr::monotonic_buffer_resource memory(buffer.data(), buffer.size(), memory_);
    Vector<uint32_t> ranges(&memory);
    Vector<Resource*> victims(&memory);
    uint64_t leaving = 0;
    for (uint32_t at = plan.first; ranges.empty() || ranges.back() != plan.last;
         at = blocks_.range(at).after) {
        ranges.push_back(at);
        const Allocation* occupant = allocations_.in(blocks_.range(at));
        if (occupant == nullptr || occupant->users.empty()) continue;
        Resource& victim = *victims.emplace_back(&resources_[occupant->users.first]);
        if (!references_.try_claim(victim)) return kNone;
        if (victim.offer == 0 && victim.has_contents()) leaving += victim.size();
    }
    if (leaving != 0 && leaving > placer_.system_capacity(context.limits)) return kNone;
    // Those that must not be evicted can fail the run, so nothing is evicted before them.
    std::partition(victims.begin(), victims.end(), [&](const Resource* victim) {
        return scan.value_of(*victim) >= rules.value_limit;
    });
    const EvictionRules aside{.transfer_queue = rules.transfer_queue,
                              .value_limit = rules.value_limit,
                              .outer_block = blocks_.range(plan.first).block,
                              .outer_start = blocks_.range(plan.first).offset,
                              .outer_end = blocks_.range(plan.last).end()};

    // Cleared ranges stay taken until the end, so that nothing is relocated into the run and the
    // block is not freed from under it. They go back even if a later step fails.
    Vector<uint32_t> cleared(&memory);
    cleared.reserve(ranges.size());
    const auto release_cleared = [&]() noexcept {
        uint32_t hole = kNone;
        for (const uint32_t range : cleared) hole = blocks_.release(range);
        return hole;
    };
    try {
        for (const uint32_t at : ranges) {
            Allocation* occupant = allocations_.in(blocks_.range(at));
            if (occupant == nullptr) {
                cleared.push_back(blocks_.take_at(at, blocks_.range(at).size, 1));
            } else if (occupant->users.empty()) {
                cleared.push_back(allocations_.reuse(*occupant));
            }
        }
        for (Resource* victim : victims) {
            Allocation* old =
                context.can_move(victim->size()) ? remove(*victim, scan, aside, context) : nullptr;
            if (old == nullptr || old->state() != Allocation::State::retiring) break;
            cleared.push_back(allocations_.reuse(*old));
        }
    } catch (...) {
        release_cleared();
        throw;
    }
    const uint32_t hole = release_cleared();
    return cleared.size() == ranges.size() ? blocks_.take_at(hole, request.size, request.alignment)
                                           : kNone;
}

Allocation* Evictor::displace(Resource& resource, const EvictionRules& rules,
                              const CallContext& context) {
    // The CPU copies a mapped member, and the program its own memory. Neither can wait for the run
    // to be cleared.
    if (resource.is_mapped_member() || resource.description.is_relocatable()) return nullptr;
    Placement placement = mover_.placement_like(resource);
    const RangeRequest request = placer_.request_for(placement, resource.allocation->block->type);
    const uint32_t range = evict_for(request, rules, context.promising(resource.size()));
    return range != kNone ? mover_.move(resource, placement, range, context) : nullptr;
}

Allocation* Evictor::page_out(Resource& resource, const CallContext& context, bool may_lag) {
    if (!resource.has_contents() &&
        (!resource.is_in_working_set || resource.description.needs_video)) {
        Allocation* old = backings_.replace(resource, {});
        purge_.relist(resource);
        return old;
    }
    if (Allocation* old = mover_.switch_to_clean_copy(resource, context)) return old;
    Placement placement = mover_.placement_in_system(resource);
    const uint32_t types = placer_.system_types_for(placement.description);
    if (types == 0) return nullptr;
    uint32_t range = placer_.take_cheaply(placement, types, context);
    // System memory is full, but it may have holes, or storage that only has to retire.
    if (range == kNone && context.move_budget == nullptr && !resource.is_mapped_member()) {
        const RangeRequest request = placer_.roomiest_request(placement, types);
        const uint32_t transfer_queue = resource.description.transfer_queue;
        range = evict_for(request, {.transfer_queue = transfer_queue, .is_needed = true}, context);
        if (range == kNone && !request.is_exclusive && request.pool_class == PoolClass::movable) {
            range = compactor_.make_hole(request, transfer_queue, context);
        }
    }
    if (range == kNone) return nullptr;
    if (may_lag && background_.try_start(resource, placement, range, context))
        return resource.allocation;
    return mover_.move(resource, placement, range, context);
}

}  // namespace vidmm::core
