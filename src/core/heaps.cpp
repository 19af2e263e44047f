#include "core/heaps.hpp"

#include "core/events.hpp"

namespace vidmm::core {
namespace {

constexpr uint64_t kFirstBlock = 2 * kMiB;
constexpr uint64_t kDoublingEnds = 32 * kMiB;
constexpr uint64_t kLargestUsualBlock = 256 * kMiB;
constexpr uint64_t kLargestSpareBlock = 64 * kMiB;
constexpr uint64_t kSpareFrames = 16;

}  // namespace

Heaps::Heaps(HostMemory* memory, Device& device, Timelines& timelines, const Events& events)
    : memory_(memory),
      device_(device),
      timelines_(timelines),
      events_(events),
      topology_(device.topology()),
      usual_video_types_(topology_.usual_video_types()),
      ranges_(memory),
      blocks_(memory),
      unused_ids_(memory),
      empty_blocks_(memory),
      pool_list_(memory),
      range_priorities_(memory) {
    read_reports();
}

Heaps::~Heaps() {
    for (const Owned<Block>& block : blocks_) {
        if (!block) continue;
        device_.free(*block);
        if (block->on_release != nullptr)
            block->on_release(block->release_user, block->release_data);
    }
}

bool Heaps::wants_own_block(const Request& request) const {
    // A mere preference is not worth the driver's last allocations.
    return request.needs.dedication == Dedication::required ||
           (request.needs.dedication == Dedication::preferred &&
            block_count() < topology_.max_block_count / 2);
}

void Heaps::tell_of(const Block& block, vidmm_event_kind kind) const noexcept {
    if (block.is_imported) return;
    events_.send({.kind = kind,
                  .bytes = block.size,
                  .heap = topology_.heap_of_type[block.type],
                  .memory = std::bit_cast<VkDeviceMemory>(block.memory)});
}

void Heaps::count_use(Block& block, uint64_t bytes) noexcept {
    block.used += bytes;
    if (block.is_open()) block.pool->used += bytes;
    if (block.is_imported) return;
    heap_of(block.type).used += bytes;
    if (block.is_video && block.pool->pool_class == PoolClass::transient) {
        transient_video_used_ += bytes;
    }
}

uint32_t Heaps::take_at(uint32_t free_range, uint64_t size, uint64_t alignment) {
    ranges_.reserve();
    Block& block = block_of(free_range);
    if (block.used == 0) std::erase(empty_blocks_, &block);
    count_use(block, size);
    if (!range_priorities_.empty()) update_priority(block);
    return ranges_.carve(bins_of(block), free_range, size, alignment);
}

uint32_t Heaps::take_free(const Fit& fit) {
    const Pool* pool = pools_[fit.pool_key].get();
    if (pool == nullptr) return kNone;
    const uint32_t found = ranges_.find(pool->bins, fit.size, fit.alignment);
    return found == kNone ? kNone : take_at(found, fit.size, fit.alignment);
}

uint32_t Heaps::give_back(uint32_t range) noexcept {
    Block& block = block_of(range);
    count_use(block, 0 - ranges_[range].size);
    if (!range_priorities_.empty()) forget_priority(block, range);
    block.idle_since = frame_;
    if (block.used == 0) empty_blocks_.push_back(&block);
    return ranges_.release(bins_of(block), range);
}

Pool& Heaps::pool_for(const Fit& fit, PoolClass pool_class) {
    Owned<Pool>& pool = pools_[fit.pool_key];
    if (!pool) {
        reserve_more(pool_list_);
        pool = make_owned<Pool>(memory_, memory_);
        pool->key = fit.pool_key;
        pool->type = fit.type;
        pool->pool_class = pool_class;
        pool_list_.push_back(pool.get());
    }
    return *pool;
}

uint64_t Heaps::block_size_for(const Pool& pool, const Fit& fit, const Request& request,
                               uint64_t room) const {
    room = minus(room, request.spared);
    const uint64_t stride = align_up(fit.size, fit.alignment);
    const bool is_video = (topology_.video_types >> fit.type & 1) != 0;
    const Heap& heap = heaps_[topology_.heap_of_type[fit.type]];
    const uint64_t budget = std::min(heap.budget(), is_video ? video_limit_ : UINT64_MAX);

    // Doubling reaches a useful size soon; growing by a quarter after that wastes little. No block
    // takes so much of the budget that giving it back would upset everything.
    uint64_t size = std::max(std::min(pool.capacity, kDoublingEnds), pool.capacity / 4);
    size = std::max({size, kFirstBlock, std::min(4 * stride, 2 * kDoublingEnds)});
    const uint64_t share = pool.pool_class == PoolClass::movable ? 4 : 16;
    size = std::min({size, kLargestUsualBlock, budget / share});
    // Memory goes back in whole blocks, so those that fill the last of a budget are small ones.
    size = std::min(size, std::max(room / 4, kDoublingEnds));
    // Past the driver's estimate, a block only has to save on the number of allocations.
    if (heap.committed + std::max(size, fit.size) > heap.estimate && limits_ == Limits::hard) {
        size = std::clamp(minus(heap.committed, heap.estimate) / 4, kFirstBlock, kDoublingEnds);
    }
    // A scrap of budget left over could only become a block too small to use.
    if (pool.pool_class == PoolClass::movable && size + size / 2 > room) size = room;
    size = std::min(size, room);
    // Resources come in runs of one size, which should fill the block exactly.
    if (size != room) size = size / stride * stride;

    // Near a limit that only the driver knows, slack here could keep the rest of the call out.
    const bool is_near_limit = set_aside_ != 0 || heap.learnt != UINT64_MAX;
    if (request.is_tight || (request.spared != 0 && is_near_limit)) size = 0;
    size = std::max(size, align_up(request.company, topology_.block_unit));
    size = std::min({size, room, kMaxSharedBlock, topology_.max_buffer_size});
    return std::max(size & ~(topology_.block_unit - 1), align_up(fit.size, topology_.block_unit));
}

Block* Heaps::add_block(Pool& pool, Block shape, const AllocationExtras& extras) {
    ranges_.reserve();
    reserve_more(pool.blocks);
    reserve_more(blocks_);
    unused_ids_.reserve(blocks_.capacity());
    empty_blocks_.reserve(blocks_.capacity());
    Owned<Block> owned = make_owned<Block>(memory_, shape);
    Block& block = *owned;
    block.pool = &pool;
    block.type = pool.type;
    block.is_video = !block.is_imported && (topology_.video_types >> pool.type & 1) != 0;
    block.priority = extras.priority;
    const Allocated allocated = device_.allocate(block, extras);
    unmappable_types_ &= ~(1U << block.type);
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
    if (block.is_open()) pool.capacity += block.size;
    if (!block.is_imported) {
        Heap& heap = heap_of(block.type);
        heap.committed += block.size;
        ++heap.block_count;
        block.is_past_estimate = heap.committed > heap.estimate;
    }
    if (block.is_video) video_committed_ += block.size;
    tell_of(block, VIDMM_EVENT_BLOCK_ALLOCATED);
    return &block;
}

uint32_t Heaps::take_new(const Fit& fit, const Request& request) {
    Block shape;
    shape.is_dedicated = wants_own_block(request);
    const uint64_t least =
        shape.is_dedicated ? request.needs.size : align_up(fit.size, topology_.block_unit);
    const uint64_t heap_size = topology_.heap_size[topology_.heap_of_type[fit.type]];
    if (least > std::min(topology_.max_block_size, heap_size) || has_all_allocations() ||
        (unmappable_types_ >> fit.type & 1) != 0 || usable_room(fit, request, least) < least) {
        return kNone;
    }
    // The driver rounds the usage of each new block, which must not upset a call's plan halfway.
    if (!request.is_urgent || !std::exchange(has_planned_, true)) read_reports();
    const uint64_t available = std::min(usable_room(fit, request, least), heap_size);
    if (available < least) return kNone;

    Pool& pool = pool_for(fit, request.pool_class);
    AllocationExtras extras = request.extras;
    if (!shape.is_dedicated) extras = {.priority = pool.priority()};
    shape.size = shape.is_dedicated ? least : block_size_for(pool, fit, request, available);
    Block* block = add_block(pool, shape, extras);
    if (block == nullptr && shape.size > least) {
        shape.size = least;
        block = add_block(pool, shape, extras);
    }
    const bool failed_to_map = (unmappable_types_ >> fit.type & 1) != 0;
    if (block == nullptr) {
        Heap& heap = heap_of(fit.type);
        if (is_video_heap(topology_.heap_of_type[fit.type]) && !failed_to_map) {
            heap.learnt = heap.committed + least - 1;
        }
        return kNone;
    }
    const uint64_t size = shape.is_dedicated ? least : fit.size;
    count_use(*block, size);
    return ranges_.carve(bins_of(*block), block->first_range, size, 1);
}

uint32_t Heaps::take_imported(uint32_t type, const Request& request) {
    Block shape;
    shape.size = request.needs.size;
    shape.is_dedicated = shape.is_imported = true;
    Pool& pool = pool_for(fit(request.needs, PoolClass::pinned, 0, type), PoolClass::pinned);
    Block* block = add_block(pool, shape, request.extras);
    return block == nullptr ? kNone : take_at(block->first_range, shape.size, 1);
}

void Heaps::free_block(Block& block) noexcept {
    ranges_.remove_block(bins_of(block), block.first_range);
    if (block.is_open()) block.pool->capacity -= block.size;
    if (block.drain != Drain::none) --draining_count_;
    if (!block.is_imported) {
        Heap& heap = heap_of(block.type);
        heap.committed -= block.size;
        --heap.block_count;
    }
    if (block.is_video) video_committed_ -= block.size;
    std::erase(block.pool->blocks, &block);
    tell_of(block, VIDMM_EVENT_BLOCK_FREED);
    device_.free(block);
    if (block.on_release != nullptr) block.on_release(block.release_user, block.release_data);
    unused_ids_.push_back(block.id);
    blocks_[block.id].reset();
}

void Heaps::make_spanning_buffer(Block& block) {
    if (block.buffer == 0) device_.make_spanning_buffer(block);
}

void Heaps::update_priority(Block& block) noexcept {
    if (block.is_dedicated) return;
    int highest = VIDMM_PRIORITY_MINIMUM;
    uint64_t counted = 0;
    for (int priority = VIDMM_PRIORITY_MINIMUM; priority <= VIDMM_PRIORITY_MAXIMUM; ++priority) {
        const uint64_t bytes = block.reprioritised[priority_rank(priority)];
        if (bytes != 0) highest = priority;
        counted += bytes;
    }
    if (counted == 0 || counted < block.used) highest = std::max(highest, block.pool->priority());
    if (std::exchange(block.priority, highest) != highest) device_.set_priority(block, highest);
}

void Heaps::forget_priority(Block& block, uint32_t range) noexcept {
    if (const auto own = range_priorities_.extract(range)) {
        block.reprioritised[priority_rank(own.mapped())] -= ranges_[range].size;
    }
    update_priority(block);
}

void Heaps::set_priority(uint32_t range, int priority) {
    if (!topology_.can_change_priorities) return;
    Block& block = block_of(range);
    if (block.is_dedicated) return device_.set_priority(block, priority);
    if (block.pool->pool_class != PoolClass::pinned) return;
    const auto [own, is_new] = range_priorities_.try_emplace(range, priority);
    const uint64_t bytes = ranges_[range].size;
    if (!is_new) block.reprioritised[priority_rank(std::exchange(own->second, priority))] -= bytes;
    block.reprioritised[priority_rank(priority)] += bytes;
    update_priority(block);
}

void Heaps::set_drain(Block& block, Drain drain) noexcept {
    FreeBins* old_bins = bins_of(block);
    if (block.drain != Drain::none) --draining_count_;
    if (drain != Drain::none) ++draining_count_;
    if (block.drain != drain) block.drain_since = frame_;
    block.drain = drain;
    block.drain_limits = limits_;
    FreeBins* new_bins = bins_of(block);
    if (old_bins == new_bins) return;

    block.pool->capacity += block.is_open() ? block.size : 0 - block.size;
    block.pool->used += block.is_open() ? block.used : 0 - block.used;
    for (uint32_t index = block.first_range; index != kNone; index = ranges_[index].after) {
        if (!ranges_[index].is_free()) continue;
        ranges_.unbin(old_bins, index);
        ranges_.bin(new_bins, index);
    }
}

bool Heaps::worth_keeping(const Block& block) const {
    if (!block.is_open() || frame_ - block.idle_since >= kSpareFrames) return false;
    if (relief(shortfall(), block) != 0) return false;
    // Renaming and staging come in bursts, and fresh memory is slow to touch.
    if (block.pool->pool_class == PoolClass::transient) return true;
    if (block.size > kLargestSpareBlock) return false;
    const auto last = std::find_if(empty_blocks_.rbegin(), empty_blocks_.rend(),
                                   [&](const Block* other) { return other->pool == block.pool; });
    return *last == &block;
}

void Heaps::tidy(bool all) noexcept {
    for (size_t i = 0; i < empty_blocks_.size();) {
        Block& block = *empty_blocks_[i];
        if (!timelines_.passed(block.hazard) || (!all && worth_keeping(block))) {
            ++i;
            continue;
        }
        empty_blocks_.erase(empty_blocks_.begin() + static_cast<ptrdiff_t>(i));
        free_block(block);
    }
}

void Heaps::next_frame() noexcept {
    ++frame_;
    tidy();
    follow_lasting_rises();
}

}  // namespace vidmm::core
