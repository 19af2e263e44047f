#include "core/manager.hpp"

namespace vidmm::core {
namespace {

// How long teardown gives a lost device to stop.
constexpr uint64_t kLostGraceNs = 1'000'000'000;

}  // namespace

Manager::Manager(HostMemory* host_memory, Device& gpu, const vidmm_manager_desc& desc)
    : config(desc),
      memory(host_memory),
      device(gpu),
      slots(memory),
      events(config, slots),
      timelines(memory, device, desc.queue_count),
      lanes(memory, timelines, {desc.queues, desc.queue_count}, device.topology()),
      heaps(memory, device, timelines, events),
      usage(memory, slots, desc.policy),
      caches(*this),
      lifetime(*this),
      resources(*this),
      batches(*this),
      residency(*this),
      innermost_windows(*this, nullptr),
      inner_windows(*this, &innermost_windows),
      windows(*this, &inner_windows),
      draining(*this),
      upkeep(*this),
      renaming(*this),
      staging(*this),
      transfers(*this),
      readbacks(*this),
      locks(*this),
      offers(*this),
      sets(*this),
      sharing(*this) {
    heaps.set_limit(desc.budget);
}

Manager::~Manager() {
    for (uint32_t index = 0; index < slots.size(); ++index) lifetime.destroy_objects(slots[index]);
}

bool Manager::remedy(std::unique_lock<Mutex>& lock, const Error& error, Remedies& tried) {
    if (!error.lacks_room()) return false;
    const bool was_held_back = heaps.was_held_back();
    if (staging.wait_for_copies() || readbacks.drop_all()) return true;
    if (error.missing_bytes != 0 && config.on_pressure != nullptr &&
        !std::exchange(tried.has_asked_program, true)) {
        lock.unlock();
        config.on_pressure(config.user, error.missing_bytes);
        lock.lock();
        return true;
    }
    // The driver may well give more than it estimates, and page behind our back.
    return was_held_back && std::exchange(tried.limits, Limits::hard) != Limits::hard;
}

vidmm_result Manager::wait(std::unique_lock<Mutex>& lock, Fence fence, const Patience& patience,
                           Motive motive, std::optional<Instant>& start) {
    if (!timelines.is_submitted(fence)) return VIDMM_SUBMIT_FIRST;
    lifetime.collect();
    if (timelines.passed(fence)) return VIDMM_OK;
    if (!patience.may_wait) return VIDMM_STILL_DRAWING;

    const Instant now = std::chrono::steady_clock::now();
    if (!start) start = now;
    if (patience.is_stall) ++events.totals.cpu_waits;
    const vidmm_result result = block(lock, fence, patience.timeout_ns, *start);
    if (patience.is_stall) events.note_wait(motive, nanoseconds_since(now));
    return result;
}

vidmm_result Manager::block(std::unique_lock<Mutex>& lock, Fence fence, uint64_t timeout_ns,
                            Instant start) {
    Clock points{};
    timelines.raise(points, fence);
    timelines.add_carriers(points);
    // Later work cannot be what this waits for, so a busy queue does not hide a hung one.
    const Clock earlier = timelines.submitted();
    const auto progress = [&] {
        Clock reached = timelines.completed();
        for (size_t t = 0; t < reached.size(); ++t) reached[t] = std::min(reached[t], earlier[t]);
        return reached;
    };
    Instant last_progress = std::chrono::steady_clock::now();
    while (!timelines.passed(fence)) {
        const uint64_t left = minus(timeout_ns, nanoseconds_since(start));
        if (left == 0) return VIDMM_TIMEOUT;
        const Clock before = progress();
        lock.unlock();
        device.wait(points, std::min(left, kWaitSliceNs));
        lock.lock();
        require_device();
        lifetime.collect();
        if (progress() != before) {
            last_progress = std::chrono::steady_clock::now();
        } else if (config.hang_timeout_ns != 0 &&
                   nanoseconds_since(last_progress) > config.hang_timeout_ns) {
            fail(VIDMM_ERROR_DEVICE_LOST,
                 "the GPU made no progress for %llu ms, and counts as lost",
                 ull(config.hang_timeout_ns / 1'000'000));
        }
    }
    return VIDMM_OK;
}

void Manager::drain_queues() noexcept {
    const auto all_passed = [this] {
        const Fence all = timelines.all_submitted();
        return timelines.passed(all) ? Outcome{} : Outcome::wait_for(all);
    };
    bool drained = false;
    attempt([&] { drained = run(all_passed, {.is_stall = false}) == VIDMM_OK; });
    if (!drained) attempt([this] { device.wait(timelines.submitted(), kLostGraceNs); });
}

void Manager::fill_stats(vidmm_stats& stats) {
    lifetime.try_collect();
    attempt([this] { heaps.reread_budget(); });
    heaps.fill_stats(stats);
    stats.rename_bytes = renaming.extra_bytes();
    stats.peak_rename_bytes = renaming.peak_extra_bytes();
    stats.staging_bytes = staging.bytes();
    const Totals& totals = events.totals;
    stats.paged_in_bytes = totals.paged_in;
    stats.paged_out_bytes = totals.paged_out;
    stats.compacted_bytes = totals.compacted;
    stats.discarded_bytes = totals.discarded;
    stats.cpu_waits = totals.cpu_waits;
    stats.cpu_wait_ns = totals.cpu_wait_ns;
}

}  // namespace vidmm::core
