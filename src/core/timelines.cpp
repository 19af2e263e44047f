#include "core/timelines.hpp"

namespace vidmm::core {

Timelines::Timelines(HostMemory* memory, Device& device, uint32_t queue_count)
    : device_(device), queue_count_(queue_count), flights_(memory), joins_(kJoinCapacity, memory) {}

const Clock* Timelines::clock_of(Fence join) const {
    return join.value() < first_join_ ? nullptr : &joins_[join.value() % kJoinCapacity];
}

bool Timelines::join_within(Fence fence, const Clock& clock) const {
    const Clock* points = clock_of(fence);
    return points == nullptr || std::ranges::equal(*points, clock, std::less_equal{});
}

void Timelines::raise(Clock& clock, Fence fence) const noexcept {
    if (fence.timeline() != Fence::kJoin) {
        clock[fence.timeline()] = std::max(clock[fence.timeline()], fence.value());
    } else if (const Clock* points = clock_of(fence)) {
        for (uint32_t t = 0; t < kTimelines; ++t) clock[t] = std::max(clock[t], (*points)[t]);
    }
}

Fence Timelines::join(Fence a, Fence b) noexcept {
    if (a == b || passed(a)) return b;
    if (passed(b)) return a;
    if (a.timeline() == b.timeline() && a.timeline() != Fence::kJoin) {
        return a.value() > b.value() ? a : b;
    }
    Clock both{};
    raise(both, a);
    raise(both, b);

    // The resources of one batch mostly share their history, and so the last few joins.
    constexpr uint64_t kRecent = 4;
    for (uint64_t id = end_join_; id > first_join_ && id + kRecent > end_join_; --id) {
        if (joins_[(id - 1) % kJoinCapacity] == both) return {Fence::kJoin, id - 1};
    }
    if (end_join_ - first_join_ == kJoinCapacity) {
        // Joining must not fail. Widening the newest only makes its holders wait longer.
        raise(both, {Fence::kJoin, --end_join_});
    }
    joins_[end_join_ % kJoinCapacity] = both;
    return {Fence::kJoin, end_join_++};
}

Fence Timelines::blocker(Fence fence) const noexcept {
    if (fence.timeline() != Fence::kJoin) return fence;
    const Clock& points = *clock_of(fence);
    uint32_t timeline = 0;
    while (points[timeline] <= completed_[timeline]) ++timeline;
    return {timeline, points[timeline]};
}

Fence Timelines::all_submitted() noexcept {
    Fence all;
    for (uint32_t queue = 0; queue < queue_count_; ++queue) {
        all = join(all, {queue, submitted_[queue]});
    }
    return all;
}

void Timelines::add_carriers(Clock& clock) const noexcept {
    Clock reached = completed_;
    for (const Flight& flight : flights_) {
        const uint32_t lane = flight.packet.timeline();
        if (reached[lane] < clock[lane]) raise(clock, flight.carrier);
        reached[lane] = flight.packet.value();
    }
}

void Timelines::poll() {
    for (uint32_t queue = 0; queue < queue_count_; ++queue) {
        if (completed_[queue] == submitted_[queue]) continue;
        // A ticket can run before it is reported; it counts from the report.
        completed_[queue] = std::min(device_.completed_value(queue), submitted_[queue]);
    }
    std::erase_if(flights_, [this](const Flight& flight) {
        if (!passed(flight.carrier)) return false;
        raise(completed_, flight.packet);
        return true;
    });
    while (first_join_ < end_join_ && passed({Fence::kJoin, first_join_})) ++first_join_;
}

void Timelines::note_submitted(Fence queue_point) noexcept {
    raise(submitted_, queue_point);
}

void Timelines::note_carried(Fence lane_point, Fence queue_point) noexcept {
    raise(submitted_, lane_point);
    flights_.push_back({lane_point, queue_point});
}

}  // namespace vidmm::core
