// Sums of events, and what they are reckoned to cost.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "trace/replay/observer.hpp"

namespace vidmm::trace::report {

using replay::Kind;
using replay::ReplayEvent;
using replay::ResourceInfoPtr;

// What PCIe 3.0 x16 sustains. A replay draws nothing, so its own clock says little about a GPU's.
inline constexpr uint64_t kBusBytesPerNs = 12;

inline bool is_stall(Kind kind) {
    return kind == Kind::waited || kind == Kind::put_off || kind == Kind::split;
}

// A place in the trace.
struct Site {
    uint64_t frame = 0;
    uint64_t line = 0;

    bool operator==(const Site&) const = default;
};

struct EventTotal {
    Kind kind{};
    vidmm_reason reason = VIDMM_REASON_NONE;
    uint64_t count = 0;
    uint64_t bytes = 0;
    uint64_t ns = 0;
    Site first;

    static EventTotal of(const ReplayEvent& one) {
        return {one.kind, one.reason, 1, one.bytes, one.duration_ns, {one.frame, one.line}};
    }

    void add(const EventTotal& other) {
        if (count == 0 || other.first.line < first.line) first = other.first;
        count += other.count;
        bytes += other.bytes;
        ns += other.ns;
    }

    // For ranking among totals of the same kind.
    [[nodiscard]] uint64_t weight() const {
        if (kind == Kind::waited) return ns;
        return is_stall(kind) ? count : bytes;
    }

    // In bytes of the bus's time, so that small copies are not rounded away.
    [[nodiscard]] uint64_t cost() const {
        if (kind == Kind::waited) return ns * kBusBytesPerNs;
        const bool crosses = kind == Kind::uploaded || kind == Kind::system_use ||
                             kind == Kind::paged_in || kind == Kind::paged_out;
        return crosses ? bytes : 0;
    }
};

// One total for each kind and reason that occurred.
class EventTotals {
public:
    EventTotal& at(Kind kind, vidmm_reason reason) {
        for (EventTotal& total : list_) {
            if (total.kind == kind && total.reason == reason) return total;
        }
        return list_.emplace_back(EventTotal{kind, reason});
    }
    void add(const EventTotal& total) { at(total.kind, total.reason).add(total); }

    // For all reasons together.
    [[nodiscard]] EventTotal of(Kind kind) const {
        EventTotal sum{kind};
        for (const EventTotal& total : list_) {
            if (total.kind == kind) sum.add(total);
        }
        return sum;
    }

    [[nodiscard]] uint64_t cost() const {
        uint64_t sum = 0;
        for (const EventTotal& total : list_) sum += total.cost();
        return sum;
    }

    [[nodiscard]] const std::vector<EventTotal>& list() const { return list_; }

private:
    std::vector<EventTotal> list_;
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
