#include "core/paging/defragmenter.hpp"

namespace vidmm::core {
namespace {

bool is_emptier(const Block* a, const Block* b) {
    const double a_share = static_cast<double>(a->used) / static_cast<double>(a->size);
    const double b_share = static_cast<double>(b->used) / static_cast<double>(b->size);
    return a_share != b_share ? a_share < b_share : a->size > b->size;
}

}  // namespace

uint64_t Defragmenter::mark_excess(const CallContext& context) {
    EvacuationRules rules{.shortfall = budget_.excess(), .is_for_budget = true};
    blocks_.for_each([&](const Block& block) {
        if (block.evacuation == Evacuation::none) return;
        for_each_bit(budget_.accounts_of(block.heap), [&](uint32_t account) {
            rules.shortfall[account] = minus(rules.shortfall[account], block.size);
        });
    });
    if (rules.shortfall == Amounts{} || timelines_.frame() < next_excess_frame_)
        return std::ranges::max(rules.shortfall);
    const EvacuationPlan plan = planner_.plan(rules, context);
    for (Block* block : plan.blocks) blocks_.set_evacuation(*block, Evacuation::budget);
    // What cannot be mended is not surveyed again at every submission.
    if (plan.unmet_bytes != 0) next_excess_frame_ = timelines_.frame() + 1;
    return plan.unmet_bytes;
}

// `least_age` is in frames.
bool Defragmenter::can_compact(const Block& block, uint32_t queue, uint64_t least_age,
                               const CallContext& context) const {
    const uint32_t transfer_queue = transfers_.of_queue(queue);
    TimelineValues own = timelines_.completed();
    own[queue] = own[transfer_timeline(transfer_queue)] = UINT64_MAX;
    bool can = block.takes_ranges() && block.reservation == 0 && !blocks_.is_fixed(block);
    bool has_data = false;
    allocations_.for_each_in(block, [&](const Allocation& allocation) {
        has_data = has_data || allocation.is_attached();
        can = can && allocation.open_batches() == 0 && !allocation.is_proposed() &&
              (!allocation.is_attached() || allocations_.age(allocation) >= least_age);
        resources_.for_each_user(allocation, [&](const Resource& user) {
            can = can && mover_.busy_reason(user, context) == BusyReason::none &&
                  (user.description.is_dynamic_buffer() || user.description.is_relocatable() ||
                   (user.description.transfer_queue == transfer_queue &&
                    timelines_.within(user.last_use, own)));
        });
    });
    return can && (has_data || least_age == 0);
}

// A few last versions would keep a block that a burst of renaming made large.
void Defragmenter::mark_after_burst(const Pool& pool, uint32_t queue, const CallContext& context) {
    constexpr uint64_t kQuietFrames = 64;
    constexpr uint64_t kLeastGain = 2 * kMiB;
    for (Block* block : pool.blocks) {
        const bool is_left_over = block->used != 0 && block->used <= block->size / 16 &&
                                  block->size - block->used > kLeastGain &&
                                  std::max(block->last_free_frame + kQuietFrames,
                                           block->retry_frame) <= timelines_.frame();
        if (is_left_over && can_compact(*block, queue, 0, context))
            blocks_.set_evacuation(*block, Evacuation::repacking);
    }
}

void Defragmenter::mark_sparse(uint32_t queue, const CallContext& context) {
    // Scratch data that lives for a frame or two would be gone before its move paid off.
    constexpr uint64_t kLastingFrames = 3;
    if (blocks_.evacuation_count() != 0) return;
    for (const Pool* pool : blocks_.pools()) {
        if (pool->pool_class == PoolClass::versions) mark_after_burst(*pool, queue, context);
        // A spare block is kept for new data, and filling it would gain nothing.
        uint64_t free = 0;
        for (const Block* block : pool->blocks)
            free += block->takes_ranges() && block->used != 0 ? block->size - block->used : 0;
        if (pool->pool_class != PoolClass::movable || !budget_.is_video(pool->heap) ||
            free < (pool->used + free) / 4)
            continue;
        Block* emptiest = nullptr;
        for (Block* block : pool->blocks) {
            // With room to spare elsewhere, so that the last of it is likely to fit.
            const bool fits = block->takes_ranges() && block->used != 0 &&
                              block->used <= block->size / 2 &&
                              block->size + block->used / 4 <= free;
            if (!fits || block->retry_frame > timelines_.frame()) continue;
            if (emptiest == nullptr || is_emptier(block, emptiest)) emptiest = block;
        }
        if (emptiest == nullptr) continue;
        if (can_compact(*emptiest, queue, kLastingFrames, context)) {
            blocks_.set_evacuation(*emptiest, Evacuation::compaction);
        } else {
            emptiest->retry_frame = timelines_.frame() + 2;
        }
    }
}

void Defragmenter::mark_to_repack(uint32_t queue, const CallContext& context) {
    for (const Pool* pool : blocks_.pools()) {
        if (pool->pool_class != PoolClass::movable && pool->pool_class != PoolClass::versions)
            continue;
        Vector<Block*> blocks(pool->blocks, memory_);
        std::ranges::sort(blocks, is_emptier);
        const uint64_t live = pool->used;
        const uint64_t tolerated = live + live / 64 + 256 * kKiB;
        for (Block* block : blocks) {
            if (pool->capacity <= tolerated) break;
            if (block->used == block->size || !can_compact(*block, queue, 0, context)) continue;
            const uint64_t overflow = minus(live, pool->capacity - block->size);
            if (overflow <= placer_.room(pool->heap, context))
                blocks_.set_evacuation(*block, Evacuation::repacking);
        }
    }
}

}  // namespace vidmm::core
