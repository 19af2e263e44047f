// Tells the replayer's own work from the program's. The replayer fills render targets and reads
// contents back, which the program never did, and some later events only follow from that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

#include "trace/replay/observer.hpp"

namespace vidmm::trace::replay {

class Attribution {
public:
    // Sees every event in order. Those from inside the replayer's own calls are marked already, and
    // this marks their consequences.
    void mark(ReplayEvent& event);
    // All submitted batches have run, but for the last `count`.
    void keep_in_flight(size_t count);

private:
    struct Uploads {
        uint64_t programs = 0;
        uint64_t replayers = 0;
    };

    [[nodiscard]] bool follows_from_own_work(const ReplayEvent& event) const;
    [[nodiscard]] bool fillings_hold_staging(const ReplayEvent& stall) const;

    std::deque<Uploads> batches_{1};  // Those in flight, then the open one.
    bool owns_put_off_ = false;       // The last one, until its batch is submitted.
};

}  // namespace vidmm::trace::replay
