#include "core/calls/maintenance.hpp"

namespace vidmm::core {
namespace {

// For a program that never calls vidmm_maintain, this many submissions stand for a frame.
constexpr uint32_t kSubmissionsPerFrame = 64;
// Of destroyed resources, for the next ones.
constexpr uint64_t kMostSpareBytes = 64 * kMiB;
// Without a move limit: what one pass may spend on bringing data back and on compacting.
constexpr MoveBudget kUsualMoveBudget{.bytes = 64 * kMiB};

}  // namespace

void Maintenance::next_frame(const CallContext& context) {
    submissions_in_frame_ = 0;
    budget_.refresh();
    blocks_.forget_unmappable_types();
    timelines_.next_frame();
    budget_.next_frame(timelines_.frame());
    if (budget_.is_system_memory_short()) placer_.drop_clean_copies(false);
    reservations_.age();
    readbacks_.age();
    allocations_.age_spares(std::min(kMostSpareBytes, budget_.video_budget() / 32));
    rings_.age(context);
    allocations_.free_retired();
    blocks_.free_empty();
}

uint64_t Maintenance::meet_budget(const CallContext& outer) {
    uint64_t excess = 0;
    if (budget_.is_exceeded()) {
        const CallContext context = outer.with_reason(VIDMM_REASON_BUDGET);
        const auto purge_next = [&](uint32_t heaps) {
            const bool has_purged = purge_.purge_next(heaps, context);
            allocations_.free_retired();
            return has_purged;
        };
        placer_.release_spares(true);
        // Offers go while the data could not all stay even if it were packed tightly.
        while (purge_next(budget_.heaps_over_budget(true))) {
        }
        excess = defragmenter_.mark_excess(context);
        while (excess != 0 && purge_next(budget_.heaps_over_budget()))
            excess = defragmenter_.mark_excess(context);
    }
    evacuator_.advance(outer);
    return excess;
}

bool Maintenance::work_off_excess() noexcept {
    // Some milliseconds' worth.
    constexpr uint64_t kMovesUnderOneLock = 2048;
    MoveBudget moves{.bytes = UINT64_MAX, .moves = has_move_limit() ? 0 : kMovesUnderOneLock};
    bool has_more = false;
    status_.attempt([&] {
        meet_budget({.move_budget = &moves, .may_lag = true});
        has_more = moves.moves == 0 && !has_move_limit();
    });
    return has_more;
}

void Maintenance::after_submission() noexcept {
    ranking_.end_submission();
    if (status_.is_lost) return;
    status_.attempt([this] {
        MoveBudget moves = has_move_limit() ? MoveBudget{} : kUsualMoveBudget;
        const CallContext context{.move_budget = &moves, .may_lag = true};
        allocations_.collect();
        streams_.land_finished();
        background_.finish_ready(context);
        ownership_.queue_acquisitions();
        reserver_.advance_all(context);
        status_.attempt([&] { downloads_.overtake_writers(context); });
        if (++submissions_in_frame_ == kSubmissionsPerFrame) next_frame(context);
        if (has_move_limit()) return;
        work_off_excess();
        promotion_.promote(context);
    });
}

void Maintenance::after_abandon() noexcept {
    if (!status_.is_lost) status_.attempt([this] { reserver_.advance_all({}); });
}

Outcome Maintenance::wait_for_members() const {
    constexpr uint64_t kGraceFrames = 8;
    if (blocks_.evacuation_count() == 0) return {};
    Fence writes;
    blocks_.for_each([&](const Block& block) {
        const bool is_urgent = block.evacuation == Evacuation::reservation
                                   ? !reservations_.get(block.reservation).is_optional
                                   : block.evacuation == Evacuation::budget &&
                                         block.marked_frame + kGraceFrames <= timelines_.frame();
        if (!is_urgent || block.mapped == nullptr) return;
        resources_.for_each_in(allocations_, block, [&](const Resource& user) {
            const Fence own = user.is_mapped_member() ? references_.last_write(user) : Fence{};
            if (timelines_.is_submitted(own)) writes = timelines_.join(writes, own);
        });
    });
    return timelines_.passed(writes) ? Outcome{} : Outcome::wait_for(writes);
}

void Maintenance::begin_frame() {
    events_.end_frame();
    relocations_.begin_frame();
    allocations_.collect();
    streams_.land_finished();
    ownership_.queue_acquisitions();
    next_frame({});
}

uint64_t Maintenance::maintain(uint32_t queue) {
    const uint64_t limit = config_.move_limit;
    MoveBudget moves = has_move_limit() ? MoveBudget{limit, limit, std::exchange(carry_over_, 0)}
                                        : kUsualMoveBudget;
    const CallContext context{.move_budget = &moves, .may_move_members = true, .may_lag = true};
    background_.finish_ready(context);
    reserver_.advance_all(context);
    const uint64_t excess = meet_budget(has_move_limit() ? context : context.unpaced());
    promotion_.promote(context);
    defragmenter_.mark_sparse(queue, context);
    evacuator_.advance(context);
    if (has_move_limit()) carry_over_ = moves.carry_over + moves.bytes;
    // Only now, or all that the next frame will use would look about to be used.
    ranking_.end_frame();
    return excess;
}

void Maintenance::set_budget(uint64_t bytes) noexcept {
    events_.emit({.kind = VIDMM_EVENT_BUDGET_SET, .bytes = bytes != 0 ? bytes : VIDMM_NO_LIMIT});
    budget_.set_callers_limit(bytes);
    evacuator_.cancel_for_budget();
    defragmenter_.forget_failure();
    status_.attempt([this] {
        budget_.refresh();
        allocations_.collect();
    });
}

void Maintenance::trim_at_once() {
    readbacks_.drop_all();
    for (const bool in_video : {false, true}) placer_.drop_clean_copies(in_video);
    allocations_.collect();
    purge_.purge_all({.reason = {VIDMM_REASON_TRIM}});
    placer_.release_spares(false);
}

Outcome Maintenance::trim(uint32_t queue, bool& has_waited) {
    if (!std::exchange(has_waited, true)) {
        for (uint32_t other = 0; other < transfers_.count() && trim_rounds_ == 0; ++other) {
            if (!transfers_.has_pending(other)) continue;
            trim_rounds_ = 1;
            return Outcome::submit_first();
        }
        return Outcome::wait_for(timelines_.all_submitted());
    }
    const CallContext context{.reason = {VIDMM_REASON_TRIM}};
    trim_at_once();
    // Each round can leave gaps at the ends of blocks for the next, with less and less to gain.
    constexpr uint32_t kMostRounds = 4;
    while (trim_rounds_ < kMostRounds) {
        ++trim_rounds_;
        rings_.relocate_versions(context, [] { return true; });
        meet_budget(context);
        placer_.release_spares(false);
        defragmenter_.mark_to_repack(queue, context);
        evacuator_.advance(context);
        placer_.release_spares(false);
        if (transfers_.has_pending(transfers_.of_queue(queue))) return Outcome::submit_first();
    }
    trim_rounds_ = 0;
    return {};
}

}  // namespace vidmm::core
