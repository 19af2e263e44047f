// Joins what the replayer does and what the manager says into one stream of events, for the
// observers.
#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "trace/replay/attribution.hpp"
#include "trace/replay/backend.hpp"
#include "trace/replay/event_queue.hpp"
#include "trace/replay/observer.hpp"

namespace vidmm::trace::replay {

class EventCorrelator {
public:
    // While one lives, uploads, stalls and splits are the replayer's and not the program's. They do
    // not nest. `correlator` may be null.
    class OwnWork {
    public:
        explicit OwnWork(EventCorrelator* correlator) : correlator_(correlator) { set(true); }
        ~OwnWork() { set(false); }
        OwnWork(const OwnWork&) = delete;
        OwnWork& operator=(const OwnWork&) = delete;

    private:
        void set(bool is_own) {
            if (correlator_ != nullptr) correlator_->queue_.set_own_work(is_own);
        }

        EventCorrelator* correlator_;
    };

    // `queue` is the one that the backend fills.
    EventCorrelator(Backend& backend, EventQueue& queue, std::span<Observer* const> observers);

    void begin_line(uint64_t line, const Event& event);
    // The resource that this line writes.
    void writing(const std::shared_ptr<ResourceInfo>& resource);
    // Around the backend's call, which may move other resources for this one.
    std::shared_ptr<ResourceInfo> creating(ResourceInfo info);
    void created();
    // Before the backend's call.
    void destroying(const ResourceInfoPtr& resource);
    void used(ResourceInfo& resource) {
        resource.last_used = frame_.number;
        is_idle_ = false;
        if (resource.holds_only_filling) set_only_filling(resource, false);
    }
    void set_only_filling(ResourceInfo& resource, bool holds_only_filling);

    // Adds the time and the place in the trace.
    void note(ReplayEvent event);
    void submitted(Kind kind);
    void paced(uint64_t since_ns, size_t batches_in_flight);
    void end_frame() { close_frame(true); }
    // The observers hear nothing after this.
    void finish();

    [[nodiscard]] uint64_t now_ns() const { return since_start(EventQueue::Clock::now()); }

private:
    [[nodiscard]] uint64_t since_start(EventQueue::Clock::time_point time) const;
    void emit(ReplayEvent& event);
    void drain();
    void translate(const EventQueue::Entry& entry);
    void follow_block(const vidmm_event& event);
    [[nodiscard]] ResourceInfoPtr find(vidmm_resource handle) const;
    void read_gauges(const vidmm_stats& stats);
    void close_frame(bool is_whole);
    std::vector<MemoryBlock> survey();

    Backend& backend_;
    EventQueue& queue_;
    std::span<Observer* const> observers_;
    const EventQueue::Clock::time_point start_ = EventQueue::Clock::now();

    std::vector<Gauge> gauges_;
    std::vector<uint64_t> hidden_;  // For each gauge, the bytes that the figures leave out.
    std::unordered_map<VkDeviceMemory, MemoryBlock> blocks_;
    uint64_t blocks_made_ = 0;
    std::unordered_map<vidmm_resource, ResourceInfoPtr> infos_;
    ResourceInfoPtr newcomer_;
    uint64_t live_bytes_ = 0;
    FrameEnd frame_;  // The one under way.
    uint64_t line_ = 1;
    Call call_{};
    ResourceInfoPtr subject_;  // What this line writes, or was last put off for.
    Attribution attribution_;
    uint64_t batch_start_ns_ = 0;
    bool is_idle_ = true;   // Nothing was used, and nothing happened, since the last submission.
    bool was_idle_ = true;  // The same, between the last two.

    std::vector<EventQueue::Entry> entries_;  // Kept for its capacity.
};

}  // namespace vidmm::trace::replay
