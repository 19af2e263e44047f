#include "core/manager.hpp"

namespace vidmm::core {
namespace {

// Moving a victim aside, and evicting a candidate for it, counts as this many evictions.
constexpr double kMoveSurcharge = 1.1;
// The cheapest resources are as good as gone, up to one part in this many of the budget: if this
// request does not take them, the next will.
constexpr uint64_t kNextToLeave = 100;
// Room that a window frees beyond the request lies unused for about this many ticks.
constexpr double kTicksToFill = 8;
// Once a window is known, a search gives up on a better one after this many ranges.
constexpr size_t kEnoughVisits = 4096;

}  // namespace

Windows::Windows(Manager& mm, Windows* inner)
    : mm_(mm), inner_(inner), run_(mm.memory), cleared_(mm.memory), victims_(mm.memory) {}

bool Windows::is_excluded(const Range& range) const {
    for (const WindowRules* rules = &rules_; rules != nullptr; rules = rules->outer) {
        const auto& [block, start, end] = rules->excluded;
        if (range.block == block && range.offset < end && range.end() > start) return true;
    }
    return false;
}

double Windows::cost_of(uint32_t range_index) const {
    constexpr double kStays = -1;
    const Range& range = mm_.heaps.range(range_index);
    if (is_excluded(range)) return kStays;
    if (range.is_free()) return 0;
    const Slot& slot = mm_.slots[range.owner];
    if (slot.is(state::kRetiring))
        return mm_.lanes.can_follow(rules_.lane, slot.last_use) ? 0 : kStays;
    if (mm_.residency.obstacle(slot) != Obstacle::none || slot.lane != rules_.lane ||
        !mm_.heaps.has_system_memory() || mm_.heaps.resists(*slot.block)) {
        return kStays;
    }
    // The old storage of a member outlives the batches that are open.
    if (slot.is_member() && (slot.flags.needs_video || mm_.batches.active() != 0)) return kStays;
    if (rules_.rival != nullptr && !mm_.usage.is_cold(slot, *rules_.rival)) return kStays;
    const double value = mm_.usage.value(slot);
    const bool would_move = is_worth_moving(slot, value);
    if ((value >= rules_.value_limit && !would_move) || !can_afford(slot)) {
        return kStays;
    }
    const double loss = would_move ? kMoveSurcharge * going_rate_ : value;
    // A trace of the loss remains, so that free ranges and offers are still cheaper.
    return std::max(loss - refund_, 1e-4 * loss) * static_cast<double>(range.size);
}

bool Windows::can_afford(const Slot& victim) const {
    return rules_.is_for_required() || mm_.upkeep.can_spend(victim.size);
}

// A smaller, hot neighbour of what should go need not go too: something cheap elsewhere can.
bool Windows::is_worth_moving(const Slot& slot, double value) const {
    return inner_ != nullptr && rules_.is_for_required() && slot.priority == going_priority_ &&
           value > kMoveSurcharge * going_rate_ && going_rate_ > 0 && slot.size < fit_.size;
}

Slot* Windows::remove(Slot& victim, const Stretch& window) {
    if (victim.flags.initialized && victim.offer == 0) {
        // A place elsewhere in video memory saves two trips over the bus.
        if (Slot* old = mm_.residency.relocate(victim)) return old;
        const double value = mm_.usage.value(victim);
        const WindowRules cheaper{
            .lane = victim.lane,
            .value_limit = std::min(rules_.value_limit, value / kMoveSurcharge),
            .excluded = window,
            .outer = &rules_};
        if (Slot* old =
                is_worth_moving(victim, value) ? inner_->displace(victim, cheaper) : nullptr)
            return old;
        if (value >= rules_.value_limit) return nullptr;
    }
    Slot* old = mm_.residency.page_out(victim);
    return old == nullptr && victim.offer != 0 ? mm_.offers.drop_movable(victim) : old;
}

bool Windows::is_searchable(const Block& block) const {
    return block.pool->key == fit_.pool_key && block.is_open() && block.size >= fit_.size &&
           mm_.lanes.can_follow(rules_.lane, block.hazard);
}

// Considers each shortest window in the run, and empties it.
void Windows::slide() {
    visited_ += run_.size();
    size_t first = 0;
    const auto holds = [&](size_t from, size_t to) {
        const uint64_t start = align_up(mm_.heaps.range(run_[from].range).offset, fit_.alignment);
        return start + fit_.size <= mm_.heaps.range(run_[to].range).end();
    };
    // Costs differ by many orders of magnitude, so a running sum that subtracts would lose the
    // small ones. Sums of suffixes up to `split`, and of the rest, need only additions.
    size_t split = 0;
    double tail = 0;
    for (size_t last = 0; last < run_.size(); ++last) {
        tail += run_[last].cost;
        if (!holds(first, last)) continue;
        while (first < last && holds(first + 1, last)) ++first;
        if (first >= split) {
            for (size_t i = last; i > first; --i) run_[i - 1].cost += run_[i].cost;
            split = last + 1;
            tail = 0;
        }
        const double cost = run_[first].cost + tail;
        if (best_.first == kNone || cost < best_.cost) {
            best_ = {run_[first].range, run_[last].range, cost};
        }
    }
    run_.clear();
}

void Windows::search_around(uint32_t slot_index) {
    if (slot_index == kNone ||
        (best_.first != kNone && (visited_ > kEnoughVisits || best_.cost <= good_enough_))) {
        return;
    }
    const Slot& seed = mm_.slots[slot_index];
    if (seed.block == nullptr || !is_searchable(*seed.block)) return;
    const double seed_cost = cost_of(seed.range);
    if (seed_cost < 0 || (best_.first != kNone && seed_cost >= best_.cost)) return;

    const uint64_t reach =
        minus(fit_.size + fit_.alignment - kRangeUnit, mm_.heaps.range(seed.range).size);
    const auto extend = [&](uint32_t Range::*direction) {
        uint64_t span = 0;
        for (uint32_t at = mm_.heaps.range(seed.range).*direction; at != kNone && span < reach;) {
            const double cost = cost_of(at);
            if (cost < 0) return;
            run_.push_back({at, cost});
            span += mm_.heaps.range(at).size;
            at = mm_.heaps.range(at).*direction;
        }
    };
    extend(&Range::before);
    std::ranges::reverse(run_);
    run_.push_back({seed.range, seed_cost});
    extend(&Range::after);
    slide();
}

void Windows::search_block(const Block& block) {
    for (uint32_t at = block.first_range; at != kNone; at = mm_.heaps.range(at).after) {
        const double cost = cost_of(at);
        if (cost >= 0) run_.push_back({at, cost});
        if (cost < 0) slide();
    }
    slide();
}

// Each byte that is cleared spares a later eviction, unless its owner would be back before then.
// Without that refund, small requests would never evict a large resource, however stale.
void Windows::set_rates(const Slot& marginal) {
    going_rate_ = mm_.usage.value(marginal);
    going_priority_ = int{marginal.priority};
    refund_ = going_rate_ * std::max(0.0, 1 - kTicksToFill * mm_.usage.use_rate(marginal));
}

// The cheapest resources are often tiny, and then neither make room nor show what room costs. So
// candidates are counted in bytes, and after the first few only sizeable ones are searched around.
size_t Windows::choose_seeds(Seeds& seeds) {
    constexpr size_t kAlwaysSearched = 8;
    const uint64_t leaving = std::max(fit_.size, mm_.heaps.video_budget() / kNextToLeave);
    size_t chosen = 0;
    const Slot* marginal = nullptr;
    for (const size_t asked : {seeds.size(), candidates_.size()}) {
        const size_t count = mm_.usage.candidates(std::span(candidates_).first(asked), false);
        uint64_t bytes = 0;
        chosen = 0;
        for (size_t i = 0; i < count && chosen < seeds.size(); ++i) {
            const Slot& slot = mm_.slots[candidates_[i]];
            if (mm_.residency.obstacle(slot) != Obstacle::none) continue;
            if (rules_.rival != nullptr && !mm_.usage.is_cold(slot, *rules_.rival)) continue;
            if (bytes < leaving) marginal = &slot;
            bytes += slot.size;
            if (chosen < kAlwaysSearched || slot.size >= fit_.size / 32)
                seeds[chosen++] = slot.index;
        }
        if (count < asked || bytes >= 8 * fit_.size) break;
    }
    if (marginal == nullptr) return 0;
    set_rates(*marginal);
    // Little beats the cheapest resource, where it makes just the room that is needed.
    const uint32_t cheapest = mm_.slots[seeds[0]].range;
    if (mm_.heaps.range(cheapest).size == align_up(fit_.size, kRangeUnit))
        good_enough_ = cost_of(cheapest);
    return chosen;
}

void Windows::search() {
    best_ = {};
    visited_ = 0;
    going_rate_ = refund_ = good_enough_ = 0;
    run_.clear();
    mm_.usage.catch_up();
    for (const uint32_t index : mm_.lifetime.recently_retired()) {
        if (index != kNone && mm_.slots[index].is(state::kRetiring)) search_around(index);
    }
    Seeds seeds{};
    const auto search_seeds = [&](size_t count) {
        for (size_t i = 0; i < count; ++i) search_around(seeds[i]);
    };
    search_seeds(mm_.offers.pageable(seeds));
    search_seeds(choose_seeds(seeds));
    if (mm_.upkeep.is_maintaining()) search_seeds(mm_.usage.candidates(seeds, true));

    const Pool* pool = mm_.heaps.pool(fit_.pool_key);
    if (best_.first != kNone || !rules_.search_everywhere || pool == nullptr) return;
    for (const Block* block : pool->blocks) {
        if (best_.first != kNone && visited_ > kEnoughVisits) return;
        if (is_searchable(*block)) search_block(*block);
    }
}

uint32_t Windows::vacate(const Window& window) {
    Block& block = mm_.heaps.block_of(window.first);
    // Cleared ranges stay taken until the end, so that nothing is relocated into the window and
    // the block is not freed from under it. They go back even if a later step fails.
    uint32_t hole = kNone;
    const auto give_back = [&]() noexcept {
        for (const uint32_t range : cleared_) hole = mm_.heaps.give_back(range);
        cleared_.clear();
    };
    const auto take_range = [&](Slot& leaving) {
        block.hazard = mm_.timelines.join(block.hazard, leaving.last_use);
        leaving.block = nullptr;
        cleared_.push_back(std::exchange(leaving.range, kNone));
    };

    const Stretch stretch{block.id, mm_.heaps.range(window.first).offset,
                          mm_.heaps.range(window.last).end()};
    bool is_clear = true;
    try {
        victims_.clear();
        for (uint32_t at = window.first;; at = mm_.heaps.range(at).after) {
            reserve_more(cleared_, victims_.size() + 1);
            const Range& range = mm_.heaps.range(at);
            if (range.is_free()) {
                cleared_.push_back(mm_.heaps.take_at(at, range.size, 1));
            } else if (Slot& slot = mm_.slots[range.owner]; slot.is(state::kRetiring)) {
                take_range(slot);
            } else {
                victims_.push_back(&slot);
                is_clear = is_clear && mm_.batches.claim(slot);
            }
            if (at == window.last) break;
        }
        // Those that must not be evicted can fail the window, so nothing is evicted before them.
        std::partition(victims_.begin(), victims_.end(), [this](const Slot* victim) {
            return mm_.usage.value(*victim) >= rules_.value_limit;
        });
        for (size_t i = 0; i < victims_.size() && is_clear; ++i) {
            Slot& victim = *victims_[i];
            if (!can_afford(victim)) {
                is_clear = false;
                break;
            }
            Slot* old = remove(victim, stretch);
            is_clear = old != nullptr;
            if (!is_clear) {
                // System memory is full. Each retry would shuffle the window's other victims again.
                if (rules_.search_everywhere) mm_.heaps.note_resistance(block, 2);
                break;
            }
            take_range(*old);
            mm_.lifetime.retire(*old);
        }
    } catch (...) {
        give_back();
        throw;
    }
    give_back();
    return is_clear ? mm_.heaps.take_at(hole, fit_.size, fit_.alignment) : kNone;
}

uint32_t Windows::clear(const Fit& fit, const WindowRules& rules) {
    fit_ = fit;
    rules_ = rules;
    // Another thread can name a victim between the search and the claim.
    constexpr int kAttempts = 3;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
        search();
        if (best_.first == kNone) return kNone;
        if (const uint32_t range = vacate(best_); range != kNone) return range;
    }
    return kNone;
}

Slot* Windows::displace(Slot& slot, const WindowRules& rules) {
    // The CPU copies a mapped member, and cannot wait for the window to be cleared.
    if (slot.is_mapped() && slot.is_member()) return nullptr;
    Draft draft(mm_, Role::draft, slot);
    const Request request = mm_.residency.make_object(*draft);
    const Fit fit = mm_.heaps.fit(request.needs, PoolClass::movable, 0, slot.block->type);
    const Upkeep::Reserved own_move(mm_.upkeep, slot.size);
    const uint32_t range = clear(fit, rules);
    if (range == kNone) return nullptr;
    mm_.residency.attach(*draft, range);
    return &mm_.residency.swap_storage(slot, draft);
}

}  // namespace vidmm::core
