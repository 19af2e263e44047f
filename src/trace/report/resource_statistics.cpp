#include "trace/report/resource_statistics.hpp"

#include <array>
#include <utility>

namespace vidmm::trace::report {
namespace {

constexpr size_t kMaxEnded = 2048;

constexpr std::array<uint64_t (*)(const EventTotals&), 9> kMeasures{
    [](const EventTotals& all) { return all.cost(); },
    [](const EventTotals& all) { return all.of(Kind::uploaded).bytes; },
    [](const EventTotals& all) { return all.of(Kind::paged_in).bytes; },
    [](const EventTotals& all) { return all.of(Kind::paged_out).bytes; },
    [](const EventTotals& all) { return all.of(Kind::system_use).bytes; },
    [](const EventTotals& all) { return all.of(Kind::waited).ns; },
    [](const EventTotals& all) { return all.of(Kind::put_off).count; },
    [](const EventTotals& all) { return all.of(Kind::renamed).count; },
    [](const EventTotals& all) { return all.of(Kind::missed).bytes; },
};

std::vector<ResourceTotals> leaders_of(const std::vector<const ResourceTotals*>& entries) {
    std::vector<ResourceTotals> leaders;
    std::vector<bool> is_leader(entries.size());
    std::vector<uint64_t> weights(entries.size());
    for (const auto measure : kMeasures) {
        for (size_t i = 0; i < entries.size(); ++i) weights[i] = measure(entries[i]->totals);
        for (const size_t place : heaviest(weights, ResourceStatistics::kLeaders)) {
            if (weights[place] == 0 || is_leader[place]) continue;
            is_leader[place] = true;
            leaders.push_back(*entries[place]);
        }
    }
    return leaders;
}

std::vector<const ResourceTotals*> addresses_of(const std::vector<ResourceTotals>& entries) {
    std::vector<const ResourceTotals*> addresses;
    addresses.reserve(entries.size());
    for (const ResourceTotals& entry : entries) addresses.push_back(&entry);
    return addresses;
}

uint64_t earliness(const ResourceInfoPtr& resource) {
    return UINT64_MAX - resource->line;
}

}  // namespace

void ResourceStatistics::note(const ReplayEvent& event) {
    if (event.resource == nullptr) return;
    if (event.kind == Kind::created) {
        live_.emplace(event.resource.get(), ResourceTotals{event.resource});
        return;
    }
    const auto found = live_.find(event.resource.get());
    if (found == live_.end()) return;
    if (event.kind != Kind::destroyed) return found->second.totals.add(EventTotal::of(event));

    ended_.push_back(std::move(found->second));
    live_.erase(found);
    if (ended_.size() == kMaxEnded) ended_ = leaders_of(addresses_of(ended_));
}

std::vector<ResourceTotals> ResourceStatistics::leaders() const {
    std::vector<const ResourceTotals*> all = addresses_of(ended_);
    for (const ResourceInfoPtr& resource : survivors()) all.push_back(&live_.at(resource.get()));
    return leaders_of(all);
}

std::vector<ResourceInfoPtr> ResourceStatistics::survivors() const {
    std::vector<ResourceInfoPtr> resources;
    resources.reserve(live_.size());
    for (const auto& [info, entry] : live_) resources.push_back(entry.resource);
    keep_heaviest(resources, resources.size(), earliness);
    return resources;
}

}  // namespace vidmm::trace::report
