#include "devices/emulate/traffic_meter.hpp"

#include <set>

namespace vidmm::devices::emulate {
namespace {

// Forgets those that are gone.
template <class T>
std::vector<std::shared_ptr<T>> living(std::vector<std::weak_ptr<T>>& watched) {
    std::vector<std::shared_ptr<T>> alive;
    for (const std::weak_ptr<T>& weak : watched) {
        if (std::shared_ptr<T> strong = weak.lock()) alive.push_back(std::move(strong));
    }
    if (alive.size() != watched.size()) watched.assign(alive.begin(), alive.end());
    return alive;
}

void count_touch(Traffic& traffic, bool is_local) {
    (is_local ? traffic.video_bytes : traffic.system_bytes) += kSparsePage;
}

}  // namespace

void TrafficMeter::watch(const std::shared_ptr<Backing>& backing) {
    const std::lock_guard lock(mutex_);
    backings_.push_back(backing);
}

void TrafficMeter::watch(const std::shared_ptr<SparseRange>& range) {
    const std::lock_guard lock(mutex_);
    range->is_local.resize(range->size / kSparsePage);
    ranges_.push_back(range);
}

void TrafficMeter::note_bind(const PageBind& bind) {
    const auto first = static_cast<std::ptrdiff_t>(bind.range_offset / kSparsePage);
    std::fill_n(bind.range->is_local.begin() + first, bind.size / kSparsePage,
                bind.backing && bind.backing->is_local);
}

// A program has no pointer to memory that it believes to be video memory, so system memory that the
// CPU has touched is there by the program's own choice.
bool TrafficMeter::is_staging(Backing& backing) {
    if (!backing.is_local && !backing.is_staging && backing.cpu_view)
        backing.is_staging = !touched_.take(backing.cpu_view.get(), backing.size).empty();
    return backing.is_staging;
}

VkResult TrafficMeter::measure(std::span<const SpanningCopy> copies,
                               const std::function<VkResult()>& run) {
    const std::lock_guard lock(mutex_);
    const auto backings = living(backings_);
    const auto ranges = living(ranges_);
    if (const VkResult result = run(); result != VK_SUCCESS) return result;

    Traffic traffic;
    std::set<std::pair<const Backing*, uint64_t>> moved;  // With the offset of a page.
    const auto note_moved = [&moved](const Backing& backing, uint64_t offset, uint64_t size) {
        for (uint64_t at = offset - offset % kSparsePage; at < offset + size; at += kSparsePage)
            moved.emplace(&backing, at);
    };
    for (const auto& [from, to, region] : copies) {
        if (is_staging(*from) || is_staging(*to)) continue;
        note_moved(*from, region.srcOffset, region.size);
        note_moved(*to, region.dstOffset, region.size);
        if (from->is_local != to->is_local)
            (to->is_local ? traffic.paged_in_bytes : traffic.paged_out_bytes) += region.size;
    }
    for (const std::shared_ptr<Backing>& backing : backings) {
        if (backing->is_staging) continue;
        const std::vector<uint64_t> pages = touched_.take(backing->pages.get(), backing->size);
        if (pages.empty() || is_staging(*backing)) continue;
        for (const uint64_t page : pages) {
            if (!moved.contains({backing.get(), page})) count_touch(traffic, backing->is_local);
        }
    }
    for (const std::shared_ptr<SparseRange>& range : ranges) {
        for (const uint64_t page : touched_.take(range->addresses.get(), range->size))
            count_touch(traffic, range->is_local[page / kSparsePage]);
    }
    sink_(traffic);
    return VK_SUCCESS;
}

}  // namespace vidmm::devices::emulate
