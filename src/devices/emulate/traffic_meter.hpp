// Finds which bytes each batch really touches, from the pages that the driver faults in.
#pragma once

#include <mutex>
#include <span>

#include "devices/emulate/emulation.hpp"
#include "devices/emulate/sparse_memory.hpp"

namespace vidmm::devices::emulate {

// One region of a copy between two buffers that each span a whole allocation.
struct SpanningCopy {
    std::shared_ptr<Backing> from;
    std::shared_ptr<Backing> to;
    VkBufferCopy region;
};

// Thread-safe.
class TrafficMeter {
public:
    explicit TrafficMeter(std::function<void(const Traffic&)> sink) : sink_(std::move(sink)) {}

    void watch(const std::shared_ptr<Backing>& backing);
    void watch(const std::shared_ptr<SparseRange>& range);
    // While this is held no batch is being measured, so pages may be unmapped without loss.
    [[nodiscard]] std::unique_lock<std::mutex> pause() { return std::unique_lock(mutex_); }
    // The caller holds a pause.
    static void note_bind(const PageBind& bind);

    // `run` submits one batch and waits for it. `copies` are that batch's.
    VkResult measure(std::span<const SpanningCopy> copies, const std::function<VkResult()>& run);

private:
    bool is_staging(Backing& backing);

    std::function<void(const Traffic&)> sink_;
    std::mutex mutex_;  // Guards what follows, and what a Backing or SparseRange has for the meter.
    TouchedPages touched_;
    std::vector<std::weak_ptr<Backing>> backings_;
    std::vector<std::weak_ptr<SparseRange>> ranges_;
};

}  // namespace vidmm::devices::emulate
