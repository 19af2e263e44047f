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
    const uint64_t size = live_size(allocation);
    Blocks::add_live(*allocation.block, was_live ? 0 - size : size);
}

Allocations::Allocations(HostMemory* memory, AllocationsParts parts)
    : AllocationsParts(parts), table_(memory), keys_(memory) {
    for (auto& timeline : buckets_) timeline.fill(kNone);
    recently_retiring_.fill(kNone);
}

Allocations::~Allocations() {
    for (uint32_t index = 0; index < size(); ++index) destroy_objects(table_[index]);
}

void Allocations::count_bytes(const Allocation& allocation, bool adds) noexcept {
    if (allocation.purpose_ == Purpose::resource) return;
    bytes_[static_cast<size_t>(allocation.purpose_)] +=
        adds ? bytes(allocation) : 0 - bytes(allocation);
}

void Allocations::fail_as_full() {
    fail(VIDMM_ERROR_TOO_MANY, "there are %u resources, counting storage that has yet to retire",
         VIDMM_MAX_RESOURCES);
}

Allocation& Allocations::take_record(uint32_t range) {
    try {
        Allocation* allocation = table_.take();
        if (allocation == nullptr) fail_as_full();
        return *allocation;
    } catch (...) {
        blocks_.release(range);
        throw;
    }
}

HeldAllocation Allocations::reserve(uint32_t range, Purpose purpose, uint64_t bytes) {
    Range& own = blocks_.range(range);
    Block& block = blocks_.block_of(range);
    Allocation& allocation = take_record(range);
    transition(allocation, Event::reserve);
    own.set_allocation(allocation.index);
    if (own.size > block.pool->largest_range && !block.is_exclusive)
        block.pool->largest_range = own.size;
    allocation.block = &block;
    allocation.offset = own.offset;
    allocation.range = range;
    allocation.last_use = block.hazard;
    allocation.first_frame = static_cast<uint16_t>(timelines_.frame());
    allocation.has_contents = allocation.is_swapped_out = allocation.may_become_spare = false;
    allocation.purpose_ = purpose;
    allocation.holders_ = 1;
    allocation.shared_size_ = block.is_exclusive ? 0 : static_cast<uint32_t>(own.size);
    own.padding = static_cast<uint32_t>(std::min<uint64_t>(minus(own.size, bytes), UINT32_MAX));
    count_bytes(allocation, true);
    return {&allocation, {this}};
}

void Allocations::retain(Allocation& allocation) noexcept {
    if (!allocation.is_attached()) transition(allocation, Event::attach);
    ++allocation.holders_;
}

void Allocations::release(Allocation& allocation) noexcept {
    VIDMM_ASSERT(allocation.holders_ > allocation.pins_);
    if (--allocation.holders_ != 0) return;
    if (allocation.state_ == State::reserved) return cancel(allocation);
    transition(allocation, Event::detach);
    if (allocation.open_batches_ == 0) retire(allocation);
}

void Allocations::cancel(Allocation& allocation) noexcept {
    free(allocation, Event::cancel);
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

void Allocations::toggle_must_stay(Allocation& allocation) noexcept {
    allocation.must_stay_ = !allocation.must_stay_;
    VIDMM_ASSERT(allocation.state_ == State::live);
    Block& block = *allocation.block;
    const uint64_t size = allocation.range_size();
    blocks_.update(block, [&] { block.staying += allocation.must_stay_ ? size : 0 - size; });
}

void Allocations::set_purpose(Allocation& allocation, Purpose purpose) noexcept {
    count_bytes(allocation, false);
    allocation.purpose_ = purpose;
    count_bytes(allocation, true);
}

void Allocations::add_open_batches(Allocation& allocation, uint64_t batches) noexcept {
    if (batches == 0) return;
    VIDMM_ASSERT(allocation.is_attached());
    if (allocation.open_batches_ == 0) {
        allocation.batch_list_ =
            static_cast<uint32_t>(std::countr_zero(batches)) % VIDMM_MAX_OPEN_BATCHES;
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
        for (uint32_t index = std::exchange(list.allocations, {}).first; index != kNone;) {
            Allocation& allocation = table_[std::exchange(index, table_[index].next)];
            if (submission != nullptr && has_bit(allocation.open_batches_, batch))
                timelines_.extend(allocation.last_use, *submission);
            allocation.open_batches_ &= ~(uint64_t{1} << batch);
            if (allocation.open_batches_ != 0) {
                list.allocations.push_back(table_, allocation.index);
            } else if (allocation.state_ == State::orphaned) {
                retire(allocation);
            }
        }
        if (list.allocations.empty()) filled_batch_lists_ &= ~(uint64_t{1} << which);
    });
}

