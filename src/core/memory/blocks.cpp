#include "core/memory/blocks.hpp"

#include "core/memory/block_sizes.hpp"

namespace vidmm::core {
namespace {

constexpr uint64_t kLargestSpareBlock = 64 * kMiB;
constexpr uint64_t kSpareFrames = 16;
// Up to this, sizes are rounded to the start of a bin, by at most 3%. Few sizes then occur, and
// what is freed fits what comes next.
constexpr uint64_t kLargestRoundedSize = 64 * kKiB;

}  // namespace

Blocks::Blocks(HostMemory* memory, BlocksParts parts, bool may_move)
    : BlocksParts(parts),
      memory_(memory),
      may_move_(may_move),
      ranges_(memory),
      blocks_(memory),
      unused_ids_(memory),
      empty_blocks_(memory),
      pool_list_(memory),
      range_priorities_(memory) {}

Blocks::~Blocks() {
    for_each([this](Block& block) {
        if (!block.is_sparse) device_.free(block);
        if (block.on_release != nullptr) block.on_release(block.release_user, block.release_data);
    });
}

RangeRequest Blocks::request_for(const MemoryRequirements& requirements, PoolClass pool_class,
                                 int priority, uint32_t type) const {
    const Topology& topology = budget_.topology();
    // Optimal images are padded to whole granularity pages, so placement never looks at
    // neighbours. Where pages are too large for that, they get pools of their own.
    constexpr uint64_t kLargestPaddedPage = 4 * kKiB;
    const bool is_apart = requirements.is_optimal && topology.granularity > kLargestPaddedPage;
    uint64_t unit = kRangeUnit;
    if (requirements.is_optimal && !is_apart) unit = std::max(unit, topology.granularity);
    if (has_bit(topology.noncoherent_types, type)) unit = std::max(unit, topology.flush_atom);
    const uint64_t alignment = std::max<uint64_t>(unit, requirements.alignment);
    // Rounding to a small alignment saves tracking slivers that little could use.
    constexpr uint64_t kSmallAlignment = 256;
    if (requirements.fills_alignment || alignment <= kSmallAlignment) {
        unit = alignment;
    } else if (unit < kSmallAlignment) {
        unit = kSmallAlignment;
    }

    // The manager ranks movable resources itself; pinned ones are the driver's to rank.
    const bool is_ranked = topology.has_priorities && pool_class == PoolClass::pinned;
    const auto tier = static_cast<uint32_t>(1 + (is_ranked ? std::clamp(priority, -1, 1) : 0));
    const uint32_t group = requirements.is_relocatable ? 2 : is_apart;
    RangeRequest request{
        .pool_key = ((type * kPoolClasses + static_cast<uint32_t>(pool_class)) * kGroups + group) *
                        kPriorityTiers +
                    tier,
        .type = type,
        .heap = topology.heap_of_type[type],
        .pool_class = pool_class,
        .is_relocatable = requirements.is_relocatable,
        .size = align_up(requirements.size, unit),
        .alignment = alignment};
    if (request.size <= kLargestRoundedSize) {
        request.size = FreeBins::round_to_bin(request.size);
        if (requirements.dedication == Dedication::none &&
            is_always_shared(budget_, request.heap, request.size))
            return request;
    }
    decide_sharing(request, requirements);
    return request;
}

void Blocks::decide_sharing(RangeRequest& request, const MemoryRequirements& requirements) const {
    const Topology& topology = budget_.topology();
    const PoolClass pool_class = request.pool_class;
    // Neither a preference nor our own rule is worth the driver's last allocations.
    const bool has_allocations = block_count() < topology.max_block_count / 2;
    // That preference is about speed in video memory.
    const bool takes_preference = has_allocations && has_bit(topology.video_types, request.type);
    request.is_dedicated = requirements.dedication == Dedication::required ||
                           (requirements.dedication == Dedication::preferred && takes_preference);
    const uint64_t largest = has_allocations
                                 ? largest_shared_range(budget_, request.heap, pool_class)
                                 : largest_shared_block(budget_, request.heap, pool_class);
    request.is_exclusive = request.is_dedicated || request.size > largest;
    if (request.is_exclusive) {
        request.size =
            request.is_dedicated ? requirements.size : align_up(request.size, topology.block_unit);
    }
}

bool Blocks::is_small_in_pool(const RangeRequest& request) const {
    const Pool* own = pool(request.pool_key);
    return !request.is_exclusive && own != nullptr &&
           std::ranges::any_of(own->blocks, [&](const Block* block) {
               return !block->is_exclusive && block->size >= 4 * request.size;
           });
}

uint64_t Blocks::video_version_bytes() const {
    uint64_t bytes = 0;
    for (const Pool* pool : pool_list_) {
        if (pool->pool_class == PoolClass::versions && budget_.is_video(pool->heap))
            bytes += pool->used + pool->used_in_closed;
    }
    return bytes;
}

void Blocks::add_used(Block& block, uint64_t bytes) noexcept {
    block.used += bytes;
    block.usage->used += bytes;
    (block.takes_ranges() ? block.pool->used : block.pool->used_in_closed) += bytes;
}

void Blocks::note_first_use(Block& block) noexcept {
    std::erase(empty_blocks_, &block);
    block.pool->spare_bytes -= block.size;
}

void Blocks::note_taken(Block& block, uint64_t bytes) noexcept {
    if (block.used == 0) note_first_use(block);
    add_used(block, bytes);
    if (!range_priorities_.empty()) update_priority(block);
}

void Blocks::note_empty(Block& block) noexcept {
    waste_[block.heap] -= std::exchange(block.waste, 0);
    empty_blocks_.push_back(&block);
    block.pool->spare_bytes += block.size;
    has_newly_empty_ = true;
}

void Blocks::forget_priority(Block& block, uint32_t range) noexcept {
    if (const auto own = range_priorities_.extract(range))
        block.reprioritised[priority_rank(own.mapped())] -= ranges_[range].size;
    update_priority(block);
}

void Blocks::note_freed(Block& block, uint32_t range) noexcept {
    Range& own = ranges_[range];
    own.set_allocation(kNone);
    add_used(block, 0 - own.size);
    block.last_free_frame = timelines_.frame();
    block.last_free_serial = ++free_serial_;
    if (!range_priorities_.empty()) forget_priority(block, range);
    if (block.used == 0) note_empty(block);
}

uint32_t Blocks::take_at(uint32_t free_range, uint64_t size, uint64_t alignment) {
    ranges_.reserve();
    Block& block = block_of(free_range);
    if (block.is_exclusive) {
        block.waste = block.size - std::exchange(size, block.size);
        waste_[block.heap] += block.waste;
    }
    note_taken(block, size);
    return ranges_.carve(bins_of(block), free_range, size, alignment);
}

VIDMM_FLATTEN uint32_t Blocks::take_free(const RangeRequest& request) {
    const Pool* pool = pools_[request.pool_key].get();
    if (pool == nullptr || request.is_dedicated) return kNone;
    if (request.is_exclusive) {
        // A slice needs a buffer that spans the block.
        const uint64_t largest = std::max(request.size, budget_.topology().max_buffer_size);
        // This is well within the margin of what is promised to fit.
        const uint64_t affordable = minus(budget_.of_heap(request.heap) / 64, waste_[request.heap]);
        const Block* spare = find_spare(request.pool_key, [&](const Block& block) {
            return block.suits_alone(request.size, affordable) && block.size <= largest;
        });
        if (spare != nullptr) return take_at(spare->first_range, request.size, 1);
        // In a shared block it would be in the way of compaction.
        if (!budget_.can_page(request.heap)) return kNone;
    }
    const uint32_t range = ranges_.find(pool->bins, request.size, request.alignment);
    return range == kNone ? kNone : take_at(range, request.size, request.alignment);
}

VIDMM_FLATTEN uint32_t Blocks::release(uint32_t range) noexcept {
    Block& block = block_of(range);
    note_freed(block, range);
    return ranges_.release(bins_of(block), range);
}

Pool& Blocks::pool_for(const RangeRequest& request) {
    Owned<Pool>& pool = pools_[request.pool_key];
    if (!pool) {
        reserve_more(pool_list_);
        pool = make_owned<Pool>(memory_, memory_);
        pool->key = request.pool_key;
        pool->type = request.type;
        pool->heap = request.heap;
        pool->priority = static_cast<int>(request.pool_key % kPriorityTiers) - 1;
        pool->pool_class = request.pool_class;
        pool->is_relocatable = request.is_relocatable;
        pool_list_.push_back(pool.get());
    }
    return *pool;
}

void Blocks::emit(const Block& block, vidmm_event_kind kind) const noexcept {
    if (block.is_imported) return;
    events_.emit({.kind = kind,
                  .bytes = block.size,
                  .heap = block.heap,
                  .memory = std::bit_cast<VkDeviceMemory>(block.memory)});
}

Block* Blocks::add_block(Pool& pool, const Block& shape, const AllocationExtras& extras) {
    ranges_.reserve();
    reserve_more(pool.blocks);
    reserve_more(blocks_);
    unused_ids_.reserve(blocks_.capacity());
    empty_blocks_.reserve(blocks_.capacity());
    Owned<Block> owned = make_owned<Block>(memory_, shape);
    Block& block = *owned;
    block.pool = &pool;
    block.type = pool.type;
    block.heap = pool.heap;
    block.is_video = !block.is_imported && budget_.is_video(pool.heap);
    block.is_movable = may_move_ && pool.pool_class != PoolClass::pinned;
    block.usage = block.is_imported ? &imported_usage_ : &budget_.usage_of_heap(pool.heap);
    block.priority = extras.priority;
    block.last_free_frame = timelines_.frame();
    block.last_free_serial = ++free_serial_;
    const Allocated allocated = block.is_sparse ? Allocated::yes : device_.allocate(block, extras);
    if (allocated == Allocated::cannot_map && !block.is_imported)
        unmappable_types_ |= 1U << block.type;
    if (allocated != Allocated::yes) return nullptr;

    if (unused_ids_.empty()) {
        unused_ids_.push_back(static_cast<uint32_t>(blocks_.size()));
        blocks_.emplace_back();
    }
    block.id = unused_ids_.back();
    unused_ids_.pop_back();
    blocks_[block.id] = std::move(owned);
    pool.blocks.push_back(&block);
    block.first_range = ranges_.add_block(bins_of(block), block.id, block.size);
    if (block.takes_ranges()) pool.capacity += block.size;
    empty_blocks_.push_back(&block);
    pool.spare_bytes += block.size;
    *block.usage += usage_of(block);
    block.is_past_estimate = budget_.usage(block.heap).committed > budget_.limit(block.heap);
    emit(block, VIDMM_EVENT_BLOCK_ALLOCATED);
    return &block;
}

Block* Blocks::allocate(const RangeRequest& request, uint64_t size, AllocationExtras extras) {
    Pool& pool = pool_for(request);
    Block shape;
    shape.size = size;
    shape.is_exclusive = request.is_exclusive;
    shape.is_dedicated = request.is_dedicated;
    if (!request.is_dedicated) extras = {.priority = pool.priority};
    Block* block = add_block(pool, shape, extras);
    const bool last_would_have_served =
        timelines_.frame() - pool.last_freed_frame < kSpareFrames &&
        pool.last_freed_size >= (request.is_exclusive ? size / 2 : request.size);
    if (block != nullptr && last_would_have_served) pool.remade_bytes += size;
    return block;
}

Block* Blocks::import(uint32_t type, uint64_t size, const void* chain) {
    Block shape;
    shape.size = size;
    shape.is_exclusive = shape.is_dedicated = shape.is_imported = true;
    return add_block(pool_for(request_for({}, PoolClass::pinned, 0, type)), shape,
                     {.chain = chain});
}

Block& Blocks::add_sparse(uint32_t type, uint64_t size) {
    Block shape;
    shape.size = size;
    shape.is_exclusive = shape.is_dedicated = shape.is_imported = shape.is_sparse = true;
    return *add_block(pool_for(request_for({}, PoolClass::pinned, 0, type)), shape, {});
}

void Blocks::free_block(Block& block) noexcept {
    Pool& pool = *block.pool;
    ranges_.remove_block(bins_of(block), block.first_range);
    if (block.takes_ranges()) pool.capacity -= block.size;
    if (block.evacuation != Evacuation::none) --evacuation_count_;
    pool.spare_bytes -= block.size;
    *block.usage -= usage_of(block);
    std::erase(pool.blocks, &block);
    if (pool.blocks.empty()) pool.largest_range = 0;
    emit(block, VIDMM_EVENT_BLOCK_FREED);
    if (!block.is_sparse) device_.free(block);
    if (block.on_release != nullptr) block.on_release(block.release_user, block.release_data);
    unused_ids_.push_back(block.id);
    blocks_[block.id].reset();
}

void Blocks::update_priority(Block& block) noexcept {
    if (block.is_dedicated) return;
    int highest = VIDMM_PRIORITY_MINIMUM;
    uint64_t counted = 0;
    for (int priority = VIDMM_PRIORITY_MINIMUM; priority <= VIDMM_PRIORITY_MAXIMUM; ++priority) {
        const uint64_t bytes = block.reprioritised[priority_rank(priority)];
        if (bytes != 0) highest = priority;
        counted += bytes;
    }
    if (counted == 0 || counted < block.used) highest = std::max(highest, block.pool->priority);
    if (std::exchange(block.priority, highest) != highest) device_.set_priority(block, highest);
}

void Blocks::set_priority(uint32_t range, int priority) {
    if (!budget_.topology().can_change_priorities) return;
    Block& block = block_of(range);
    if (block.is_sparse) return;
    if (block.is_dedicated) return device_.set_priority(block, priority);
    if (block.pool->pool_class != PoolClass::pinned) return;
    const auto [own, is_new] = range_priorities_.try_emplace(range, priority);
    const uint64_t bytes = ranges_[range].size;
    if (!is_new) block.reprioritised[priority_rank(std::exchange(own->second, priority))] -= bytes;
    block.reprioritised[priority_rank(priority)] += bytes;
    update_priority(block);
}

void Blocks::set_evacuation(Block& block, Evacuation evacuation, uint32_t reservation) noexcept {
    FreeBins* old_bins = bins_of(block);
    if (block.evacuation != Evacuation::none) --evacuation_count_;
    if (evacuation != Evacuation::none) ++evacuation_count_;
    if (block.evacuation != evacuation) block.marked_frame = timelines_.frame();
    block.evacuation = evacuation;
    block.reservation = reservation;
    has_newly_empty_ = has_newly_empty_ || block.used == 0;
    FreeBins* new_bins = bins_of(block);
    if (old_bins == new_bins) return;
    block.pool->capacity += block.takes_ranges() ? block.size : 0 - block.size;
    const uint64_t opened = block.takes_ranges() ? block.used : 0 - block.used;
    block.pool->used += opened;
    block.pool->used_in_closed -= opened;
    for (uint32_t index = block.first_range; index != kNone; index = ranges_[index].after) {
        if (!ranges_[index].is_free()) continue;
        ranges_.unbin(old_bins, index);
        ranges_.bin(new_bins, index);
    }
}

bool Blocks::is_worth_keeping(const Block& block) const {
    const Pool& pool = *block.pool;
    if (block.is_dedicated || block.evacuation != Evacuation::none) return false;
    if (block.is_video && has_bit(budget_.heaps_over_budget(), block.heap)) return false;
    // Renaming and staging come in bursts, and fresh memory is slow to touch.
    if (pool.pool_class >= PoolClass::versions) return true;
    const bool is_only_spare = pool.spare_bytes == block.size && block.size <= kLargestSpareBlock;
    return is_only_spare ||
           pool.spare_bytes <= std::min(pool.remade_bytes, budget_.of_heap(block.heap) / 4);
}

void Blocks::free_empty(bool all, bool video_only) noexcept {
    has_newly_empty_ = false;
    std::erase_if(empty_blocks_, [&](Block* block) {
        const bool is_needed = all && (block->is_video || !video_only);
        const bool is_stale = timelines_.frame() - block->last_free_frame >= kSpareFrames;
        if (!timelines_.passed(block->hazard) ||
            (!is_needed && !is_stale && is_worth_keeping(*block))) {
            return false;
        }
        Pool& pool = *block->pool;
        const bool is_surplus = !is_needed && !is_stale && !block->is_dedicated &&
                                block->evacuation == Evacuation::none;
        if (is_stale) pool.remade_bytes = minus(pool.remade_bytes, block->size);
        pool.last_freed_size = is_surplus ? block->size : 0;
        pool.last_freed_frame = timelines_.frame();
        free_block(*block);
        return true;
    });
}

}  // namespace vidmm::core
