#include "core/gpu/transfer_queues.hpp"

namespace vidmm::core {

TransferQueues::TransferQueues(HostMemory* memory, Timelines& timelines,
                               const vidmm_manager_desc& config, const Topology& topology)
    : timelines_(timelines), queues_(memory) {
    const uint32_t paging_queue = paging_queue_of(config);
    const std::span queues(config.queues, std::min(config.queue_count, paging_queue));
    queues_.reserve(config.queue_count);
    for (size_t queue = 0; queue < queues.size(); ++queue) {
        const auto known = std::ranges::find(queues_, queues[queue].family, &TransferQueue::family);
        own_of_queue_[queue] = static_cast<uint8_t>(known - queues_.begin());
        if (known == queues_.end()) {
            queues_.push_back({queues[queue].family, Vector<Transfer>(memory)});
        }
        ++queues_[own_of_queue_[queue]].queue_count;
    }
    const auto& transfers = topology.queue_transfers;
    const auto first = static_cast<size_t>(std::ranges::find(transfers, true) - transfers.begin());
    for (size_t queue = 0; queue < queues.size(); ++queue) {
        const bool is_own = transfers[queue] || first >= queues.size();
        copier_of_queue_[queue] = own_of_queue_[is_own ? queue : first];
    }
    if (paging_queue == kNone) return;
    paging_ = own_of_queue_[paging_queue] = static_cast<uint8_t>(count());
    queues_.push_back({config.queues[paging_queue].family, Vector<Transfer>(memory)});
}

bool TransferQueues::is_reachable(uint32_t which, Fence fence) const {
    if (queues_.size() == 1) return true;
    TimelineValues reachable = timelines_.submitted();
    reachable[transfer_timeline(which)] = UINT64_MAX;
    return timelines_.within(fence, reachable);
}

Fence TransferQueues::push(uint32_t which, Transfer transfer, Fence after) noexcept {
    TransferQueue& target = queues_[which];
    transfer.follows_previous = !timelines_.is_submitted(after);
    target.transfers.push_back(transfer);
    timelines_.raise(target.after, after);
    // A widened join can hold another queue's pending transfers, which this one does not need.
    for (uint32_t other = 0; other < count(); ++other) {
        uint64_t& value = target.after[transfer_timeline(other)];
        if (other != which)
            value = std::min(value, timelines_.submitted()[transfer_timeline(other)]);
    }
    return {transfer_timeline(which), target.open_batch};
}

bool TransferQueues::has_pending(uint32_t which) const {
    return queues_[which].transfers.size() > queues_[which].taken;
}

std::span<const Transfer> TransferQueues::available(uint32_t which) const {
    if (queues_[which].taken != 0) return {};
    return queues_[which].transfers;
}

void TransferQueues::add_dependencies(uint32_t which, TimelineValues& values) const {
    for (uint32_t t = 0; t < kTimelines; ++t)
        values[t] = std::max(values[t], queues_[which].after[t]);
    values[transfer_timeline(which)] = timelines_.submitted()[transfer_timeline(which)];
}

Fence TransferQueues::take(uint32_t which) noexcept {
    queues_[which].taken = queues_[which].transfers.size();
    return {transfer_timeline(which), queues_[which].open_batch++};
}

void TransferQueues::finish(uint32_t which, bool submitted) noexcept {
    TransferQueue& source = queues_[which];
    if (submitted) {
        const auto first = source.transfers.begin();
        source.transfers.erase(first, first + static_cast<ptrdiff_t>(source.taken));
    }
    source.taken = 0;
}

}  // namespace vidmm::core