void Allocations::retire(Allocation& allocation) noexcept {
    transition(allocation, Event::batches_ended);
    allocation.block->has_been_used = true;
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
    count_bytes(allocation, false);
    Block& block = *std::exchange(allocation.block, nullptr);
    block.hazard = timelines_.join(block.hazard, allocation.last_use);
    blocks_.range(allocation.range).set_allocation(kNone);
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
    free_all_retired();
    blocks_.free_empty();
}

VIDMM_FLATTEN void Allocations::free_all_retired() noexcept {
    while (retired_ != kNone) {
        Allocation& allocation = table_[retired_];
        retired_ = allocation.next;
        if (retired_ != kNone) {
            prefetch_all(&table_[retired_]);
            // Most drivers' handles are pointers.
            prefetch(std::bit_cast<void*>(static_cast<uintptr_t>(table_[retired_].object)));
        }
        if (!keep(allocation)) free(allocation, Event::collect);
    }
}

// The rename limit bounds the spare versions. Of a buffer only the range is kept, since sizes
// seldom repeat.
bool Allocations::keep(Allocation& allocation) noexcept {
    if (!allocation.may_become_spare || allocation.range == kNone ||
        allocation.block->evacuation != Evacuation::none)
        return false;
    const uint64_t size = allocation.range_size();
    if (allocation.purpose_ == Purpose::resource) {
        if (allocation.block->is_exclusive) return false;
        destroyed_bytes_ += size;
        if (spare_bytes_ + size > spare_limit_ || blocks_.has_own_priority(allocation.range))
            return false;
        spare_bytes_ += size;
        if (const CreationInfo* info = allocation.info;
            info != nullptr && info->is_reusable && info->spare_requirements.size != 0) {
            info->spare_count.store(info->spare_count + 1, std::memory_order_release);
        } else {
            destroy_objects(allocation);
        }
    }
    // A key is never reused. Views may refer to objects of the caller's, so only a version keeps
    // them.
    if (allocation.has_dependents && allocation.purpose_ == Purpose::resource)
        end_dependents(allocation);
    if (allocation.has_dependents) keys_.end(allocation.index);
    transition(allocation, Event::keep);
    allocation.first_frame = static_cast<uint16_t>(timelines_.frame());
    spares_.add(table_, spare_key(allocation.info, *allocation.block->pool, size),
                allocation.index);
    return true;
}

Allocation& Allocations::remove_spare(uint32_t& link) noexcept {
    Allocation& spare = spares_.remove(table_, link);
    if (spare.purpose_ != Purpose::resource) return spare;
    spare_bytes_ -= spare.range_size();
    if (const CreationInfo* info = spare.info)
        info->spare_count.store(info->spare_count - 1, std::memory_order_release);
    return spare;
}

HeldAllocation Allocations::revive(uint32_t& link) noexcept {
    Allocation& spare = remove_spare(link);
    if (link != kNone) prefetch_all(&table_[link]);
    transition(spare, Event::revive);
    // An image's old layout and owner do not matter to a first transition.
    spare.has_contents = spare.may_become_spare = false;
    spare.last_use = {};
    spare.first_frame = static_cast<uint16_t>(timelines_.frame());
    spare.holders_ = 1;
    ++spare.serial_;
    return {&spare, {this}};
}

HeldAllocation Allocations::take_spare(const RangeRequest& request,
                                       const CreationInfo* image) noexcept {
    const Pool* pool = blocks_.pool(request.pool_key);
    if (request.is_exclusive || pool == nullptr) return {};
    created_bytes_ += request.size;
    uint32_t* link =
        spares_.find(table_, spare_key(image, *pool, request.size), [&](const Allocation& spare) {
            return spare.info == image && spare.purpose_ == Purpose::resource &&
                   spare.block->pool == pool && spare.block->takes_ranges() &&
                   spare.shared_size_ == request.size &&
                   (spare.offset & (request.alignment - 1)) == 0;
        });
    return link != nullptr ? revive(*link) : nullptr;
}

void Allocations::free_all_spares() noexcept {
    spares_.for_each(table_, [this](uint32_t& link) {
        free(remove_spare(link), Event::collect);
        return true;
    });
}

