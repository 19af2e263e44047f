#include "trace/replay/batches.hpp"

#include "trace/replay/event_correlator.hpp"

namespace vidmm::trace::replay {

void Batches::send() {
    if (in_flight_.size() == kBatchesInFlight) wait_for(finished_ + 1);
    in_flight_.push_back(backend_.submit());
}

void Batches::submit() {
    send();
    if (correlator_ != nullptr) correlator_->submitted(Kind::submitted);
}

void Batches::end_frame() {
    frame_ends_.push_back(open() - 1);
    if (frame_ends_.size() == kFramesInFlight) {
        wait_for(frame_ends_.front());
        frame_ends_.pop_front();
    }
    if (correlator_ != nullptr) correlator_->end_frame();
    backend_.end_frame();
}

void Batches::split() {
    send();
    ++splits_;
    if (correlator_ != nullptr) correlator_->submitted(Kind::split);
}

void Batches::wait_for(uint64_t batch) {
    if (batch <= finished_) return;
    if (batch == open()) split();
    const auto count = static_cast<std::ptrdiff_t>(batch - finished_);
    const uint64_t since_ns = correlator_ != nullptr ? correlator_->now_ns() : 0;
    backend_.wait(in_flight_.begin()[count - 1]);
    in_flight_.erase(in_flight_.begin(), in_flight_.begin() + count);
    finished_ = batch;
    if (correlator_ != nullptr) correlator_->paced(since_ns, in_flight_.size());
}

void Batches::drain() {
    send();
    wait_for(open() - 1);
}

}  // namespace vidmm::trace::replay
