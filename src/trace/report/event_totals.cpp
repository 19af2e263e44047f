#include "trace/report/event_totals.hpp"

#include <numeric>

namespace vidmm::trace::report {

std::vector<size_t> heaviest(const std::vector<uint64_t>& weights, size_t count) {
    std::vector<size_t> places(weights.size());
    std::iota(places.begin(), places.end(), size_t{0});
    const auto last = places.begin() + static_cast<std::ptrdiff_t>(std::min(count, places.size()));
    std::partial_sort(places.begin(), last, places.end(), [&](size_t a, size_t b) {
        return weights[a] != weights[b] ? weights[a] > weights[b] : a < b;
    });
    places.erase(last, places.end());
    return places;
}

}  // namespace vidmm::trace::report
