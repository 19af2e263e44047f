// The page's script reads what this writes; page/data.js unpacks the lists.
#include "trace/report/page.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string_view>
#include <unordered_map>

#include "trace/image.hpp"
#include "trace/names.hpp"

namespace vidmm::trace::report {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kPage =
#include "page_text.inc"
    ;
constexpr std::string_view kDataMark = "{/*data*/}";
constexpr size_t kListedGroups = 25;

std::string describe(const replay::ResourceInfo& resource) {
    const std::string_view residence =
        resource.dynamic ? "dynamic" : kResidenceNames[static_cast<size_t>(resource.residence)];
    if (!resource.image) return fmt::format("{} buffer", residence);
    const ImageShape& shape = *resource.image;
    const uint32_t slices = shape.depth * shape.layers;
    return fmt::format("{} {}\u00d7{}{} {}", residence, shape.width, shape.height,
                       slices > 1 ? fmt::format("\u00d7{}", slices) : "",
                       format_name(shape.format));
}

template <class Range, class Convert>
Json list_of(const Range& range, Convert convert) {
    Json list = Json::array();
    for (const auto& item : range) list.push_back(convert(item));
    return list;
}

Json pack_total(const EventTotal& total) {
    const std::array<uint64_t, 7> numbers{static_cast<uint64_t>(total.kind),
                                          total.reason,
                                          total.count,
                                          total.bytes,
                                          total.ns,
                                          total.first.frame,
                                          total.first.line};
    return numbers;
}

Json pack_totals(const EventTotals& totals) {
    return list_of(totals.list(), pack_total);
}

Json pack_frame(std::optional<uint64_t> frame) {
    return frame ? Json(*frame) : Json();
}

class PageData {
public:
    explicit PageData(const Summary& summary) : summary_(summary) {}

    Json make(const Caption& caption) {
        Json data;
        data["trace"] = caption.trace;
        data["settings"] = caption.settings;
        data["budget_bytes"] = caption.budget_bytes;
        data["named_bytes"] = caption.named_bytes;
        data["bus_bytes_per_ns"] = kBusBytesPerNs;
        data["recent_frames"] = BlockMaps::kRecentFrames;
        data["leaders"] = ResourceStatistics::kLeaders;
        data["kinds"] = replay::kKindNames;
        data["activities"] = kActivityNames;
        for (const EventTotals* totals : {&summary_.totals, &summary_.replayers}) {
            for (const EventTotal& total : totals->list()) {
                if (total.reason == VIDMM_REASON_NONE) continue;
                data["reasons"][size_t{total.reason}] = vidmm_reason_name(total.reason);
            }
        }
        data["frames"] = summary_.whole_frames;
        data["frames_in_a_column"] = summary_.frames.frames_in_a_column();
        data["totals"] = pack_totals(summary_.totals);
        data["replayers"] = pack_totals(summary_.replayers);
        data["ledger"] = pack_all(summary_.ledger.entries());
        for (size_t index = 0; index < summary_.gauges.size(); ++index) {
            data["gauges"].push_back(gauge(index));
        }
        data["columns"] = pack_all(summary_.frames.columns());
        data["other_frames"] = pack_all(summary_.frames.others());
        data["accounts"] = pack_all(summary_.statistics.leaders());
        data["waits"] = pack_all(summary_.longest_waits);
        data["maps"] = pack_all(summary_.maps.all());
        data["survivors"] = survivors();
        data["resources"] = std::move(resources_);
        return data;
    }

private:
    template <class Range>
    Json pack_all(const Range& items) {
        return list_of(items, [this](const auto& item) { return this->pack(item); });
    }

    // A place in `resources`, which lists only what is mentioned.
    Json pack(const ResourceInfoPtr& resource) {
        if (resource == nullptr) return nullptr;
        const auto [place, is_new] = places_.try_emplace(resource.get(), resources_.size());
        if (is_new) {
            // An id can be too large for JavaScript's numbers.
            resources_.push_back({resource->name, std::to_string(resource->id), describe(*resource),
                                  resource->bytes, resource->line, resource->frame,
                                  resource->family});
        }
        return place->second;
    }

    Json pack(const Row& row) {
        return {pack_total(row.total),
                pack(row.resource),
                pack(row.cause),
                row.last_line,
                static_cast<uint64_t>(row.covers),
                row.resources};
    }

