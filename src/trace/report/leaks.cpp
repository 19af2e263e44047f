#include "trace/report/leaks.hpp"

#include <string_view>
#include <tuple>

namespace vidmm::trace::report {
namespace {

constexpr size_t kMaxLives = 8192;

// Each part keeps the order of the members.
template <class KeyOf>
std::vector<std::vector<ResourceInfoPtr>> parts_by(std::span<const ResourceInfoPtr> members,
                                                   KeyOf key_of) {
    std::vector<std::vector<ResourceInfoPtr>> parts;
    std::map<decltype(key_of(*members.front())), size_t> places;
    for (const ResourceInfoPtr& member : members) {
        const auto [place, is_new] = places.try_emplace(key_of(*member), parts.size());
        if (is_new) parts.emplace_back();
        parts[place->second].push_back(member);
    }
    return parts;
}

// Each frame once, in order.
std::vector<uint64_t> frames_of_creation(std::span<const ResourceInfoPtr> members) {
    std::vector<uint64_t> frames;
    for (const ResourceInfoPtr& member : members) {
        if (frames.empty() || frames.back() != member->frame) frames.push_back(member->frame);
    }
    return frames;
}

}  // namespace

void Leaks::note(const ReplayEvent& event) {
    if (event.kind != Kind::destroyed) return;
    if (lives_.size() >= kMaxLives) {
        // The rarest go, until there is room for as many again.
        for (uint64_t least = 2; lives_.size() > kMaxLives / 2; least *= 2) {
            std::erase_if(lives_, [least](const auto& one) { return one.second.count < least; });
        }
    }
    for (const uint64_t size : {uint64_t{0}, event.resource->bytes}) {
        Lives& lives = lives_[{event.resource->family, size}];
        ++lives.count;
        lives.frames += event.frame - event.resource->frame;
    }
}

uint64_t Leaks::idle_frames(uint64_t frames) {
    return std::clamp<uint64_t>(frames / 10, 1, 60);
}

uint64_t Leaks::usual_life(const Members& members) const {
    const replay::ResourceInfo& first = *members.front();
    const bool shares_size =
        std::ranges::all_of(members, [&](const auto& one) { return one->bytes == first.bytes; });
    const auto found = lives_.find({first.family, shares_size ? first.bytes : 0});
    if (found == lives_.end()) return 0;
    return (found->second.frames + found->second.count - 1) / found->second.count;
}

// Loading makes survivors in a burst, and a pool has only young ones. A leak makes them over much
// of the trace, or steadily up to its end, and they outlive their destroyed namesakes.
bool Leaks::keeps_growing(const Members& members, uint64_t frames) const {
    constexpr size_t kLeastFrames = 3;
    constexpr size_t kLeastLateFrames = 8;
    if (members.size() < kLeastFrames) return false;
    const uint64_t grace = 3 * usual_life(members);
    std::vector<uint64_t> born = frames_of_creation(members);
    std::erase_if(born, [&](uint64_t frame) { return frame + grace > frames; });
    if (born.size() < kLeastFrames) return false;
    // Quartiles, so that a few stragglers do not stretch a burst.
    const uint64_t early = born[born.size() / 4];
    const uint64_t late = born[born.size() * 3 / 4];
    return late - early >= frames / 8 ||
           (born.size() >= kLeastLateFrames && late + grace + frames / 10 >= frames);
}

SurvivorGroup Leaks::group_of(const Members& members, uint64_t frames) const {
    SurvivorGroup group{.first = members.front(), .last = members.back(), .count = members.size()};
    const replay::ResourceInfo& first = *group.first;
    uint64_t added = 0;
    for (const ResourceInfoPtr& member : members) {
        group.shares_name &= member->name == first.name;
        group.shares_shape &= member->bytes == first.bytes && member->image == first.image &&
                              member->dynamic == first.dynamic &&
                              member->residence == first.residence;
        group.bytes += member->bytes;
        if (!member->last_used || *member->last_used + idle_frames(frames) < frames) {
            group.idle_bytes += member->bytes;
        }
        if (member->frame != first.frame) added += member->bytes;
        group.last_used = std::max(group.last_used, member->last_used);
    }
    if (keeps_growing(members, frames)) {
        group.growth = std::max<uint64_t>(added / (group.last->frame - first.frame), 1);
    }
    return group;
}

// A name that repeats is a group. Numbered names are one together, but imported traces call
// everything "texture N", so a size that makes up most of the growth is set apart.
std::vector<Leaks::Members> Leaks::divide_family(const Members& family, uint64_t frames) const {
    std::vector<Members> groups;
    Members numbered;
    for (Members& part :
         parts_by(family, [](const auto& one) -> std::string_view { return one.name; })) {
        if (part.size() > 1) {
            groups.push_back(std::move(part));
        } else {
            numbered.push_back(part.front());
        }
    }
    const size_t all_frames = frames_of_creation(numbered).size();
    Members rest;
    for (Members& part : parts_by(numbered, [](const auto& one) { return one.bytes; })) {
        if (2 * frames_of_creation(part).size() >= all_frames && keeps_growing(part, frames)) {
            groups.push_back(std::move(part));
        } else {
            rest.insert(rest.end(), part.begin(), part.end());
        }
    }
    std::ranges::sort(rest, {}, &replay::ResourceInfo::line);
    if (!rest.empty()) groups.push_back(std::move(rest));
    return groups;
}

std::vector<SurvivorGroup> Leaks::groups(std::span<const ResourceInfoPtr> survivors,
                                         uint64_t frames) const {
    std::vector<SurvivorGroup> groups;
    for (const Members& family :
         parts_by(survivors, [](const auto& one) -> std::string_view { return one.family; })) {
        for (const Members& members : divide_family(family, frames)) {
            groups.push_back(group_of(members, frames));
        }
    }
    std::ranges::stable_sort(groups, std::greater(), [](const SurvivorGroup& group) {
        const bool grows = group.growth != 0;
        return std::tuple(grows, grows ? group.idle_bytes : 0, group.bytes);
    });
    return groups;
}

}  // namespace vidmm::trace::report
