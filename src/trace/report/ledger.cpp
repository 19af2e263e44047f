#include "trace/report/ledger.hpp"

#include <optional>

namespace vidmm::trace::report {
namespace {

constexpr size_t kMaxOpenSources = 1024;
constexpr size_t kListedSources = 100;
constexpr size_t kMaxSites = 6;

std::optional<Topic> topic_of(const ReplayEvent& event) {
    const replay::ResourceInfo* resource = event.resource.get();
    switch (event.kind) {
        case Kind::waited:
        case Kind::put_off:
            if (resource == nullptr) return Topic{event.kind, event.reason, event.call};
            return Topic{.kind = event.kind,
                         .reason = event.reason,
                         .call = event.call,
                         .has_resource = true,
                         .is_image = resource->image.has_value(),
                         .is_dynamic = resource->dynamic,
                         .is_target = resource->target,
                         .residence = resource->residence};
        case Kind::split: return Topic{event.kind};
        case Kind::offered:
        case Kind::dropped:
        case Kind::reclaimed_intact:
        case Kind::reclaimed_discarded:
            if (resource == nullptr) return std::nullopt;
            return Topic{.kind = event.kind, .priority = resource->offer_priority};
        default: return std::nullopt;
    }
}

uint64_t weigh_source(const Source& source) {
    return source.total.weight();
}

void add_site(std::vector<Site>& sites, Site site) {
    if (!sites.empty() && sites.back() == site) return;
    if (sites.size() == kMaxSites) {
        const auto repeat = std::ranges::adjacent_find(sites, {}, &Site::frame);
        sites.erase(repeat != sites.end() ? repeat + 1 : sites.end() - 1);
    }
    sites.push_back(site);
}

}  // namespace

void Ledger::note(const ReplayEvent& event) {
    const std::optional<Topic> topic = topic_of(event);
    if (!topic) return;
    const EventTotal none{topic->kind, topic->reason};
    const EventTotal one = EventTotal::of(event);
    OpenEntry& entry = entries_.try_emplace(*topic, OpenEntry{{none}}).first->second;
    entry.total.add(one);

    if (entry.sources.size() == kMaxOpenSources) {
        keep_heaviest(entry.sources, kMaxOpenSources / 2, weigh_source);
        entry.places.clear();
        for (const Source& kept : entry.sources) {
            entry.places.emplace(kept.resource.get(), entry.places.size());
        }
    }
    const auto [place, is_new] =
        entry.places.try_emplace(event.resource.get(), entry.sources.size());
    if (is_new) entry.sources.push_back({event.resource, none});
    Source& source = entry.sources[place->second];
    source.total.add(one);
    add_site(source.sites, one.first);
}

std::map<Topic, Ledger::Entry> Ledger::entries() const {
    std::map<Topic, Entry> entries;
    for (const auto& [topic, open] : entries_) {
        Entry& entry = entries[topic] = {open.total, open.sources};
        keep_heaviest(entry.sources, kListedSources, weigh_source);
    }
    return entries;
}

}  // namespace vidmm::trace::report
