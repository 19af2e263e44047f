// The items of one frame. For each kind and reason they add up to the frame's total: the heaviest
// resources come one by one, the next in groups by name, and what is left as one item.
#pragma once

#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "trace/report/event_totals.hpp"

namespace vidmm::trace::report {

struct Row {
    enum class Covers : uint8_t { resource, name, family, rest };

    EventTotal total;
    ResourceInfoPtr resource;  // Of a group, the heaviest. Null for the rest.
    ResourceInfoPtr cause;     // Of the first event, and only for one resource.
    uint64_t last_line = 0;
    uint64_t resources = 1;  // Not known of the rest.
    Covers covers = Covers::resource;
};

class FrameItems {
public:
    void note(const ReplayEvent& event);
    // Ends the frame. The rows of one kind and reason are together.
    std::vector<Row> take();

private:
    // The events of one kind and reason.
    struct Pile {
        std::vector<Row> rows;  // One for each resource.
        std::unordered_map<const replay::ResourceInfo*, size_t> places;
        Row rest{.covers = Row::Covers::rest};
    };

    void fold_lighter_half();

    std::map<std::pair<Kind, vidmm_reason>, Pile> piles_;
    size_t open_rows_ = 0;
};

}  // namespace vidmm::trace::report
