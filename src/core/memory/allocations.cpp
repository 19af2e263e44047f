// The life of an allocation. No other file changes its state.
#include "core/memory/allocations.hpp"

namespace vidmm::core {

using State = Allocation::State;

enum class Allocations::Event : uint8_t {
    reserve,
    cancel,
    attach,
    offer,
    reclaim,
    detach,
    batches_ended,
    collect,
    keep,
    revive,
};

void Allocations::transition(Allocation& allocation, Event event) noexcept {
    struct Transition {
        State from;
        State or_from;
        State to;
    };
    static constexpr std::array<Transition, 10> kTransitions{{
        {State::free, State::free, State::reserved},          // reserve
        {State::reserved, State::reserved, State::free},      // cancel
        {State::reserved, State::reserved, State::live},      // attach
        {State::live, State::live, State::purgeable},         // offer
        {State::purgeable, State::purgeable, State::live},    // reclaim
        {State::live, State::purgeable, State::orphaned},     // detach
        {State::orphaned, State::orphaned, State::retiring},  // batches_ended
        {State::retiring, State::spare, State::free},         // collect
        {State::retiring, State::retiring, State::spare},     // keep
        {State::spare, State::spare, State::reserved},        // revive
    }};
    const Transition& rule = kTransitions[static_cast<size_t>(event)];
    VIDMM_ASSERT(allocation.state_ == rule.from || allocation.state_ == rule.or_from);
    const bool was_live = std::exchange(allocation.state_, rule.to) == State::live;
    if (was_live == (rule.to == State::live)) return;
    VIDMM_ASSERT(!allocation.must_stay_);
    Block& block = *allocation.block;
    const uint64_t size = live_size(allocation);
    blocks_.update(block, [&] { block.live += was_live ? 0 - size : size; });
}

Allocations::Allocations(HostMemory* memory, AllocationsParts parts)
    : AllocationsParts(parts), table_(memory) {
    for (auto& timeline : buckets_) timeline.fill(kNone);
    recently_retiring_.fill(kNone);
}

Allocations::~Allocations() {
    for (uint32_t index = 0; index < size(); ++index) destroy_objects(table_[index]);
}

HeldAllocation Allocations::reserve(uint32_t range, Purpose purpose, uint64_t bytes) {
    Allocation* allocation = nullptr;
    try {
        allocation = table_.take();
        if (allocation == nullptr) {
            fail(VIDMM_ERROR_TOO_MANY,
                 "there are %u resources, counting storage that has yet to retire",
                 VIDMM_MAX_RESOURCES);
        }
    } catch (...) {
        blocks_.release(range);
        throw;
    }
    transition(*allocation, Event::reserve);
    Block& block = blocks_.block_of(range);
    blocks_.range(range).allocation = allocation->index;
    if (!block.is_exclusive) {
        block.pool->largest_range = std::max(block.pool->largest_range, blocks_.range(range).size);
    }
    allocation->range = range;
    allocation->block = &block;
    allocation->offset = blocks_.range(range).offset;
    allocation->last_use = block.hazard;
    allocation->first_frame = timelines_.frame();
    allocation->holders_ = 1;
    allocation->purpose_ = purpose;
    allocation->bytes = bytes;
    bytes_[static_cast<size_t>(purpose)] += bytes;
    return {allocation, {this}};
}

void Allocations::retain(Allocation& allocation) noexcept {
    if (!allocation.is_attached()) transition(allocation, Event::attach);
    ++allocation.holders_;
}

void Allocations::release(Allocation& allocation) noexcept {
    VIDMM_ASSERT(allocation.holders_ > allocation.pins_);
    if (--allocation.holders_ != 0) return;
    if (allocation.state_ == State::reserved) return free(allocation, Event::cancel);
    transition(allocation, Event::detach);
    if (allocation.open_batches_ == 0) retire(allocation);
}

void Allocations::pin(Allocation& allocation) noexcept {
    retain(allocation);
    ++allocation.pins_;
    blocks_.update(*allocation.block, [&] { ++allocation.block->pins; });
}

void Allocations::unpin(Allocation& allocation) noexcept {
    VIDMM_ASSERT(allocation.pins_ != 0);
    --allocation.pins_;
    blocks_.update(*allocation.block, [&] { --allocation.block->pins; });
    release(allocation);
}

void Allocations::set_purgeable(Allocation& allocation, bool is_purgeable) noexcept {
    if (is_purgeable == (allocation.state_ == State::purgeable)) return;
    transition(allocation, is_purgeable ? Event::offer : Event::reclaim);
}

void Allocations::set_must_stay(Allocation& allocation, bool must_stay) noexcept {
    if (std::exchange(allocation.must_stay_, must_stay) == must_stay) return;
    VIDMM_ASSERT(allocation.state_ == State::live);
    Block& block = *allocation.block;
    const uint64_t size = range_size(allocation);
    blocks_.update(block, [&] { block.staying += must_stay ? size : 0 - size; });
}

void Allocations::set_purpose(Allocation& allocation, Purpose purpose) noexcept {
    bytes_[static_cast<size_t>(std::exchange(allocation.purpose_, purpose))] -= allocation.bytes;
    bytes_[static_cast<size_t>(purpose)] += allocation.bytes;
}

void Allocations::add_open_batches(Allocation& allocation, uint64_t batches) noexcept {
    if (batches == 0) return;
    VIDMM_ASSERT(allocation.is_attached());
    if (allocation.open_batches_ == 0) {
        allocation.batch_list_ = static_cast<uint8_t>(std::countr_zero(batches));
        batch_lists_[allocation.batch_list_].allocations.push_back(table_, allocation.index);
        filled_batch_lists_ |= uint64_t{1} << allocation.batch_list_;
    }
    allocation.open_batches_ |= batches;
    batch_lists_[allocation.batch_list_].batches |= batches;
}

void Allocations::batch_ended(uint32_t batch, const Submission* submission) noexcept {
    for_each_bit(filled_batch_lists_, [&](uint32_t which) {
        BatchList& list = batch_lists_[which];
        if (!has_bit(list.batches, batch)) return;
        list.batches &= ~(uint64_t{1} << batch);
        list.allocations.for_each(table_, [&](uint32_t index) {
            Allocation& allocation = table_[index];
            if (!has_bit(allocation.open_batches_, batch)) return;
            if (submission != nullptr) timelines_.extend(allocation.last_use, *submission);
            allocation.open_batches_ &= ~(uint64_t{1} << batch);
            if (allocation.open_batches_ != 0) return;
            list.allocations.remove(table_, index);
            if (allocation.state_ == State::orphaned) retire(allocation);
        });
        if (list.allocations.empty()) filled_batch_lists_ &= ~(uint64_t{1} << which);
    });
}

void Allocations::retire(Allocation& allocation) noexcept {
    transition(allocation, Event::batches_ended);
    if (allocation.block->is_video && allocation.block->pool->pool_class == PoolClass::movable) {
        recently_retiring_[retiring_count_++ % recently_retiring_.size()] = allocation.index;
    }
    enqueue(allocation);
}

void Allocations::enqueue(Allocation& allocation) noexcept {
    uint32_t* list = &retired_;
    if (!timelines_.passed(allocation.last_use)) {
        const Fence point = timelines_.blocker(allocation.last_use);
        list = &buckets_[point.timeline()][point.value() % kBuckets];
    }
    allocation.next = std::exchange(*list, allocation.index);
}

uint32_t Allocations::reuse(Allocation& allocation) noexcept {
    VIDMM_ASSERT(allocation.state_ == State::retiring && allocation.range != kNone);
    Block& block = *std::exchange(allocation.block, nullptr);
    block.hazard = timelines_.join(block.hazard, allocation.last_use);
    blocks_.range(allocation.range).allocation = kNone;
    return std::exchange(allocation.range, kNone);
}

void Allocations::collect() {
    const TimelineValues before = timelines_.completed();
    if (!timelines_.poll()) return free_retired();
    for (uint32_t timeline = 0; timeline < kTimelines; ++timeline) {
        const uint64_t last = timelines_.completed()[timeline];
        for (uint64_t value = std::max(before[timeline], minus(last, kBuckets)) + 1; value <= last;
             ++value) {
            uint32_t index = std::exchange(buckets_[timeline][value % kBuckets], kNone);
            while (index != kNone) enqueue(table_[std::exchange(index, table_[index].next)]);
        }
    }
    while (retired_ != kNone) free_next_retired();
    blocks_.free_empty();
}

void Allocations::free_next_retired() noexcept {
    Allocation& allocation = table_[retired_];
    retired_ = allocation.next;
    if (!allocation.may_become_spare || allocation.range == kNone ||
        allocation.block->evacuation != Evacuation::none) {
        return free(allocation, Event::collect);
    }
    transition(allocation, Event::keep);
    allocation.first_frame = timelines_.frame();
    spares_.push_back(table_, allocation.index);
}

HeldAllocation Allocations::revive(Allocation& spare) noexcept {
    spares_.remove(table_, spare.index);
    transition(spare, Event::revive);
    spare.may_become_spare = false;
    spare.first_frame = timelines_.frame();
    spare.holders_ = 1;
    ++spare.serial_;
    return {&spare, {this}};
}

void Allocations::free_spares(uint64_t idle_frames) noexcept {
    while (!spares_.empty() &&
           timelines_.frame() - table_[spares_.first].first_frame >= idle_frames) {
        Allocation& spare = table_[spares_.first];
        spares_.remove(table_, spare.index);
        free(spare, Event::collect);
    }
}

void Allocations::destroy_objects(Allocation& allocation) noexcept {
    if (allocation.has_views) device_.destroy_views(allocation.object);
    if (allocation.object != 0) device_.destroy_object(*allocation.info, allocation.object);
    if (allocation.info != nullptr) allocation.info->release();
}

void Allocations::free(Allocation& allocation, Event event) noexcept {
    transition(allocation, event);
    destroy_objects(allocation);
    bytes_[static_cast<size_t>(allocation.purpose_)] -= allocation.bytes;
    if (allocation.range != kNone) blocks_.recycle(allocation.range);
    Allocation unused;
    unused.index = allocation.index;
    unused.serial_ = allocation.serial_ + 1;
    allocation = unused;
    table_.put_back(allocation);
}

void Allocations::validate() const {
    // How many allocations each kind of list should have, less those found in it.
    int64_t with_batches = 0;
    int64_t retiring = 0;
    int64_t spare = 0;
    std::array<uint64_t, 4> bytes{};
    for (uint32_t index = 0; index < size(); ++index) {
        const Allocation& one = table_[index];
        const bool has_holders = one.is_attached() || one.state_ == State::reserved;
        VIDMM_CHECK(has_holders == (one.holders_ != 0) && one.pins_ <= one.holders_);
        VIDMM_CHECK(one.is_attached() || (one.users.empty() && !one.must_stay_));
        VIDMM_CHECK(one.is_attached() ||
                    (one.state_ == State::orphaned) == (one.open_batches_ != 0));
        VIDMM_CHECK(one.range != kNone || one.state_ == State::free ||
                    one.state_ == State::retiring);
        VIDMM_CHECK(one.range == kNone || blocks_.range(one.range).allocation == index);
        with_batches += one.open_batches_ != 0;
        retiring += one.state_ == State::retiring;
        spare += one.state_ == State::spare;
        bytes[static_cast<size_t>(one.purpose_)] += one.bytes;
    }
    for_each_bit(filled_batch_lists_, [&](uint32_t which) {
        batch_lists_[which].allocations.for_each(table_, [&](uint32_t index) {
            VIDMM_CHECK((table_[index].open_batches_ & ~batch_lists_[which].batches) == 0);
            --with_batches;
        });
    });
    const auto check_retiring = [&](uint32_t first, bool has_passed) {
        for (uint32_t index = first; index != kNone; index = table_[index].next, --retiring) {
            VIDMM_CHECK(table_[index].state_ == State::retiring);
            VIDMM_CHECK(timelines_.passed(table_[index].last_use) == has_passed);
        }
    };
    check_retiring(retired_, true);
    for (const auto& timeline : buckets_) {
        for (const uint32_t first : timeline) check_retiring(first, false);
    }
    spares_.for_each(table_, [&](uint32_t) { --spare; });
    VIDMM_CHECK(with_batches == 0 && retiring == 0 && spare == 0 && bytes == bytes_);

    blocks_.for_each([&](const Block& block) {
        uint64_t live = 0;
        uint64_t staying = 0;
        uint32_t pins = 0;
        for_each_in(block, [&](const Allocation& one) {
            VIDMM_CHECK(one.block == &block && one.offset == blocks_.range(one.range).offset);
            live += one.state_ == State::live ? live_size(one) : 0;
            staying += one.must_stay_ ? range_size(one) : 0;
            pins += one.pins_;
        });
        VIDMM_CHECK(live == block.live && staying == block.staying && pins == block.pins);
    });
}

}  // namespace vidmm::core
