#include <tuple>

#include "core/manager.hpp"

namespace vidmm::core {
namespace {

constexpr uint64_t kSmallBlock = 32 * kMiB;

template <class Visit>
void for_occupants(const Manager& mm, const Block& block, Visit visit) {
    for (uint32_t at = block.first_range; at != kNone; at = mm.heaps.range(at).after) {
        const Range& range = mm.heaps.range(at);
        if (!range.is_free()) visit(mm.slots[range.owner], range.size);
    }
}

bool is_emptier(const Block* a, const Block* b) {
    const double a_share = static_cast<double>(a->used) / static_cast<double>(a->size);
    const double b_share = static_cast<double>(b->used) / static_cast<double>(b->size);
    return a_share != b_share ? a_share < b_share : a->size > b->size;
}

}  // namespace

Draining::Draining(Manager& mm)
    : mm_(mm), surveys_(mm.memory), block_ids_(mm.memory), occupants_(mm.memory) {}

Draining::Survey Draining::survey(Block& block, const Slot* rival) const {
    Survey result{.block = &block};
    for_occupants(mm_, block, [&](const Slot& slot, uint64_t bytes) {
        if (result.obstacle == Obstacle::permanent) return;
        result.obstacle = std::max(result.obstacle, mm_.residency.obstacle(slot));
        if (result.obstacle == Obstacle::permanent || !slot.is(state::kAlive)) return;
        const bool is_movable = block.pool->pool_class == PoolClass::movable;
        // Every move costs something, however little the resource is worth.
        constexpr double kMoveCost = 1e-36;
        const double value = is_movable ? mm_.usage.value(slot) : 0;
        result.cost += (value + kMoveCost) * static_cast<double>(bytes);
        const bool stays = !mm_.heaps.has_system_memory() ||
                           (is_movable && slot.is_member() && slot.flags.needs_video) ||
                           (is_movable && rival != nullptr && !mm_.usage.is_cold(slot, *rival));
        if (stays) result.staying += bytes;
        if (is_movable && slot.flags.needs_video && !mm_.usage.is_cold(slot, slot))
            result.is_needed = true;
    });
    return result;
}

void Draining::survey_video(const Slot* rival) {
    mm_.usage.catch_up();
    surveys_.clear();
    for (const Pool* pool : mm_.heaps.pools()) {
        for (Block* block : pool->blocks) {
            if (block->is_video) surveys_.push_back(survey(*block, rival));
        }
    }
}

size_t Draining::choose(Shortfall& shortfall, Obstacle tolerated, bool spares_large) {
    size_t chosen = 0;
    while (shortfall.bytes() != 0) {
        Survey* best = nullptr;
        std::tuple<uint64_t, double, uint64_t> best_score;
        for (size_t i = chosen; i < surveys_.size(); ++i) {
            Survey& candidate = surveys_[i];
            const uint64_t relief = mm_.heaps.relief(shortfall, *candidate.block);
            if (relief == 0 || candidate.obstacle > tolerated) continue;
            // However cold a block is, all that it holds has to be copied.
            const uint64_t used = candidate.block->used;
            const std::tuple score(
                spares_large && used > std::max(2 * relief, kSmallBlock) ? used : 0,
                candidate.cost / static_cast<double>(relief), candidate.block->size);
            if (best != nullptr && score >= best_score) continue;
            best = &candidate;
            best_score = score;
        }
        if (best == nullptr) break;
        mm_.heaps.deduct(shortfall, *best->block);
        std::swap(*best, surveys_[chosen++]);
    }
    return chosen;
}

// Whether the other blocks have room for what must stay of the chosen ones.
bool Draining::others_can_take(size_t chosen) const {
    uint64_t room = 0;
    uint64_t needed = 0;
    for (size_t i = 0; i < surveys_.size(); ++i) {
        const Block& block = *surveys_[i].block;
        if (i < chosen) {
            needed += surveys_[i].staying;
        } else if (block.is_open() && block.pool->pool_class != PoolClass::pinned) {
            const bool can_evict = surveys_[i].obstacle != Obstacle::permanent;
            room += block.size - (can_evict ? surveys_[i].staying : block.used);
        }
    }
    return needed <= room;
}

Fence Draining::last_use(const Block& block) const {
    Fence fence = block.hazard;
    for_occupants(mm_, block, [&](const Slot& slot, uint64_t /*bytes*/) {
        if (slot.is(state::kRetiring)) fence = mm_.timelines.join(fence, slot.last_use);
    });
    return fence;
}

// What has to happen before these blocks can be vacated.
Outcome Draining::ask_to_clear(std::span<const Survey> blocks) {
    bool needs_submit = false;
    for (const Survey& survey : blocks) {
        needs_submit = needs_submit || survey.obstacle == Obstacle::submit;
        // A batch keeps its chunk from one life to the next, unless the block is marked.
        if (survey.block->pool->pool_class == PoolClass::transient) {
            mm_.heaps.set_drain(*survey.block, Drain::evict);
        }
    }
    const Outcome offers = mm_.offers.wait_for_pending();
    if (!offers.is_no_room()) return offers;
    const Fence running = mm_.timelines.all_submitted();
    return needs_submit || mm_.timelines.passed(running) ? Outcome::submit_first()
                                                         : Outcome::wait_for(running);
}

Outcome Draining::make_room(uint32_t type, uint64_t bytes) {
    const Shortfall needed = mm_.heaps.shortfall(type, bytes);
    if (needed.bytes() == 0) {
        // The budget has room, but not for one block: the driver has refused it.
        return Outcome::no_room();
    }
    survey_video(nullptr);
    // Trying such a block again at each retry would have the caller retry for ever.
    for (Survey& survey : surveys_) {
        if (mm_.heaps.resists(*survey.block)) survey.obstacle = Obstacle::permanent;
    }
    for (const Obstacle tolerated : {Obstacle::none, Obstacle::submit, Obstacle::maintain}) {
        Shortfall rest = needed;
        const size_t chosen = choose(rest, tolerated);
        if (rest.bytes() != 0 || !others_can_take(chosen)) continue;
        if (tolerated == Obstacle::submit) return ask_to_clear(std::span(surveys_).first(chosen));

        block_ids_.clear();
        for (size_t i = 0; i < chosen; ++i) block_ids_.push_back(surveys_[i].block->id);
        for (size_t i = 0; i < chosen; ++i) mm_.heaps.set_drain(*surveys_[i].block, Drain::evict);
        if (tolerated == Obstacle::maintain) {
            has_asked_to_maintain_ = true;
            return {VIDMM_MAINTAIN_FIRST};
        }

        const Upkeep::Unlimited unlimited(mm_.upkeep);
        Fence fence;
        for (const uint32_t id : block_ids_) {
            if (Block* block = mm_.heaps.draining_block(id)) vacate(*block);
            if (const Block* block = mm_.heaps.draining_block(id)) {
                fence = mm_.timelines.join(fence, last_use(*block));
            }
        }
        mm_.heaps.tidy();
        // The moves that were made may have brought room, or else other blocks are tried.
        return Outcome::wait_for(fence);
    }
    return Outcome::no_room();
}

Outcome Draining::wait_for_members() {
    constexpr uint64_t kPatientFrames = 8;
    const uint64_t patience = std::exchange(has_asked_to_maintain_, false) ? 0 : kPatientFrames;
    if (mm_.heaps.draining_count() == 0) return {};
    Fence writes;
    for (const Pool* pool : mm_.heaps.pools()) {
        for (const Block* block : pool->blocks) {
            if (block->drain != Drain::evict || pool->pool_class != PoolClass::movable ||
                block->drain_since + patience > mm_.heaps.frame()) {
                continue;
            }
            for_occupants(mm_, *block, [&](const Slot& slot, uint64_t /*bytes*/) {
                if (!slot.is_member() || !slot.is_mapped()) return;
                const Fence own = mm_.sets.last_write(slot);
                if (mm_.timelines.is_submitted(own)) writes = mm_.timelines.join(writes, own);
            });
        }
    }
    return mm_.timelines.passed(writes) ? Outcome{} : Outcome::wait_for(writes);
}

void Draining::forget_resistance() noexcept {
    for (const Pool* pool : mm_.heaps.pools()) {
        for (Block* block : pool->blocks) block->resisted_eviction = {};
    }
}

uint64_t Draining::mark_excess() {
    Shortfall shortfall = mm_.heaps.shortfall();
    for (const Pool* pool : mm_.heaps.pools()) {
        for (const Block* block : pool->blocks) {
            if (block->drain != Drain::none) mm_.heaps.deduct(shortfall, *block);
        }
    }
    if (shortfall.bytes() == 0 || mm_.heaps.frame() < next_excess_frame_) return shortfall.bytes();

    survey_video(nullptr);
    std::erase_if(surveys_, [this](const Survey& survey) {
        // What was let in past the estimate would only come back at its next use.
        return survey.block->drain != Drain::none ||
               survey.block->stuck_until > mm_.heaps.frame() ||
               (survey.block->is_past_estimate && survey.is_needed && mm_.heaps.is_within_limit());
    });
    Shortfall rest = shortfall;
    size_t chosen = choose(rest, Obstacle::maintain, true);
    while (!others_can_take(chosen)) --chosen;
    for (size_t i = 0; i < chosen; ++i) {
        mm_.heaps.deduct(shortfall, *surveys_[i].block);
        mm_.heaps.set_drain(*surveys_[i].block, Drain::evict);
    }
    // What cannot be mended is not surveyed again at every submission.
    if (shortfall.bytes() != 0) next_excess_frame_ = mm_.heaps.frame() + 1;
    return shortfall.bytes();
}

void Draining::reconsider() noexcept {
    next_excess_frame_ = 0;
    for (const Pool* pool : mm_.heaps.pools()) {
        for (Block* block : pool->blocks) {
            block->stuck_until = 0;
            if (block->drain == Drain::evict) mm_.heaps.set_drain(*block, Drain::none);
        }
    }
}

bool Draining::mark_to_make_way(const Slot& rival, uint32_t type, uint64_t bytes) {
    survey_video(&rival);
    Shortfall rest = mm_.heaps.shortfall(type, bytes);
    const size_t chosen = choose(rest, Obstacle::submit);
    if (chosen == 0 || rest.bytes() != 0 || !others_can_take(chosen)) return false;
    rival_ = rival.handle();
    for (size_t i = 0; i < chosen; ++i) mm_.heaps.set_drain(*surveys_[i].block, Drain::make_way);
    return true;
}

bool Draining::can_compact(const Block& block, uint32_t queue) const {
    Clock own = mm_.timelines.completed();
    own[queue] = own[lane_timeline(mm_.lanes.of_queue(queue))] = UINT64_MAX;
    bool can = block.is_open();
    for_occupants(mm_, block, [&](const Slot& slot, uint64_t /*bytes*/) {
        if (!can || slot.is(state::kRetiring)) return;
        can =
            mm_.residency.obstacle(slot) == Obstacle::none &&
            (block.pool->pool_class == PoolClass::transient ||
             (slot.lane == mm_.lanes.of_queue(queue) && mm_.timelines.within(slot.last_use, own)));
    });
    return can;
}

// A few last versions would keep a block that a burst of renaming made large.
void Draining::mark_after_burst(const Pool& pool, uint32_t queue) {
    constexpr uint64_t kQuietFrames = 64;
    constexpr uint64_t kLeastGain = 2 * kMiB;
    for (Block* block : pool.blocks) {
        const bool is_left_over = block->used != 0 && block->used <= block->size / 16 &&
                                  block->size - block->used > kLeastGain &&
                                  block->idle_since + kQuietFrames <= mm_.heaps.frame() &&
                                  block->stuck_until <= mm_.heaps.frame();
        if (is_left_over && can_compact(*block, queue)) mm_.heaps.set_drain(*block, Drain::repack);
    }
}

void Draining::mark_sparse(uint32_t queue) {
    if (mm_.heaps.draining_count() != 0) return;
    for (const Pool* pool : mm_.heaps.pools()) {
        if (pool->pool_class == PoolClass::transient) mark_after_burst(*pool, queue);
        const uint64_t free = pool->capacity - pool->used;
        if (pool->pool_class != PoolClass::movable || free < pool->capacity / 4) continue;
        Block* emptiest = nullptr;
        for (Block* block : pool->blocks) {
            // With room to spare elsewhere, so that the last of it is likely to fit.
            const bool fits = block->is_video && block->is_open() && block->used != 0 &&
                              block->used <= block->size / 2 &&
                              block->used + block->used / 4 + block->size - block->used <= free;
            if (!fits || block->stuck_until > mm_.heaps.frame()) continue;
            if (emptiest == nullptr || is_emptier(block, emptiest)) emptiest = block;
        }
        if (emptiest == nullptr) continue;
        if (can_compact(*emptiest, queue)) {
            mm_.heaps.set_drain(*emptiest, Drain::compact);
        } else {
            emptiest->stuck_until = mm_.heaps.frame() + 2;
        }
    }
}

void Draining::mark_to_repack(uint32_t queue) {
    for (const Pool* pool : mm_.heaps.pools()) {
        if (pool->pool_class == PoolClass::pinned) continue;
        surveys_.clear();
        for (Block* block : pool->blocks) surveys_.push_back({.block = block});
        std::ranges::sort(surveys_, is_emptier, &Survey::block);

        const uint64_t live = pool->used;
        const uint64_t tolerated = live + live / 64 + 256 * kKiB;
        for (const Survey& survey : surveys_) {
            if (pool->capacity <= tolerated) break;
            Block& block = *survey.block;
            if (block.used == block.size || !can_compact(block, queue)) continue;
            const uint64_t overflow = minus(live, pool->capacity - block.size);
            if (overflow <= mm_.heaps.room(pool->type)) mm_.heaps.set_drain(block, Drain::repack);
        }
    }
}

// Moves a resource that deserves video memory more than others into their place.
Slot* Draining::displace_others(Slot& slot, Drain drain) {
    if (slot.block->is_dedicated || !slot.flags.initialized || slot.offer != 0) return nullptr;
    WindowRules rules{.lane = slot.lane};
    if (drain == Drain::make_way) {
        rules.rival = &slot;
    } else if (slot.is_member() && slot.flags.needs_video) {
        rules.search_everywhere = true;
    } else {
        // It takes two moves in place of one, so the difference has to be clear.
        rules.value_limit = mm_.usage.value(slot) / 4;
    }
    return mm_.windows.displace(slot, rules);
}

bool Draining::vacate(Slot& slot, Block& block) {
    const Drain drain = block.drain;
    const Events::Because because(mm_.events,
                                  drain == Drain::evict      ? VIDMM_REASON_BUDGET
                                  : drain == Drain::make_way ? VIDMM_REASON_MAKE_ROOM
                                                             : VIDMM_REASON_COMPACTION,
                                  drain == Drain::make_way ? rival_ : 0);
    uint64_t left_to_repack = 0;
    for (const Block* other : block.pool->blocks) {
        if (drain == Drain::repack && other->drain == Drain::repack) left_to_repack += other->used;
    }
    left_to_repack = minus(left_to_repack, repacked_);
    if (block.pool->pool_class == PoolClass::transient) {
        return mm_.renaming.evacuate(slot, drain == Drain::repack);
    }
    if (!mm_.batches.claim(slot)) return true;

    const uint64_t bytes = mm_.heaps.range(slot.range).size;
    const uint32_t id = block.id;
    const auto is_there = [&, handle = slot.handle()] {
        return mm_.slots.find_live(handle) != nullptr && slot.block == &block;
    };
    const bool must_stay = slot.is_member() && slot.flags.needs_video;
    const Slot* rival = drain == Drain::make_way ? mm_.slots.find_live(rival_) : nullptr;
    const bool may_leave =
        !must_stay && mm_.heaps.has_system_memory() && block.is_video &&
        (drain == Drain::evict || (rival != nullptr && mm_.usage.is_cold(slot, *rival)));

    Slot* old =
        mm_.residency.relocate(slot, drain == Drain::repack ? std::max(left_to_repack, bytes) : 0);
    // Offers of lower priority, and older ones, go before this one, and may make room for it.
    const bool was_over_budget = mm_.heaps.shortfall().bytes() != 0;
    while (old == nullptr && drain >= Drain::make_way && mm_.offers.drop_up_to(slot)) {
        if (was_over_budget && mm_.heaps.shortfall().bytes() == 0) reconsider();
        if (mm_.heaps.draining_block(id) != &block || !is_there()) return true;
        old = mm_.residency.relocate(slot);
    }
    if (old == nullptr && drain >= Drain::make_way && !(drain == Drain::make_way && may_leave)) {
        old = displace_others(slot, drain);
    }
    if (old == nullptr && may_leave) old = mm_.residency.page_out(slot);
    if (old == nullptr && slot.offer != 0 && drain >= Drain::make_way) {
        old = mm_.offers.drop_movable(slot);
    }
    if (old == nullptr) return false;
    if (!mm_.timelines.passed(old->last_use)) repacked_ += bytes;
    mm_.lifetime.retire(*old);
    return true;
}

bool Draining::vacate(Block& block) {
    // Each step may free ranges, and in the end the block, so the occupants are listed first.
    const uint32_t id = block.id;
    const Heaps::Within within(mm_.heaps, block.drain_limits);
    occupants_.clear();
    uint64_t listed = 0;
    for_occupants(mm_, block, [&](const Slot& slot, uint64_t bytes) {
        if (!slot.is(state::kAlive) || !mm_.upkeep.can_spend(listed + 1)) return;
        occupants_.push_back(slot.handle());
        if (mm_.residency.obstacle(slot) == Obstacle::none) listed += bytes;
    });
    // Large ones first, while there are still holes to choose from. Offers take what is left.
    if (block.drain == Drain::evict) {
        std::partition(occupants_.begin(), occupants_.end(), [this](vidmm_resource handle) {
            const Slot& slot = mm_.slots[index_of(handle)];
            return !state_is(slot.bits(), handle, state::kAlive) || slot.is(state::kUntouched) ||
                   slot.offer == 0;
        });
    } else {
        std::ranges::sort(occupants_, std::greater{}, [this](vidmm_resource handle) {
            const Slot& slot = mm_.slots[index_of(handle)];
            return slot.is(state::kUntouched) ? 0 : slot.size;
        });
    }
    for (const vidmm_resource handle : occupants_) {
        if (mm_.heaps.draining_block(id) != &block) return true;
        Slot& slot = mm_.slots[index_of(handle)];
        if (!state_is(slot.bits(), handle, state::kAlive)) continue;
        // An offer may have been dropped for an earlier occupant.
        if (!slot.is(state::kUntouched) && slot.block != &block) continue;
        const Obstacle obstacle = mm_.residency.obstacle(slot);
        if (obstacle != Obstacle::permanent) {
            if (obstacle != Obstacle::none) continue;
            if (!mm_.upkeep.can_spend(slot.size) || vacate(slot, block)) continue;
        }
        constexpr uint64_t kStuckFrames = 32;
        block.stuck_until = mm_.heaps.frame() + kStuckFrames;
        // A survey sees these two for itself, and only for as long as they last.
        const bool is_seen =
            obstacle == Obstacle::permanent || (slot.is_member() && slot.flags.needs_video);
        block.resisted_eviction = {};
        if (block.drain == Drain::evict && !is_seen) mm_.heaps.note_resistance(block, kStuckFrames);
        mm_.heaps.set_drain(block, Drain::none);
        return false;
    }
    return true;
}

void Draining::advance() {
    if (mm_.heaps.draining_count() == 0) return;
    block_ids_.clear();
    repacked_ = 0;
    for (const Pool* pool : mm_.heaps.pools()) {
        for (const Block* block : pool->blocks) {
            if (block->drain != Drain::none) block_ids_.push_back(block->id);
        }
    }
    uint32_t pool_key = kNone;
    for (const uint32_t id : block_ids_) {
        Block* block = mm_.heaps.draining_block(id);
        if (block == nullptr) continue;
        if (std::exchange(pool_key, block->pool->key) != block->pool->key) repacked_ = 0;
        vacate(*block);
    }
    mm_.heaps.tidy();
}

}  // namespace vidmm::core
