#include "trace/replay/event_correlator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "trace/replay/shown_names.hpp"

namespace vidmm::trace::replay {
namespace {

Call call_of(const Event& event) {
    if (const Write* write = std::get_if<Write>(&event)) {
        if (write->mode == WriteMode::sync) return Call::write;
        return write->mode == WriteMode::discard ? Call::discard : Call::no_overwrite;
    }
    if (std::holds_alternative<Use>(event)) return Call::use;
    const bool creates =
        std::holds_alternative<CreateBuffer>(event) || std::holds_alternative<CreateImage>(event);
    return creates ? Call::create : Call::other;
}

std::optional<Kind> kind_of(vidmm_event_kind kind) {
    switch (kind) {
        case VIDMM_EVENT_PAGED_IN: return Kind::paged_in;
        case VIDMM_EVENT_PAGED_OUT: return Kind::paged_out;
        case VIDMM_EVENT_COMPACTED: return Kind::compacted;
        case VIDMM_EVENT_DISCARDED: return Kind::dropped;
        case VIDMM_EVENT_RENAMED: return Kind::renamed;
        case VIDMM_EVENT_WAITED: return Kind::waited;
        case VIDMM_EVENT_PUT_OFF: return Kind::put_off;
        case VIDMM_EVENT_SUBMITTED: return Kind::split;  // As BackendOptions::events says.
        case VIDMM_EVENT_BLOCK_ALLOCATED: return Kind::block_allocated;
        case VIDMM_EVENT_BLOCK_FREED: return Kind::block_freed;
        default: return std::nullopt;
    }
}

bool is_of_block(const vidmm_event& event) {
    return event.kind == VIDMM_EVENT_BLOCK_ALLOCATED || event.kind == VIDMM_EVENT_BLOCK_FREED;
}

vidmm_stats stats_of(vidmm_manager* mm) {
    vidmm_stats stats{.struct_size = sizeof stats};
    vidmm_get_stats(mm, &stats);
    return stats;
}

uint64_t less_or_zero(uint64_t bytes, uint64_t part) {
    return bytes - std::min(bytes, part);
}

}  // namespace

EventCorrelator::EventCorrelator(Backend& backend, EventQueue& queue,
                                 std::span<Observer* const> observers)
    : backend_(backend), queue_(queue), observers_(observers) {
    const uint64_t scratch = backend_.figures().scratch_local_bytes;
    const vidmm_stats stats = stats_of(backend_.settled_manager());
    gauges_.push_back({"Video memory", true});
    hidden_.push_back(scratch);
    for (const vidmm_heap_stats& heap : std::span(stats.heaps, stats.heap_count)) {
        const bool is_video = heap.is_video != VK_FALSE;
        gauges_.push_back(
            {fmt::format("Heap {} ({})", gauges_.size() - 1, is_video ? "video" : "system"),
             is_video});
        hidden_.push_back(is_video ? std::min(scratch, heap.committed) : 0);
    }

    queue_.take(entries_);
    for (const EventQueue::Entry& entry : entries_) {
        if (is_of_block(entry.event)) follow_block(entry.event);
    }
    for (auto& [memory, block] : blocks_) block.is_replayers = true;
    for (size_t index = 0; index < gauges_.size(); ++index) {
        Gauge& gauge = gauges_[index];
        gauge.peak_committed = gauge.committed = less_or_zero(gauge.committed, hidden_[index]);
    }
    read_gauges(stats);
    for (Observer* observer : observers_) observer->start(gauges_);
}

uint64_t EventCorrelator::since_start(EventQueue::Clock::time_point time) const {
    return static_cast<uint64_t>(std::chrono::nanoseconds(std::max(time, start_) - start_).count());
}

void EventCorrelator::begin_line(uint64_t line, const Event& event) {
    drain();
    line_ = frame_.last_line = line;
    if (frame_.first_line == 0) frame_.first_line = line;
    call_ = call_of(event);
    subject_.reset();
}

void EventCorrelator::writing(const std::shared_ptr<ResourceInfo>& resource) {
    subject_ = resource;
    resource->holds_only_filling = false;
}

void EventCorrelator::set_only_filling(ResourceInfo& resource, bool holds_only_filling) {
    drain();  // The moves so far were of the earlier contents.
    resource.holds_only_filling = holds_only_filling;
}

std::shared_ptr<ResourceInfo> EventCorrelator::creating(ResourceInfo info) {
    info.name = shown_name(info.id, info.name);
    info.family = family_of(info.name);
    info.line = line_;
    info.frame = frame_.number;
    auto made = std::make_shared<ResourceInfo>(std::move(info));
    note({.kind = Kind::created, .resource = made, .bytes = made->bytes});
    newcomer_ = made;
    return made;
}

void EventCorrelator::created() {
    infos_.emplace(backend_.handle(newcomer_->id), newcomer_);
    live_bytes_ += newcomer_->bytes;
    frame_.peak_live_bytes = std::max(frame_.peak_live_bytes, live_bytes_);
    drain();
    newcomer_.reset();
}

void EventCorrelator::destroying(const ResourceInfoPtr& resource) {
    backend_.settled_manager();
    note({.kind = Kind::destroyed, .resource = resource, .bytes = resource->bytes});
    infos_.erase(backend_.handle(resource->id));
    live_bytes_ -= resource->bytes;
}

void EventCorrelator::note(ReplayEvent event) {
    if (event.end_ns == 0) event.end_ns = now_ns();
    event.is_replayers =
        queue_.is_own_work() && (event.kind == Kind::uploaded || event.kind == Kind::split);
    drain();
    emit(event);
}

void EventCorrelator::emit(ReplayEvent& event) {
    event.frame = frame_.number;
    event.line = line_;
    event.call = call_;
    if (event.kind == Kind::put_off) subject_ = event.resource;
    if (event.kind == Kind::split) event.resource = subject_;
    attribution_.mark(event);
    if (event.kind == Kind::submitted) was_idle_ = std::exchange(is_idle_, true);
    if (event.kind == Kind::submitted || event.kind == Kind::paced) {
        event.is_idle = was_idle_ && is_idle_;
    } else {
        is_idle_ = false;
    }
    for (Observer* observer : observers_) observer->note(event);
}

void EventCorrelator::submitted(Kind kind) {
    const uint64_t now = now_ns();
    note({.kind = kind, .end_ns = now, .duration_ns = now - std::exchange(batch_start_ns_, now)});
}

void EventCorrelator::paced(uint64_t since_ns, size_t batches_in_flight) {
    const uint64_t now = now_ns();
    note({.kind = Kind::paced, .end_ns = now, .duration_ns = now - since_ns});
    attribution_.keep_in_flight(batches_in_flight);
}

void EventCorrelator::finish() {
    close_frame(false);
    observers_ = {};
}

void EventCorrelator::drain() {
    queue_.take(entries_);
    for (const EventQueue::Entry& entry : entries_) translate(entry);
}

void EventCorrelator::translate(const EventQueue::Entry& entry) {
    const vidmm_event& event = entry.event;
    const std::optional<Kind> kind = kind_of(event.kind);
    if (!kind) return;
    const bool is_stall = kind == Kind::waited || kind == Kind::put_off;
    ReplayEvent translated{
        .kind = *kind,
        .reason = event.reason,
        .resource = find(event.resource),
        .cause = find(event.cause),
        .bytes = is_stall ? 0 : event.bytes,
        .end_ns = since_start(entry.time),
        .duration_ns = event.duration_ns,
        .is_replayers = is_stall && entry.is_own_work,
    };
    // The manager cannot name a resource that has no handle yet.
    if (event.reason == VIDMM_REASON_MAKE_ROOM) {
        if (is_stall && event.resource == 0) translated.resource = newcomer_;
        if (!is_stall && event.cause == 0) translated.cause = newcomer_;
    }
    if (is_of_block(event)) {
        follow_block(event);
        translated.gauge = event.heap + 1;
    }
    emit(translated);
}

void EventCorrelator::follow_block(const vidmm_event& event) {
    const size_t index = event.heap + 1;
    const bool is_new = event.kind == VIDMM_EVENT_BLOCK_ALLOCATED;
    if (is_new) {
        blocks_[event.memory] = {++blocks_made_, index, event.bytes};
    } else {
        blocks_.erase(event.memory);
    }
    const auto count = [&](Gauge& gauge) {
        gauge.committed =
            is_new ? gauge.committed + event.bytes : less_or_zero(gauge.committed, event.bytes);
        gauge.peak_committed = std::max(gauge.peak_committed, gauge.committed);
    };
    count(gauges_[index]);
    if (gauges_[index].is_video) count(gauges_[0]);
}

ResourceInfoPtr EventCorrelator::find(vidmm_resource handle) const {
    const auto found = infos_.find(handle);
    return found != infos_.end() ? found->second : nullptr;
}

void EventCorrelator::read_gauges(const vidmm_stats& stats) {
    gauges_[0].budget = less_or_zero(stats.video_budget, hidden_[0]);
    gauges_[0].used = 0;
    for (size_t index = 1; index < gauges_.size(); ++index) {
        Gauge& gauge = gauges_[index];
        gauge.budget = less_or_zero(stats.heaps[index - 1].budget, hidden_[index]);
        gauge.used = less_or_zero(stats.heaps[index - 1].used, hidden_[index]);
        if (gauge.is_video) gauges_[0].used += gauge.used;
    }
}

// Reading the statistics frees what has retired. So does the vidmm_maintain that follows, which is
// why this is the one place where looking changes nothing.
void EventCorrelator::close_frame(bool is_whole) {
    read_gauges(stats_of(backend_.settled_manager()));
    drain();
    frame_.is_whole = is_whole;
    frame_.end_ns = now_ns();
    for (Observer* observer : observers_) observer->end_frame(frame_, [this] { return survey(); });

    for (Gauge& gauge : gauges_) gauge.peak_committed = gauge.committed;
    batch_start_ns_ = now_ns();
    frame_ = {
        .number = frame_.number + 1, .start_ns = batch_start_ns_, .peak_live_bytes = live_bytes_};
}

std::vector<MemoryBlock> EventCorrelator::survey() {
    vidmm_manager* mm = backend_.settled_manager();
    std::vector<MemoryBlock> blocks;
    std::unordered_map<VkDeviceMemory, size_t> places;
    for (const auto& [memory, block] : blocks_) {
        places.emplace(memory, blocks.size());
        blocks.push_back(block);
    }
    for (const auto& [handle, info] : infos_) {
        vidmm_resource_info queried{.struct_size = sizeof queried};
        if (vidmm_query(mm, handle, &queried) != VIDMM_OK) continue;
        const auto place = places.find(queried.memory);
        if (place == places.end()) continue;
        blocks[place->second].placements.push_back(
            {info, queried.memory_offset, queried.size, queried.offer_state != VIDMM_STATE_IN_USE});
    }
    return blocks;
}

}  // namespace vidmm::trace::replay
