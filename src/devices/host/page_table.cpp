#include "devices/host/page_table.hpp"

#include "devices/conventions.hpp"

namespace vidmm::devices::host {

const char* PageTable::bind(uint64_t offset, const Extent& to, const Moment& now) {
    const char* problem = nullptr;
    const auto first = split_at(offset);
    const auto last = split_at(offset + to.size);
    for (auto at = first; at != last; ++at) {
        const Run& run = at->second;
        if (!now.before.follows(run.bound)) problem = "is not ordered after its last bind";
        if (!now.before.follows(run.used)) problem = "is not ordered after work that uses it";
        if (run.placement.memory == VK_NULL_HANDLE) {
            unbound_bytes_ -= std::next(at)->first - at->first;
        }
    }
    runs_.erase(std::next(first), last);
    first->second = {to.placement, now.itself, {}};
    if (to.placement.memory == VK_NULL_HANDLE) unbound_bytes_ += to.size;
    return problem;
}

const char* PageTable::use(uint64_t offset, uint64_t size, const Moment& now) {
    const char* problem = nullptr;
    const auto last = split_at(round_up(offset + size, kSparsePageSize));
    for (auto at = split_at(offset - offset % kSparsePageSize); at != last; ++at) {
        if (!now.before.follows(at->second.bound)) problem = "is not ordered after its last bind";
        at->second.used.join(now.itself);
    }
    return problem;
}

std::vector<Extent> PageTable::extents(uint64_t offset, uint64_t size) const {
    std::vector<Extent> found;
    const uint64_t end = offset + size;
    for (auto at = std::prev(runs_.upper_bound(offset)); offset != end; ++at) {
        const auto [memory, start] = at->second.placement;
        const uint64_t length = std::min(end, std::next(at)->first) - offset;
        const uint64_t from = start + (offset - at->first);
        if (!found.empty() && found.back().placement.memory == memory &&
            found.back().placement.offset + found.back().size == from) {
            found.back().size += length;
        } else {
            found.push_back({{memory, from}, length});
        }
        offset += length;
    }
    return found;
}

PageTable::Runs::iterator PageTable::split_at(uint64_t offset) {
    const auto before = std::prev(runs_.upper_bound(offset));
    if (before->first == offset) return before;
    Run rest = before->second;
    rest.placement.offset += offset - before->first;
    return runs_.emplace_hint(std::next(before), offset, std::move(rest));
}

}  // namespace vidmm::devices::host
