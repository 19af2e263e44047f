// The resources, frames and lines behind each count of stalls and offers. Each sort of event has a
// list of its own, so a common one cannot crowd out a rare one.
#pragma once

#include <compare>
#include <map>
#include <unordered_map>
#include <vector>

#include "trace/report/event_totals.hpp"

namespace vidmm::trace::report {

// Stalls are told apart by all that their advice depends on, and offers by their priority.
struct Topic {
    Kind kind{};
    vidmm_reason reason = VIDMM_REASON_NONE;
    replay::Call call{};
    bool has_resource = false;
    bool is_image = false;
    bool is_dynamic = false;
    bool is_target = false;
    Residence residence{};
    OfferPriority priority{};

    // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 that comparisons are made with.
    auto operator<=>(const Topic&) const = default;
};

struct Source {
    ResourceInfoPtr resource;  // May be null.
    EventTotal total;
    std::vector<Site> sites;  // A few: the first, the last, and by choice other frames.
};

class Ledger {
public:
    struct Entry {
        EventTotal total;
        std::vector<Source> sources;  // The heaviest. They may add up to less than the total.
    };

    void note(const ReplayEvent& event);
    [[nodiscard]] std::map<Topic, Entry> entries() const;

private:
    struct OpenEntry : Entry {
        std::unordered_map<const replay::ResourceInfo*, size_t> places;
    };

    std::map<Topic, OpenEntry> entries_;
};

}  // namespace vidmm::trace::report