    Json pack(const FrameDetails& details) {
        const replay::FrameEnd& frame = details.frame;
        return {frame.number,
                frame.first_line,
                frame.last_line,
                frame.end_ns - frame.start_ns,
                pack_totals(details.totals),
                pack_totals(details.replayers),
                pack_all(details.rows)};
    }

    Json pack(const Column& column) {
        Json packed{pack(column.costliest), column.live_bytes};
        if (summary_.frames.frames_in_a_column() > 1) packed.push_back(pack_totals(column.peaks));
        return packed;
    }

    Json pack(const ResourceTotals& entry) {
        return {pack(entry.resource), pack_totals(entry.totals)};
    }

    Json pack(const ReplayEvent& event) {
        return {pack_total(EventTotal::of(event)), pack(event.resource)};
    }

    Json pack(const Source& source) {
        const auto pack_site = [](Site site) { return Json{site.frame, site.line}; };
        return {pack_total(source.total), pack(source.resource), list_of(source.sites, pack_site)};
    }

    Json pack(const std::pair<const Topic, Ledger::Entry>& listed) {
        const auto& [topic, entry] = listed;
        Json packed;
        packed["total"] = pack_total(entry.total);
        packed["sources"] = pack_all(entry.sources);
        packed["call"] = replay::kCallNames[static_cast<size_t>(topic.call)];
        packed["priority"] = kOfferPriorityNames[static_cast<size_t>(topic.priority)];
        if (!topic.has_resource) return packed;
        packed["image"] = topic.is_image;
        packed["dynamic"] = topic.is_dynamic;
        packed["target"] = topic.is_target;
        packed["residence"] = kResidenceNames[static_cast<size_t>(topic.residence)];
        return packed;
    }

    Json pack(const SurvivorGroup& group) {
        return {pack(group.first),  pack(group.last), group.shares_name,
                group.shares_shape, group.count,      group.bytes,
                group.idle_bytes,   group.growth,     pack_frame(group.last_used)};
    }

    Json pack(const Patch& patch) {
        return {patch.offset, patch.extent, patch.count, static_cast<uint64_t>(patch.activity),
                pack(patch.largest)};
    }

    Json pack(const BlockPicture& block) {
        return {block.number, block.gauge,        block.size,
                block.filled, block.is_replayers, pack_all(block.patches)};
    }

    Json pack(const BlockMap* map) {
        return {map->frame, map->blocks_left_out, pack_all(map->blocks)};
    }

    [[nodiscard]] Json gauge(size_t index) const {
        const auto series = [&](uint64_t Level::*member) {
            return list_of(summary_.frames.columns(),
                           [&](const Column& column) { return column.levels[index].*member; });
        };
        Json packed;
        packed["name"] = summary_.gauges[index].name;
        packed["video"] = summary_.gauges[index].is_video;
        packed["committed"] = series(&Level::committed);
        packed["used"] = series(&Level::used);
        packed["budget"] = series(&Level::budget);
        return packed;
    }

    Json survivors() {
        const std::vector<ResourceInfoPtr> resources = summary_.statistics.survivors();
        uint64_t bytes = 0;
        for (const ResourceInfoPtr& resource : resources) bytes += resource->bytes;
        Json packed;
        packed["count"] = resources.size();
        packed["bytes"] = bytes;
        packed["idle_frames"] = Leaks::idle_frames(summary_.whole_frames);
        std::vector<SurvivorGroup> groups = summary_.leaks.groups(resources, summary_.whole_frames);
        groups.resize(std::min(groups.size(), kListedGroups));
        packed["groups"] = pack_all(groups);
        return packed;
    }

    const Summary& summary_;
    Json resources_ = Json::array();
    std::unordered_map<const replay::ResourceInfo*, size_t> places_;
};

}  // namespace

std::string make_page(const Summary& summary, const Caption& caption) {
    const std::string data =
        PageData(summary).make(caption).dump(-1, ' ', false, Json::error_handler_t::replace);
    const size_t mark = kPage.find(kDataMark);
    std::string page(kPage.substr(0, mark));
    // Without a '<', nothing can end the script element or start a comment in it.
    for (const char c : data) {
        if (c == '<') {
            page += "\\u003c";
        } else {
            page += c;
        }
    }
    return page.append(kPage.substr(mark + kDataMark.size()));
}

}  // namespace vidmm::trace::report
