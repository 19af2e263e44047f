#include "core/memory/block_sizes.hpp"

namespace vidmm::core {
namespace {

constexpr uint64_t kAlwaysShared = 128 * kKiB;
constexpr uint64_t kFirstBlock = 2 * kMiB;
constexpr uint64_t kDoublingEnds = 8 * kMiB;
constexpr uint64_t kSmallBlock = 32 * kMiB;
constexpr uint64_t kLargestUsualBlock = 256 * kMiB;

}  // namespace

uint64_t largest_shared_block(const Budget& budget, uint32_t heap, PoolClass pool_class,
                              Limits limits) {
    const uint64_t limit = budget.of_heap(heap, limits);
    uint64_t size = std::max(limit / 32, std::min(limit / 4, kFirstBlock));
    if (budget.can_page(heap)) {
        // Eviction inside a block needs no wait, so even a small budget has blocks of some size.
        const uint64_t least =
            pool_class == PoolClass::movable ? std::min(limit / 4, 16 * kMiB) : 0;
        size = std::clamp(limit / 16, least, kLargestUsualBlock);
    }
    // A driver's budget can fall to nothing, and blocks must still save on allocations.
    if (limit < budget.of_heap(heap, Limits::hard)) {
        size = std::max(size, std::min(budget.of_heap(heap, Limits::hard) / 32, kFirstBlock));
    }
    return std::min({size, kMaxSharedBlock, budget.topology().max_buffer_size});
}

uint64_t largest_shared_range(const Budget& budget, uint32_t heap, PoolClass pool_class) {
    const uint64_t block = largest_shared_block(budget, heap, pool_class);
    const bool is_compacted = !budget.can_page(heap) && (pool_class == PoolClass::movable ||
                                                         pool_class == PoolClass::versions);
    return is_compacted ? std::min(block, std::max(block / 32, kAlwaysShared)) : block;
}

bool is_always_shared(const Budget& budget, uint32_t heap, uint64_t size) {
    return size <= std::min(kAlwaysShared, budget.topology().max_buffer_size) &&
           size <= budget.of_heap(heap) / 32;
}

uint64_t next_block_size(const Budget& budget, const Pool& pool, const RangeRequest& request,
                         uint64_t room) {
    const uint64_t unit = budget.topology().block_unit;
    const uint64_t stride = request.stride();
    const uint64_t largest = largest_shared_block(budget, pool.heap, pool.pool_class);
    // Doubling reaches a useful size soon; growing by a sixteenth after that wastes little.
    uint64_t size = std::max({std::min(pool.capacity, kDoublingEnds), pool.capacity / 16,
                              kFirstBlock, std::min(2 * stride, kLargestUsualBlock / 2)});
    size = std::min({size, largest, std::max(kLargestUsualBlock, 32 * stride)});
    // The blocks that fill the last of a budget are small, so that a dip finds one of its size.
    size = std::min(size, std::max(room / 4, kSmallBlock));
    // Past the driver's estimate, a block only has to save on the number of allocations.
    const uint64_t committed = budget.usage(pool.heap).committed;
    const uint64_t estimate = budget.limit(pool.heap);
    if (committed + room > estimate && committed + size > estimate) {
        size = std::min(std::clamp(minus(committed, estimate) / 4, kFirstBlock, kSmallBlock),
                        largest_shared_block(budget, pool.heap, pool.pool_class, Limits::hard));
    }
    // A scrap of budget left over could only become a block too small to use.
    if (pool.pool_class == PoolClass::movable && size + size / 2 > room) size = room;
    size = std::min({size, room, kMaxSharedBlock, budget.topology().max_buffer_size});
    // Resources come in runs of one size, which should fill the block exactly.
    if (size != room) size = size / stride * stride;
    return std::max(size & ~(unit - 1), align_up(request.size, unit));
}

}  // namespace vidmm::core
