#include "core/manager.hpp"

namespace vidmm::core {

static_assert(ThreadCaches::size_of(ThreadCaches::class_of(ThreadCaches::kLargestSize)) ==
              ThreadCaches::kLargestSize);
static_assert(ThreadCaches::size_of(ThreadCaches::class_of(272)) == 288);

ThreadCaches::ThreadCaches(Manager& mm)
    : mm_(mm),
      largest_size_(mm.events.wants(VIDMM_EVENT_CREATED) || mm.events.wants(VIDMM_EVENT_DESTROYED)
                        ? 0
                        : kLargestSize),
      shards_(mm.memory) {
    for (uint32_t intent = 0; intent < usual_fits_.size(); ++intent) {
        for (const bool is_optimal : {false, true}) {
            for (int priority = VIDMM_PRIORITY_MINIMUM; priority <= VIDMM_PRIORITY_MAXIMUM;
                 ++priority) {
                usual_fits_[intent][is_optimal][priority_rank(priority)] =
                    smallest_fit(intent, priority, is_optimal, UINT32_MAX);
            }
        }
    }
}

Fit ThreadCaches::smallest_fit(uint32_t intent, int priority, bool is_optimal,
                               uint32_t accepted_types) const noexcept {
    const Topology& topology = mm_.heaps.topology();
    const uint32_t type = topology.best_type(intent, topology.types_for(intent, accepted_types));
    if (type == kNone) return {.type = kMaxTypes};
    return mm_.heaps.fit({.size = 1, .is_optimal = is_optimal}, PoolClass::pinned, priority, type);
}

StockOrder ThreadCaches::order_for(const Needs& needs, uint32_t intent, int priority,
                                   bool is_slice) const noexcept {
    const Fit smallest = smallest_fit(intent, priority, needs.is_optimal, needs.accepted_types);
    return smallest.type != kMaxTypes ? order_from(smallest, needs, is_slice) : StockOrder{};
}

Slot* ThreadCaches::take(StockOrder order) noexcept {
    if (Shard* own = own_shard()) return own->take(order);
    Shard* shard = shared_.load(std::memory_order_acquire);
    if (shard == nullptr) return nullptr;
    const std::lock_guard lock(shared_lock_);
    return shard->take(order);
}

bool ThreadCaches::put(Slot& slot) noexcept {
    if (Shard* own = own_shard()) return own->put(slot);
    Shard* shard = shared_.load(std::memory_order_acquire);
    if (shard == nullptr) return false;
    const std::lock_guard lock(shared_lock_);
    return shard->put(slot);
}

ThreadCaches::Shard& ThreadCaches::claim_shard() {
    if (Shard* own = own_shard()) return *own;
    if (Shard* shared = shared_.load(std::memory_order_relaxed)) return *shared;
    reserve_more(shards_);
    Shard& shard = *shards_.emplace_back(make_owned<Shard>(mm_.memory, mm_.memory));
    if (shards_.size() > kMostOwners) {
        shared_.store(&shard, std::memory_order_release);
    } else {
        size_t place = home_of(thread_number());
        while (owners_[place].shard != nullptr) place = (place + 1) % owners_.size();
        Owner& owner = owners_[place];
        owner.shard = &shard;
        owner.thread.store(thread_number(), std::memory_order_release);
    }
    return shard;
}

void ThreadCaches::prepare(StockOrder order) {
    Shard& shard = claim_shard();
    if (shard.shelves[order.shelf].load(std::memory_order_relaxed) != nullptr) return;
    reserve_more(shard.owned);
    shard.owned.push_back(make_owned<Shelf>(mm_.memory));
    shard.shelves[order.shelf].store(shard.owned.back().get(), std::memory_order_release);
}

void ThreadCaches::drain_shelf(Shard& shard, Shelf& shelf) noexcept {
    for (uint32_t size_class = 0; size_class < kClasses; ++size_class) {
        for (std::atomic<Entry>& entry :
             std::span(shelf.stacks[size_class]).first(shelf.lengths[size_class].get())) {
            if (entry.load(std::memory_order_relaxed).empty()) continue;
            Slot* slot = entry.exchange({}, std::memory_order_acquire).slot();
            if (slot == nullptr) continue;
            shard.drained_bytes.set(shard.drained_bytes.get() + kSizes[size_class]);
            mm_.lifetime.release(*slot);
        }
    }
}

void ThreadCaches::drain(bool idle_only) noexcept {
    for (const Owned<Shard>& shard : shards_) {
        if (shard->bytes() == 0) continue;
        const bool was_used = shard->was_used.get();
        shard->was_used.set(false);
        if (was_used && idle_only) continue;
        for (const Owned<Shelf>& shelf : shard->owned) drain_shelf(*shard, *shelf);
    }
}

}  // namespace vidmm::core
