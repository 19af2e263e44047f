#include "trace/replay/batches.hpp"

namespace vidmm::trace::replay {

void Batches::submit() {
    if (in_flight_.size() == kBatchesInFlight) wait_for(finished_ + 1);
    in_flight_.push_back(backend_.submit());
}

void Batches::end_frame() {
    frame_ends_.push_back(open());
    submit();
    if (frame_ends_.size() == kFramesInFlight) {
        wait_for(frame_ends_.front());
        frame_ends_.pop_front();
    }
    backend_.end_frame();
}

void Batches::split() {
    submit();
    ++splits_;
}

void Batches::wait_for(uint64_t batch) {
    if (batch <= finished_) return;
    if (batch == open()) split();
    const auto count = static_cast<std::ptrdiff_t>(batch - finished_);
    backend_.wait(in_flight_.begin()[count - 1]);
    in_flight_.erase(in_flight_.begin(), in_flight_.begin() + count);
    finished_ = batch;
}

void Batches::drain() {
    submit();
    wait_for(open() - 1);
}

}  // namespace vidmm::trace::replay