void Allocations::age_spares(uint64_t most_bytes) noexcept {
    // Only a program that keeps making and destroying resources gains from spares.
    const uint64_t churn =
        std::min(std::exchange(created_bytes_, 0), std::exchange(destroyed_bytes_, 0));
    spare_limit_ = std::min(4 * churn, most_bytes);
    // Each frame sweeps a part, so a spare lasts for one to two rounds.
    const auto free_if_old = [this](uint32_t& link) {
        const bool is_old = age(table_[link]) >= SpareTable::kParts;
        if (is_old) free(remove_spare(link), Event::collect);
        return is_old;
    };
    spares_.for_each_in_part(table_, timelines_.frame() % SpareTable::kParts, free_if_old);
}

void Allocations::end_dependents(Allocation& allocation) noexcept {
    device_.destroy_views(allocation.index);
    keys_.end(allocation.index);
    allocation.has_dependents = false;
}

void Allocations::destroy_objects(Allocation& allocation) noexcept {
    if (allocation.has_dependents) end_dependents(allocation);
    if (allocation.info == nullptr) return;
    if (allocation.info->is_image && allocation.view != 0) device_.destroy_view(allocation.view);
    if (allocation.object != 0) device_.destroy_object(*allocation.info, allocation.object);
    std::exchange(allocation.info, nullptr)->let_go();
    allocation.object = allocation.address = 0;
}

void Allocations::free(Allocation& allocation, Event event) noexcept {
    transition(allocation, event);
    destroy_objects(allocation);
    if (allocation.range != kNone) {
        count_bytes(allocation, false);
        blocks_.release(std::exchange(allocation.range, kNone));
    }
    ++allocation.serial_;
    table_.put_back(allocation);
}

void Allocations::validate() const {
    // How many allocations each kind of list should have, less those found in it.
    int64_t with_batches = 0;
    int64_t retiring = 0;
    int64_t spare = 0;
    std::array<uint64_t, 4> sums{};
    for (uint32_t index = 0; index < size(); ++index) {
        const Allocation& one = table_[index];
        const bool has_holders = one.is_attached() || one.state_ == State::reserved;
        VIDMM_CHECK(has_holders == (one.holders_ != 0) && one.pins_ <= one.holders_);
        VIDMM_CHECK(one.is_attached() || (one.users.empty() && !one.must_stay_));
        VIDMM_CHECK(one.is_attached() ||
                    (one.state_ == State::orphaned) == (one.open_batches_ != 0));
        VIDMM_CHECK(one.range != kNone || one.state_ == State::free ||
                    one.state_ == State::retiring);
        VIDMM_CHECK(one.range == kNone || blocks_.range(one.range).allocation() == index);
        with_batches += one.open_batches_ != 0;
        retiring += one.state_ == State::retiring;
        spare += one.state_ == State::spare;
        if (one.range != kNone && one.purpose_ != Purpose::resource)
            sums[static_cast<size_t>(one.purpose_)] += bytes(one);
    }
    for_each_bit(filled_batch_lists_, [&](uint32_t which) {
        const BatchList& list = batch_lists_[which];
        for (uint32_t at = list.allocations.first; at != kNone;
             at = table_[at].next, --with_batches)
            VIDMM_CHECK((table_[at].open_batches_ & ~list.batches) == 0);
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
    uint64_t spare_bytes = 0;
    spares_.for_each(table_, [&](uint32_t index) {
        --spare;
        spare_bytes += table_[index].purpose_ == Purpose::resource ? table_[index].range_size() : 0;
        return false;
    });
    VIDMM_CHECK(spare_bytes == spare_bytes_);
    VIDMM_CHECK(with_batches == 0 && retiring == 0 && spare == 0 && sums == bytes_);

    blocks_.for_each([&](const Block& block) {
        uint64_t live = 0;
        uint64_t staying = 0;
        uint32_t pins = 0;
        for_each_in(block, [&](const Allocation& one) {
            const Range& range = blocks_.range(one.range);
            VIDMM_CHECK(one.block == &block && one.offset == range.offset &&
                        one.range_size() == range.size);
            live += one.state_ == State::live ? live_size(one) : 0;
            staying += one.must_stay_ ? one.range_size() : 0;
            pins += one.pins_;
        });
        VIDMM_CHECK(live == block.live && staying == block.staying && pins == block.pins);
    });
}

}  // namespace vidmm::core
