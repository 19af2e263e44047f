#include "trace/report/frame_items.hpp"

#include <string_view>

namespace vidmm::trace::report {
namespace {

constexpr size_t kMaxOpenRows = 16384;
// Resources that are listed one by one. A frame's kinds and reasons share them.
constexpr size_t kSinglesInAFrame = 10;
constexpr size_t kLeastSingles = 2;
constexpr size_t kMaxGroups = 3;

bool gets_a_row(Kind kind) {
    switch (kind) {
        case Kind::uploaded:
        case Kind::system_use:
        case Kind::paged_in:
        case Kind::paged_out:
        case Kind::compacted:
        case Kind::dropped:
        case Kind::reclaimed_discarded:
        case Kind::waited:
        case Kind::put_off: return true;
        default: return false;
    }
}

uint64_t weigh_row(const Row& row) {
    return row.total.weight();
}

void merge(Row& group, const Row& row) {
    if (group.total.count == 0) {
        group.total = row.total;
    } else {
        group.total.add(row.total);
    }
    group.last_line = std::max(group.last_line, row.last_line);
    group.resources += row.resources;
    group.cause = nullptr;
}

// Leaves the `count` heaviest, heaviest first, and returns the others.
std::vector<Row> split_off(std::vector<Row>& rows, size_t count) {
    keep_heaviest(rows, rows.size(), weigh_row);
    const auto first = rows.begin() + static_cast<std::ptrdiff_t>(std::min(count, rows.size()));
    std::vector<Row> others(std::make_move_iterator(first), std::make_move_iterator(rows.end()));
    rows.erase(first, rows.end());
    return others;
}

std::vector<Row> group_by_family(std::vector<Row> rows) {
    std::vector<Row> groups;
    std::unordered_map<std::string_view, size_t> places;
    for (Row& row : rows) {
        const std::string_view family = row.resource ? row.resource->family : std::string_view();
        const auto [place, is_new] = places.try_emplace(family, groups.size());
        if (is_new) {
            groups.push_back(std::move(row));
            continue;
        }
        Row& group = groups[place->second];
        const bool shares_name =
            group.covers != Row::Covers::family && row.resource->name == group.resource->name;
        group.covers = shares_name ? Row::Covers::name : Row::Covers::family;
        merge(group, row);
    }
    return groups;
}

}  // namespace

void FrameItems::note(const ReplayEvent& event) {
    if (!gets_a_row(event.kind)) return;
    if (open_rows_ == kMaxOpenRows) fold_lighter_half();
    Pile& pile = piles_[{event.kind, event.reason}];
    const auto [place, is_new] = pile.places.try_emplace(event.resource.get(), pile.rows.size());
    if (is_new) {
        pile.rows.push_back({EventTotal::of(event), event.resource, event.cause, event.line});
        ++open_rows_;
    } else {
        Row& row = pile.rows[place->second];
        row.total.add(EventTotal::of(event));
        row.last_line = event.line;
    }
}

void FrameItems::fold_lighter_half() {
    open_rows_ = 0;
    for (auto& [key, pile] : piles_) {
        const size_t kept = std::max(pile.rows.size() / 2, kSinglesInAFrame);
        for (const Row& row : split_off(pile.rows, kept)) merge(pile.rest, row);
        pile.places.clear();
        for (const Row& row : pile.rows)
            pile.places.emplace(row.resource.get(), pile.places.size());
        open_rows_ += pile.rows.size();
    }
}

std::vector<Row> FrameItems::take() {
    std::vector<Row> rows;
    for (auto& [key, pile] : piles_) {
        const size_t singles = std::max(kLeastSingles, kSinglesInAFrame / piles_.size());
        std::vector<Row> groups = group_by_family(split_off(pile.rows, singles));
        for (const Row& row : split_off(groups, kMaxGroups)) merge(pile.rest, row);
        if (pile.rest.total.count != 0) groups.push_back(pile.rest);
        rows.insert(rows.end(), pile.rows.begin(), pile.rows.end());
        rows.insert(rows.end(), groups.begin(), groups.end());
    }
    piles_.clear();
    open_rows_ = 0;
    return rows;
}

}  // namespace vidmm::trace::report
