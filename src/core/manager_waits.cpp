// What the manager does between the steps of a call: waiting, and the remedies for a lack of
// memory.
#include "core/manager.hpp"

namespace vidmm::core {

bool Manager::remedy(const Call& call, const Error& error, Progress& progress) {
    if (!error.lacks_room()) return false;
    free_released(parts_);
    // Staging is in the way only if it lies in the full memory, and is as large as what is lacking.
    uint64_t staging = 0;
    parts_.blocks.for_each([&](const Block& block) {
        const bool is_in_full = block.is_video == (error.code == VIDMM_ERROR_OUT_OF_VIDEO_MEMORY);
        if (is_in_full && block.pool->pool_class == PoolClass::staging) staging += block.size;
    });
    if (staging != 0 && staging >= error.shortfall &&
        (parts_.staging.wait_for_copies() || parts_.readbacks.drop_all()))
        return true;
    const vidmm_manager_desc& config = parts_.config;
    if (error.missing_bytes != 0 && config.on_pressure != nullptr &&
        !std::exchange(progress.has_asked_program, true)) {
        call.unlocked([&] { config.on_pressure(config.user, error.missing_bytes); });
        return true;
    }
    // The driver may well give more than it estimates, and page behind our back.
    if (std::exchange(progress.context.limits, Limits::hard) != Limits::hard) return true;
    parts_.reservations.remove_if(
        [](const Reservation& reservation) { return reservation.is_over; });
    return false;
}

void Manager::note_stall(vidmm_event_kind kind, Reason reason, uint64_t nanoseconds) noexcept {
    const Resource* resource = parts_.resources.find(reason.resource);
    parts_.events.note_stall(kind, reason.code,
                             resource != nullptr ? resource->for_event() : EventResource{},
                             nanoseconds);
}

vidmm_result Manager::follow_up(const Call& call, Outcome outcome, const WaitOptions& options,
                                Progress& progress) {
    free_released(parts_);
    const bool needs_submit =
        outcome.result == VIDMM_SUBMIT_FIRST || !parts_.timelines.is_submitted(outcome.fence);
    // What is in the way may be a download that ends by itself.
    if (outcome.result == VIDMM_SUBMIT_FIRST && parts_.downloads.is_reading() &&
        parts_.staging.wait_for_copies())
        return VIDMM_OK;
    if (needs_submit || outcome.result == VIDMM_MAINTAIN_FIRST) {
        // A caller with nothing to submit would spin, and may be keeping the thread that is in the
        // way off its core.
        const uint32_t batch = progress.context.batch;
        if (batch != kNone && parts_.references.batch(batch).referenced.empty() &&
            parts_.references.begun_by(std::this_thread::get_id()) !=
                parts_.references.open_batches()) {
            parts_.mutex.sleep_unlocked();
        }
        if (options.is_stall) note_stall(VIDMM_EVENT_PUT_OFF, outcome.stall);
        return needs_submit ? VIDMM_SUBMIT_FIRST : VIDMM_MAINTAIN_FIRST;
    }
    parts_.allocations.collect();
    parts_.streams.land_finished();
    free_released(parts_);
    if (!outcome.waits_for_thread && parts_.timelines.passed(outcome.fence)) return VIDMM_OK;
    if (!options.may_wait) return VIDMM_STILL_DRAWING;

    const Instant now = std::chrono::steady_clock::now();
    const Instant start = progress.first_wait.value_or(now);
    progress.first_wait = start;
    if (outcome.waits_for_thread) {
        parts_.mutex.sleep_unlocked();
        return nanoseconds_since(start) < options.timeout_ns ? VIDMM_OK : VIDMM_TIMEOUT;
    }
    if (options.is_stall) ++parts_.events.totals.cpu_waits;
    const vidmm_result result = block(call, outcome.fence, options.timeout_ns, start);
    if (options.is_stall) note_stall(VIDMM_EVENT_WAITED, outcome.stall, nanoseconds_since(now));
    return result;
}

vidmm_result Manager::block(const Call& call, Fence fence, uint64_t timeout_ns, Instant start) {
    const Timelines& timelines = parts_.timelines;
    TimelineValues points{};
    timelines.raise(points, fence);
    timelines.add_submissions(points);
    // Later work cannot be what this waits for, so a busy queue does not hide a hung one.
    const TimelineValues earlier = timelines.submitted();
    const auto reached = [&] {
        TimelineValues values = timelines.completed();
        for (size_t t = 0; t < values.size(); ++t) values[t] = std::min(values[t], earlier[t]);
        return values;
    };
    const uint64_t hang_timeout_ns = parts_.config.hang_timeout_ns;
    for (Instant last_progress = std::chrono::steady_clock::now(); !timelines.passed(fence);) {
        const uint64_t left = minus(timeout_ns, nanoseconds_since(start));
        if (left == 0) return VIDMM_TIMEOUT;
        const TimelineValues before = reached();
        call.unlocked([&] { parts_.device.wait(points, std::min(left, kWaitSliceNs)); });
        parts_.status.require_usable();
        parts_.allocations.collect();
        parts_.streams.land_finished();
        free_released(parts_);
        if (reached() != before) {
            last_progress = std::chrono::steady_clock::now();
        } else if (hang_timeout_ns != 0 && nanoseconds_since(last_progress) > hang_timeout_ns) {
            fail(VIDMM_ERROR_DEVICE_LOST,
                 "the GPU made no progress for %llu ms, and counts as lost",
                 ull(hang_timeout_ns / 1'000'000));
        }
    }
    return VIDMM_OK;
}

void Manager::try_collect() noexcept {
    if (!parts_.status.is_lost) parts_.status.attempt([this] { parts_.allocations.collect(); });
    free_released(parts_);
}

vidmm_result Manager::wait(uint32_t queue, uint64_t value, uint64_t timeout_ns) {
    const auto step = [&](const CallContext&) {
        const uint64_t submitted = parts_.timelines.submitted()[queue];
        if (value == VIDMM_NO_LIMIT) value = submitted;
        if (value > submitted) return Outcome::submit_first();
        parts_.allocations.collect();
        return parts_.timelines.passed({queue, value}) ? Outcome{}
                                                       : Outcome::wait_for({queue, value});
    };
    return run(step, {.timeout_ns = timeout_ns, .is_stall = false});
}

void Manager::shut_down(const std::function<void(const Resource&)>& on_leak) noexcept {
    // How long a lost device is given to stop.
    constexpr uint64_t kLostGraceNs = 1'000'000'000;
    const auto all_passed = [this](const CallContext&) {
        const Fence all = parts_.timelines.all_submitted();
        return parts_.timelines.passed(all) ? Outcome{} : Outcome::wait_for(all);
    };
    bool is_idle = false;
    const uint64_t hang_timeout_ns = parts_.config.hang_timeout_ns;
    parts_.status.attempt([&] {
        is_idle = run(all_passed, {.is_stall = false}) == VIDMM_OK &&
                  parts_.device.wait_for_binds(hang_timeout_ns != 0 ? hang_timeout_ns : UINT64_MAX);
    });
    if (!is_idle) {
        parts_.status.attempt([this] {
            parts_.device.wait(parts_.timelines.submitted(), kLostGraceNs);
            parts_.device.wait_for_binds(kLostGraceNs);
        });
    }
    parts_.resources.for_each_alive(on_leak);
}

}  // namespace vidmm::core
