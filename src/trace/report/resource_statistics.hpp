// What each resource has cost. Of those that have ended, only the leaders are remembered.
#pragma once

#include <unordered_map>
#include <vector>

#include "trace/report/event_totals.hpp"

namespace vidmm::trace::report {

struct ResourceTotals {
    ResourceInfoPtr resource;
    EventTotals totals;
};

class ResourceStatistics {
public:
    static constexpr size_t kLeaders = 25;

    void note(const ReplayEvent& event);

    // The first kLeaders by each measure that the page sorts by.
    [[nodiscard]] std::vector<ResourceTotals> leaders() const;
    // In order of creation.
    [[nodiscard]] std::vector<ResourceInfoPtr> survivors() const;

private:
    std::unordered_map<const replay::ResourceInfo*, ResourceTotals> live_;
    std::vector<ResourceTotals> ended_;
};

}  // namespace vidmm::trace::report
