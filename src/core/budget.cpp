// The part of Heaps that keeps the accounts.
#include "core/heaps.hpp"

namespace vidmm::core {
namespace {

// Drivers round the usage that they report, and other processes move the budget by a few MiB from
// one frame to the next. Following that would move a whole block each time.
constexpr uint64_t kReportNoise = 16 * kMiB;
// Larger than any heap, and small enough to add up.
constexpr uint64_t kUnlimited = UINT64_MAX / 2 / kMaxHeaps;

constexpr bool has_heap(uint32_t heaps, uint32_t heap) {
    return (heaps >> heap & 1) != 0;
}

}  // namespace

void Heaps::Heap::follow(uint64_t reported) {
    least_reported = std::min(least_reported, reported);
    if (reported < estimate) {
        // Nothing grows past a lower budget, but what is there may stay if it nearly fits.
        const bool nearly_fits = committed <= reported + std::min(kReportNoise, reported / 16);
        estimate = std::clamp(nearly_fits ? committed : 0, reported, estimate);
        return;
    }
    const bool has_room = committed == 0 || committed + 4 * kReportNoise < estimate;
    if (has_room || reported - estimate > kReportNoise || reported / 2 >= estimate)
        estimate = reported;
}

// A small rise is no noise if it lasts, and is more than the rounding of a block or two.
void Heaps::follow_lasting_rises() noexcept {
    constexpr uint64_t kLastingFrames = 64;
    if (frame_ % kLastingFrames != 0) return;
    for (Heap& heap : heaps_) {
        const uint64_t least = std::exchange(heap.least_reported, kUnlimited);
        if (least != kUnlimited && least > heap.estimate + kReportNoise / 4) heap.estimate = least;
    }
}

void Heaps::read_reports() {
    std::array<HeapReport, kMaxHeaps> reports{};
    // A budget of 0 is a heap that others have filled, unless the driver says so of all.
    const bool is_told =
        device_.read_budget(reports) &&
        std::ranges::any_of(reports, [](HeapReport one) { return one.budget != 0; });
    for (uint32_t index = 0; index < topology_.heap_count; ++index) {
        // Drivers report budgets above the heap, and usage below what we alone hold.
        const uint64_t size = topology_.heap_size[index];
        const uint64_t others = minus(reports[index].usage, heaps_[index].committed);
        heaps_[index].follow(minus(is_told ? std::min(reports[index].budget, size) : size, others));
    }
}

void Heaps::reread_budget() {
    read_reports();
    for (Heap& heap : heaps_) heap.learnt = UINT64_MAX;
    forget_unmappable_types();
}

uint64_t Heaps::limit(uint32_t heap) const {
    return std::min(limits_ == Limits::hard ? topology_.heap_size[heap] : heaps_[heap].estimate,
                    heaps_[heap].learnt);
}

uint64_t Heaps::budget_of(uint32_t types) const {
    const uint32_t heaps = topology_.heaps_of(types);
    uint64_t total = 0;
    for (uint32_t index = 0; index < topology_.heap_count; ++index) {
        if (has_heap(heaps, index)) total += heaps_[index].budget();
    }
    return std::min(total, video_limit_);
}

uint64_t Heaps::video_capacity() const {
    const uint32_t heaps = topology_.heaps_of(usual_video_types_);
    uint64_t total = 0;
    for (uint32_t index = 0; index < topology_.heap_count; ++index) {
        if (has_heap(heaps, index)) total += topology_.heap_size[index];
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
    const uint64_t in_heap = minus(limit(index), heaps_[index].committed);
    return is_video_heap(index) ? std::min(in_heap, minus(video_limit_, video_committed_))
                                : in_heap;
}

void Heaps::note_need(uint32_t type, uint64_t bytes) noexcept {
    const Heap& heap = heap_of(type);
    was_held_back_ = was_held_back_ || heap.committed + bytes > heap.estimate;
}

// For a new block of at least `least` bytes.
uint64_t Heaps::usable_room(const Fit& fit, const Request& request, uint64_t least) {
    const Heap& heap = heap_of(fit.type);
    note_need(fit.type, least);
    const bool is_video = is_video_heap(topology_.heap_of_type[fit.type]);
    if (!is_video || request.is_urgent) return room(fit.type);
    // Only a need takes video memory past the estimate.
    return minus(std::min(room(fit.type), minus(heap.estimate, heap.committed)), set_aside_);
}

bool Heaps::could_hold(uint32_t types, uint64_t bytes) {
    const uint32_t heaps = topology_.heaps_of(types);
    for (uint32_t index = 0; index < topology_.heap_count; ++index) {
        if (!has_heap(heaps, index) || bytes > topology_.heap_size[index] ||
            (is_video_heap(index) && bytes > video_limit_)) {
            continue;
        }
        if (bytes <= limit(index)) return true;
        was_held_back_ = true;
    }
    return false;
}

uint32_t Heaps::roomiest_type(uint32_t intent, uint32_t types) const {
    const TypeRanking& ranking = topology_.by_intent[intent];
    const auto size_of = [this](uint32_t type) {
        return topology_.heap_size[topology_.heap_of_type[type]];
    };
    uint32_t best = kNone;
    for (const uint32_t type : std::span(ranking.best_first).first(ranking.count)) {
        if ((types >> type & 1) != 0 && (best == kNone || size_of(type) > size_of(best)))
            best = type;
    }
    return best;
}

uint32_t Heaps::rival_heaps(uint32_t types, uint64_t bytes) const {
    const uint32_t own = topology_.heaps_of(types);
    const bool is_at_limit =
        (own & topology_.video_heaps) != 0 && video_committed_ + bytes > video_limit_;
    return is_at_limit ? own | topology_.video_heaps : own;
}

uint32_t Heaps::overfull_heaps() const {
    if (video_used() > (topology_.is_unified ? video_budget() : video_limit_)) {
        return topology_.video_heaps;
    }
    uint32_t heaps = 0;
    for (uint32_t index = 0; index < topology_.heap_count && !topology_.is_unified; ++index) {
        if (is_video_heap(index) && heaps_[index].used > limit(index)) heaps |= 1U << index;
    }
    return heaps;
}

uint32_t Heaps::heaps_over_budget() const {
    const Shortfall excess = shortfall();
    uint32_t heaps = excess.in_video != 0 ? topology_.video_heaps : 0;
    for (uint32_t index = 0; index < topology_.heap_count; ++index) {
        if (excess.in_heap[index] != 0) heaps |= 1U << index;
    }
    return heaps;
}

Shortfall Heaps::shortfall(uint32_t type, uint64_t bytes) const {
    Shortfall result;
    result.in_video = minus(video_committed_ + bytes, video_limit_);
    // Where heaps are the same memory, one that is over its budget harms nothing by itself.
    if (topology_.is_unified && bytes == 0) {
        result.in_video = minus(video_committed_, budget_of(topology_.video_types));
        return result;
    }
    for (uint32_t index = 0; index < topology_.heap_count; ++index) {
        const bool is_asked = index == topology_.heap_of_type[type];
        if (!is_video_heap(index) || (bytes != 0 && !is_asked)) continue;
        result.in_heap[index] = minus(heaps_[index].committed + bytes, limit(index));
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
    const uint32_t usual_heaps = topology_.heaps_of(usual_video_types_);
    uint64_t committed_aside = 0;
    stats.heap_count = topology_.heap_count;
    for (uint32_t index = 0; index < topology_.heap_count; ++index) {
        const Heap& heap = heaps_[index];
        const bool is_video = is_video_heap(index);
        stats.heaps[index] = {
            .size = topology_.heap_size[index],
            .budget = std::min(limit(index), is_video ? video_limit_ : UINT64_MAX),
            .committed = heap.committed,
            .used = heap.used,
            .block_count = heap.block_count,
            .is_video = is_video};
        if (!is_video) stats.system_committed += heap.committed;
        if (is_video && !has_heap(usual_heaps, index)) committed_aside += heap.committed;
    }
    stats.video_budget = std::min(video_budget() + committed_aside, video_limit_);
    stats.video_committed = video_committed_;
    stats.video_available = minus(stats.video_budget, video_committed_);
}

}  // namespace vidmm::core
