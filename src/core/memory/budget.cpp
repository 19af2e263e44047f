#include "core/memory/budget.hpp"

namespace vidmm::core {
namespace {

// Drivers round the usage that they report, and other processes move the budget by a few MiB from
// one frame to the next. Following that would move a whole block each time.
constexpr uint64_t kReportNoise = 16 * kMiB;
// Enough for the render targets of a window that grows.
constexpr uint64_t kMostLeftForOthers = 256 * kMiB;

}  // namespace

Budget::Budget(Device& device, uint64_t callers_limit)
    : device_(device),
      topology_(device.topology()),
      usual_video_heaps_(topology_.heaps_of(topology_.usual_video_types())) {
    set_callers_limit(callers_limit);
    read_reports();
}

void Budget::Heap::follow(uint64_t reported) {
    last_reported = reported;
    least_reported = std::min(least_reported, reported);
    if (reported < estimate) {
        // Nothing grows past a lower budget, but what is there may stay if it nearly fits.
        const bool nearly_fits =
            usage.committed <= reported + std::min(kReportNoise, reported / 16);
        estimate = std::clamp(nearly_fits ? usage.committed : 0, reported, estimate);
        return;
    }
    const bool has_room = usage.committed == 0 || usage.committed + 4 * kReportNoise < estimate;
    if (has_room || reported - estimate > kReportNoise || reported / 2 >= estimate) {
        estimate = reported;
    }
}

// A small rise is no noise if it lasts, and is more than the rounding of a block or two.
void Budget::next_frame(uint64_t frame) noexcept {
    constexpr uint64_t kLastingFrames = 64;
    if (frame % kLastingFrames != 0) return;
    for (Heap& heap : heaps_) {
        const uint64_t least = std::exchange(heap.least_reported, kUnlimited);
        if (least != kUnlimited && least > heap.estimate + kReportNoise / 4) heap.estimate = least;
    }
}

void Budget::read_reports() {
    std::array<HeapReport, kMaxHeaps> reports{};
    // A budget of 0 is a heap that others have filled, unless the driver says so of all.
    const bool is_told =
        device_.read_budget(reports) &&
        std::ranges::any_of(reports, [](HeapReport one) { return one.budget != 0; });
    for (uint32_t heap = 0; heap < topology_.heap_count; ++heap) {
        // Drivers report budgets above the heap, and usage below what we alone hold.
        const uint64_t size = topology_.heap_size[heap];
        uint64_t others = minus(reports[heap].usage, heaps_[heap].usage.committed);
        if (leaves_room_ && can_page(heap) && has_bit(usual_video_heaps_, heap))
            others += std::min(size / 16, kMostLeftForOthers);
        heaps_[heap].follow(minus(is_told ? std::min(reports[heap].budget, size) : size, others));
    }
}

void Budget::note_refusal(uint32_t heap, uint64_t bytes) noexcept {
    Heap& refused = heaps_[heap];
    // A driver that refuses to go past its budget will not do so by a little less either.
    const uint64_t committed = refused.usage.committed;
    refused.observed_limit =
        std::min(committed + bytes - 1, std::max({committed, refused.estimate, bytes}));
}

void Budget::refresh() {
    read_reports();
    for (Heap& heap : heaps_) heap.observed_limit = kUnlimited;
}

MemoryUsage Budget::usage(uint32_t account) const {
    if (account != kAllVideo) return heaps_[account].usage;
    MemoryUsage all;
    for_each_bit(topology_.video_heaps, [&](uint32_t heap) { all += heaps_[heap].usage; });
    return all;
}

uint64_t Budget::limit(uint32_t account, Limits limits) const {
    if (account == kAllVideo) return std::min(callers_limit_, kUnlimited);
    const Heap& heap = heaps_[account];
    return std::min(limits == Limits::hard ? topology_.heap_size[account] : heap.estimate,
                    heap.observed_limit);
}

uint64_t Budget::growth_limit(uint32_t account, Limits limits) const {
    const bool follows_reports = account != kAllVideo && limits == Limits::estimated;
    return std::min(limit(account, limits),
                    follows_reports ? heaps_[account].last_reported : kUnlimited);
}

uint64_t Budget::of_heap(uint32_t heap, Limits limits) const {
    return std::min(limit(heap, limits), is_video(heap) ? callers_limit_ : kUnlimited);
}

uint64_t Budget::room(uint32_t heap, Limits limits, const Amounts& reserved) const {
    uint64_t room = kUnlimited;
    for_each_bit(accounts_of(heap), [&](uint32_t account) {
        room = std::min(
            room, minus(limit(account, limits), usage(account).committed + reserved[account]));
    });
    return room;
}

uint64_t Budget::total_limit(uint32_t heaps, Limits limits) const {
    uint64_t total = 0;
    for_each_bit(heaps, [&](uint32_t heap) { total += limit(heap, limits); });
    return std::min(total, callers_limit_);
}

uint64_t Budget::video_budget(Limits limits) const {
    return total_limit(usual_video_heaps_, limits);
}

Amounts Budget::excess_of(uint64_t MemoryUsage::*bytes) const {
    Amounts excess{};
    // Where heaps are the same memory, one that is over its budget harms nothing by itself.
    if (topology_.is_unified) {
        excess[kAllVideo] =
            minus(usage(kAllVideo).*bytes, total_limit(topology_.video_heaps, Limits::estimated));
        return excess;
    }
    for_each_bit(topology_.video_heaps | 1U << kAllVideo, [&](uint32_t account) {
        excess[account] = minus(usage(account).*bytes, limit(account));
    });
    return excess;
}

Amounts Budget::excess() const {
    return excess_of(&MemoryUsage::committed);
}

bool Budget::is_system_memory_short() const {
    for (uint32_t heap = 0; heap < topology_.heap_count; ++heap) {
        if (!is_video(heap) && heaps_[heap].usage.committed > limit(heap)) return true;
    }
    return false;
}

uint32_t Budget::heaps_over_budget(bool if_packed) const {
    const Amounts above = excess_of(if_packed ? &MemoryUsage::used : &MemoryUsage::committed);
    uint32_t heaps = above[kAllVideo] != 0 ? topology_.video_heaps : 0;
    for (uint32_t heap = 0; heap < kMaxHeaps; ++heap) heaps |= uint32_t{above[heap] != 0} << heap;
    return heaps;
}

void Budget::fill_stats(vidmm_stats& stats) const {
    uint64_t committed_aside = 0;
    stats.heap_count = topology_.heap_count;
    for (uint32_t heap = 0; heap < topology_.heap_count; ++heap) {
        const MemoryUsage& own = heaps_[heap].usage;
        stats.heaps[heap] = {.size = topology_.heap_size[heap],
                             .budget = of_heap(heap),
                             .committed = own.committed,
                             .used = own.used,
                             .is_video = is_video(heap)};
        (is_video(heap) ? stats.video_committed : stats.system_committed) += own.committed;
        if (is_video(heap) && !has_bit(usual_video_heaps_, heap)) committed_aside += own.committed;
    }
    stats.video_budget = std::min(video_budget() + committed_aside, callers_limit_);
    stats.video_available = minus(stats.video_budget, stats.video_committed);
}

}  // namespace vidmm::core
