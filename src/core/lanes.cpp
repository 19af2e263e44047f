#include "core/lanes.hpp"

namespace vidmm::core {

Lanes::Lanes(HostMemory* memory, Timelines& timelines, std::span<const vidmm_queue_desc> queues,
             const Topology& topology)
    : timelines_(timelines), lanes_(memory) {
    lanes_.reserve(queues.size());
    for (size_t queue = 0; queue < queues.size(); ++queue) {
        const auto known = std::ranges::find(lanes_, queues[queue].family, &Lane::family);
        lane_of_queue_[queue] = static_cast<uint8_t>(known - lanes_.begin());
        if (known == lanes_.end()) {
            lanes_.push_back({queues[queue].family, Vector<Transfer>(memory)});
        }
        ++lanes_[lane_of_queue_[queue]].queue_count;
    }
    const auto& transfers = topology.queue_transfers;
    const auto first = static_cast<size_t>(std::ranges::find(transfers, true) - transfers.begin());
    for (size_t queue = 0; queue < queues.size(); ++queue) {
        const bool is_own = transfers[queue] || first == transfers.size();
        copier_of_queue_[queue] = lane_of_queue_[is_own ? queue : first];
    }
}

bool Lanes::can_follow(uint32_t lane, Fence fence) const {
    if (lanes_.size() == 1) return true;
    Clock reachable = timelines_.submitted();
    reachable[lane_timeline(lane)] = UINT64_MAX;
    return timelines_.within(fence, reachable);
}

Fence Lanes::push(uint32_t lane, Transfer transfer, Fence after) noexcept {
    Lane& target = lanes_[lane];
    transfer.follows_previous = !timelines_.is_submitted(after);
    target.transfers.push_back(transfer);
    timelines_.raise(target.after, after);
    return {lane_timeline(lane), target.open_packet};
}

bool Lanes::has_pending(uint32_t lane) const {
    return lanes_[lane].transfers.size() > lanes_[lane].taken;
}

std::span<const Transfer> Lanes::available(uint32_t lane) const {
    if (lanes_[lane].taken != 0) return {};
    return lanes_[lane].transfers;
}

void Lanes::add_dependencies(uint32_t lane, Clock& clock) const {
    for (uint32_t t = 0; t < kTimelines; ++t) clock[t] = std::max(clock[t], lanes_[lane].after[t]);
    clock[lane_timeline(lane)] = timelines_.submitted()[lane_timeline(lane)];
}

Fence Lanes::take(uint32_t lane) noexcept {
    lanes_[lane].taken = lanes_[lane].transfers.size();
    return {lane_timeline(lane), lanes_[lane].open_packet++};
}

void Lanes::finish(uint32_t lane, bool submitted) noexcept {
    Lane& source = lanes_[lane];
    if (submitted) {
        const auto first = source.transfers.begin();
        source.transfers.erase(first, first + static_cast<ptrdiff_t>(source.taken));
    }
    source.taken = 0;
}

}  // namespace vidmm::core
