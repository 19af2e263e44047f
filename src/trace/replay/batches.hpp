// Numbers and submits batches, splits them on request, and keeps the CPU from running far ahead.
#pragma once

#include <cstdint>
#include <deque>
#include <stdexcept>
#include <string>

#include "trace/replay/backend.hpp"

namespace vidmm::trace::replay {

class EventCorrelator;

class Batches {
public:
    static constexpr size_t kFramesInFlight = 3;  // With the one being recorded.
    static constexpr size_t kBatchesInFlight = 64;

    // `correlator` may be null.
    Batches(Backend& backend, EventCorrelator* correlator)
        : backend_(backend), correlator_(correlator) {}

    // The open batch's number, from 1. A split starts a new batch.
    [[nodiscard]] uint64_t open() const { return finished_ + in_flight_.size() + 1; }
    // The number of the trace's submission that the open batch is part of, from 1.
    [[nodiscard]] uint64_t submission() const { return open() - splits_; }
    [[nodiscard]] uint64_t splits() const { return splits_; }

    void submit();
    // After the `submit` of the frame's last batch.
    void end_frame();
    // Submits the open batch before the trace does.
    void split();
    // Splits first if that batch is the open one.
    void wait_for(uint64_t batch);
    // Submits the open batch and waits for everything.
    void drain();

    // Calls `attempt` until it is done, splitting the batch whenever it asks for that.
    template <class Attempt>
    void persist(Attempt&& attempt) {
        for (int tries = 1; attempt() == Backend::Answer::submit_first; ++tries) {
            if (tries == kMaxTries) {
                throw std::runtime_error("the manager still answers \"submit first\" after " +
                                         std::to_string(kMaxTries) + " tries");
            }
            split();
        }
    }

private:
    void send();

    Backend& backend_;
    EventCorrelator* correlator_;
    uint64_t finished_ = 0;           // Batches that have been waited for.
    std::deque<uint64_t> in_flight_;  // The backend's values for those after them.
    std::deque<uint64_t> frame_ends_;
    uint64_t splits_ = 0;
};

}  // namespace vidmm::trace::replay
