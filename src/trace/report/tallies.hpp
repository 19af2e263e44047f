// Sums of happenings, and what they are reckoned to cost.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "trace/replay/observer.hpp"

namespace vidmm::trace::report {

using replay::Happening;
using replay::Kind;
using replay::SubjectPtr;

// What PCIe 3.0 x16 sustains. A replay draws nothing, so its own clock says little about a GPU's.
inline constexpr uint64_t kBusBytesPerNs = 12;

struct Tally {
    Kind kind{};
    vidmm_reason reason = VIDMM_REASON_NONE;
    uint64_t count = 0;
    uint64_t bytes = 0;
    uint64_t ns = 0;

    static Tally of(const Happening& one) {
        return {one.kind, one.reason, 1, one.bytes, one.duration_ns};
    }

    void add(const Tally& other) {
        count += other.count;
        bytes += other.bytes;
        ns += other.ns;
    }

    // In bytes of the bus's time, so that small copies are not rounded away.
    [[nodiscard]] uint64_t cost() const {
        if (kind == Kind::waited) return ns * kBusBytesPerNs;
        const bool crosses =
            kind == Kind::uploaded || kind == Kind::paged_in || kind == Kind::paged_out;
        return crosses ? bytes : 0;
    }
};

// One tally for each kind and reason that occurred.
class Tallies {
public:
    Tally& at(Kind kind, vidmm_reason reason) {
        for (Tally& tally : list_) {
            if (tally.kind == kind && tally.reason == reason) return tally;
        }
        return list_.emplace_back(Tally{kind, reason});
    }
    void add(const Tally& tally) { at(tally.kind, tally.reason).add(tally); }

    // For all reasons together.
    [[nodiscard]] Tally of(Kind kind) const {
        Tally sum{kind};
        for (const Tally& tally : list_) {
            if (tally.kind == kind) sum.add(tally);
        }
        return sum;
    }

    [[nodiscard]] uint64_t cost() const {
        uint64_t sum = 0;
        for (const Tally& tally : list_) sum += tally.cost();
        return sum;
    }

    [[nodiscard]] const std::vector<Tally>& list() const { return list_; }

private:
    std::vector<Tally> list_;
};

// The places of the `count` largest weights, largest first. Ties go to the earlier one.
std::vector<size_t> heaviest(const std::vector<uint64_t>& weights, size_t count);

// Leaves the `count` heaviest items, heaviest first. Each is weighed once, in order.
template <class Item, class Weigh>
void keep_heaviest(std::vector<Item>& items, size_t count, Weigh weigh) {
    std::vector<uint64_t> weights;
    weights.reserve(items.size());
    for (const Item& item : items) weights.push_back(std::invoke(weigh, item));
    std::vector<Item> kept;
    for (const size_t place : heaviest(weights, count)) kept.push_back(std::move(items[place]));
    items = std::move(kept);
}

}  // namespace vidmm::trace::report
