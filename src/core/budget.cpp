// The part of Heaps that keeps the accounts.
#include "core/heaps.hpp"

namespace vidmm::core {

void Heaps::read_reports() {
    std::array<HeapReport, kMaxHeaps> reports{};
    device_.read_budget(reports);
    for (uint32_t index = 0; index < topology_.heap_count; ++index) {
        // Drivers report budgets above the heap, or none, and usage below what we alone hold.
        const uint64_t size = topology_.heap_size[index];
        const uint64_t budget = reports[index].budget == 0 ? size : reports[index].budget;
        const uint64_t others = minus(reports[index].usage, heaps_[index].committed);
        heaps_[index].reported = minus(std::min(budget, size), others);
    }
}

void Heaps::reread_budget() {
    read_reports();
    for (Heap& heap : heaps_) heap.learnt = UINT64_MAX;
}

uint64_t Heaps::video_budget() const {
    uint64_t total = 0;
    for (uint32_t index = 0; index < topology_.heap_count; ++index) {
        if (is_video_heap(index)) total += heaps_[index].limit();
    }
    return std::min(total, video_limit_);
}

uint64_t Heaps::video_used() const {
    uint64_t total = 0;
    for (uint32_t index = 0; index < topology_.heap_count; ++index) {
        if (is_video_heap(index)) total += heaps_[index].used;
    }
    return total;
}

uint64_t Heaps::room(uint32_t type) const {
    const uint32_t index = topology_.heap_of_type[type];
    const uint64_t in_heap = minus(heaps_[index].limit(), heaps_[index].committed);
    return is_video_heap(index) ? std::min(in_heap, minus(video_limit_, video_committed_))
                                : in_heap;
}

Shortfall Heaps::shortfall(uint32_t type, uint64_t bytes) const {
    Shortfall result;
    result.in_video = minus(video_committed_ + bytes, video_limit_);
    for (uint32_t index = 0; index < topology_.heap_count; ++index) {
        const bool is_asked = index == topology_.heap_of_type[type];
        if (!is_video_heap(index) || (bytes != 0 && !is_asked)) continue;
        result.in_heap[index] = minus(heaps_[index].committed + bytes, heaps_[index].limit());
    }
    return result;
}

uint64_t Heaps::relief(const Shortfall& shortfall, const Block& block) const {
    if (!block.is_video) return 0;
    const uint64_t in_heap = shortfall.in_heap[topology_.heap_of_type[block.type]];
    return std::min(block.size, std::max(in_heap, shortfall.in_video));
}

void Heaps::deduct(Shortfall& shortfall, const Block& block) const {
    if (!block.is_video) return;
    uint64_t& in_heap = shortfall.in_heap[topology_.heap_of_type[block.type]];
    in_heap = minus(in_heap, block.size);
    shortfall.in_video = minus(shortfall.in_video, block.size);
}

void Heaps::fill_stats(vidmm_stats& stats) const {
    stats.heap_count = topology_.heap_count;
    for (uint32_t index = 0; index < topology_.heap_count; ++index) {
        const Heap& heap = heaps_[index];
        const bool is_video = is_video_heap(index);
        stats.heaps[index] = {
            .size = topology_.heap_size[index],
            .budget = std::min(heap.limit(), is_video ? video_limit_ : UINT64_MAX),
            .committed = heap.committed,
            .used = heap.used,
            .block_count = heap.block_count,
            .is_video = is_video};
        if (!is_video) stats.system_committed += heap.committed;
    }
    stats.video_budget = video_budget();
    stats.video_committed = video_committed_;
    stats.video_available = minus(stats.video_budget, video_committed_);
}

}  // namespace vidmm::core
