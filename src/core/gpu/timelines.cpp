#include "core/gpu/timelines.hpp"

namespace vidmm::core {

Timelines::Timelines(HostMemory* memory, Device& device, uint32_t queue_count)
    : device_(device),
      queue_count_(queue_count),
      in_flight_(memory),
      joins_(kJoinCapacity, memory) {}

const TimelineValues* Timelines::values_of(Fence join) const {
    return join.value() < first_join_ ? nullptr : &joins_[join.value() % kJoinCapacity];
}

bool Timelines::join_within(Fence fence, const TimelineValues& values) const {
    const TimelineValues* points = values_of(fence);
    return points == nullptr || std::ranges::equal(*points, values, std::less_equal{});
}

void Timelines::raise(TimelineValues& values, Fence fence) const noexcept {
    if (fence.timeline() != Fence::kJoin) {
        values[fence.timeline()] = std::max(values[fence.timeline()], fence.value());
    } else if (const TimelineValues* points = values_of(fence)) {
        for (uint32_t t = 0; t < kTimelines; ++t) values[t] = std::max(values[t], (*points)[t]);
    }
}

Fence Timelines::join_pending(Fence a, Fence b) noexcept {
    if (a.timeline() == b.timeline() && a.timeline() != Fence::kJoin) {
        return a.value() > b.value() ? a : b;
    }
    TimelineValues both{};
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
    const TimelineValues& points = *values_of(fence);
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

void Timelines::add_submissions(TimelineValues& values) const noexcept {
    TimelineValues reached = completed_;
    for (const TransferBatch& batch : in_flight_) {
        const uint32_t timeline = batch.transfers.timeline();
        if (reached[timeline] < values[timeline]) raise(values, batch.submission);
        reached[timeline] = batch.transfers.value();
    }
}

bool Timelines::poll() {
    TimelineValues reached = completed_;
    for (uint32_t queue = 0; queue < queue_count_; ++queue) {
        if (completed_[queue] == submitted_[queue]) continue;
        // A ticket can run before it is reported; it counts from the report.
        reached[queue] = std::min(device_.completed_value(queue), submitted_[queue]);
    }
    if (std::exchange(completed_, reached) == reached) return false;
    ++progress_count_;
    std::erase_if(in_flight_, [this](const TransferBatch& batch) {
        if (!passed(batch.submission)) return false;
        raise(completed_, batch.transfers);
        return true;
    });
    while (first_join_ < end_join_ && passed({Fence::kJoin, first_join_})) ++first_join_;
    return true;
}

void Timelines::note_submitted(Fence submission) noexcept {
    raise(submitted_, submission);
}

void Timelines::note_transfers_submitted(Fence transfers, Fence submission) noexcept {
    raise(submitted_, transfers);
    in_flight_.push_back({transfers, submission});
}

}  // namespace vidmm::core
