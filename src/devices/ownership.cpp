#include "devices/ownership.hpp"

#include <algorithm>
#include <utility>

namespace vidmm::devices {

Transfer transfer_half(uint32_t family, uint32_t from, uint32_t to, bool is_exclusive) {
    if (from == to || (!is_exclusive && (is_external(from) || is_external(to)))) return {};
    if (!is_exclusive) return {{}, "a concurrent resource has no owner to change"};
    if (from != VK_QUEUE_FAMILY_IGNORED && to != VK_QUEUE_FAMILY_IGNORED) {
        if (from == family) return {Claim{Claim::Kind::release, family, to}};
        if (to == family) return {Claim{Claim::Kind::acquire, family, from}};
    }
    return {{}, "an ownership transfer needs this family and one other"};
}

const char* Owner::apply(const Claim& claim) {
    const bool releases = claim.kind == Claim::Kind::release;
    const Owner before =
        std::exchange(*this, {claim.family, releases ? claim.other : VK_QUEUE_FAMILY_IGNORED});

    if (claim.kind == Claim::Kind::overwrite) return nullptr;
    if (claim.kind == Claim::Kind::acquire) {
        // Another device's release cannot be seen, but it must have followed one of ours.
        const bool matches = is_external(claim.other)
                                 ? before == Owner{} || is_external(before.released_to)
                                 : before == Owner{claim.other, claim.family};
        return matches ? nullptr : "is acquired without a matching release";
    }
    if (before.released_to != VK_QUEUE_FAMILY_IGNORED) return "was released and not acquired";
    if (before.family != VK_QUEUE_FAMILY_IGNORED && before.family != claim.family) {
        return "is owned by another queue family";
    }
    return nullptr;
}

const char* BufferOwners::apply(const Claim& claim, uint64_t begin, uint64_t end) {
    // Each range is nobody's until its first use.
    if (runs_.empty()) runs_.push_back({0, Owner{}});
    const bool transfers = claim.kind == Claim::Kind::release || claim.kind == Claim::Kind::acquire;
    if (!transfers && runs_.size() == 1 && runs_[0].owner == Owner{claim.family}) return nullptr;

    const char* problem = nullptr;
    const size_t first = split_at(begin);
    const size_t last = split_at(end);
    for (size_t i = first; i < last; ++i) {
        if (const char* found = runs_[i].owner.apply(claim)) problem = found;
    }
    // A family that has used so many scattered ranges takes those between them, or the runs of a
    // ring buffer would grow without end.
    constexpr size_t kMostRuns = 1024;
    if (!transfers && runs_.size() > kMostRuns) {
        for (Run& run : runs_) {
            if (run.owner == Owner{}) run.owner = {claim.family};
        }
    }
    const auto same_owner = [](const Run& a, const Run& b) { return a.owner == b.owner; };
    runs_.erase(std::unique(runs_.begin(), runs_.end(), same_owner), runs_.end());
    return problem;
}

size_t BufferOwners::split_at(uint64_t offset) {
    auto run = std::partition_point(runs_.begin(), runs_.end(),
                                    [offset](const Run& r) { return r.begin < offset; });
    if (run == runs_.end() || run->begin != offset) {
        run = runs_.insert(run, {offset, std::prev(run)->owner});
    }
    return static_cast<size_t>(run - runs_.begin());
}

}  // namespace vidmm::devices
