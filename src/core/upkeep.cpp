#include "core/manager.hpp"

namespace vidmm::core {
namespace {

constexpr size_t kMostWishes = 1024;
// For a program that never calls `maintain`, this many submissions stand for a frame.
constexpr uint32_t kSubmissionsPerFrame = 64;
// Without a move limit: what one pass may spend on bringing data back and on compacting.
constexpr uint64_t kUsualAllowance = 64 * kMiB;

}  // namespace

Upkeep::Upkeep(Manager& mm)
    : mm_(mm), wishes_(mm.memory), allowance_(mm.config.move_limit != 0 ? 0 : UINT64_MAX) {
    wishes_.reserve(kMostWishes);
}

bool Upkeep::can_spend(uint64_t bytes) const {
    const uint64_t left = minus(allowance_, reserved_);
    if (bytes <= left) return true;
    // Only what could never fit into one frame's share draws on the savings.
    const uint64_t limit = mm_.config.move_limit;
    if (limit == 0) return left != 0;
    return is_maintaining_ && bytes > limit && bytes <= left + savings_;
}

void Upkeep::spend(uint64_t bytes) noexcept {
    if (allowance_ == UINT64_MAX || (mm_.config.move_limit != 0 && !is_maintaining_)) return;
    savings_ = minus(savings_, minus(bytes, allowance_));
    allowance_ = minus(allowance_, bytes);
}

void Upkeep::tick() noexcept {
    mm_.usage.tick(mm_.heaps.has_system_memory() &&
                   mm_.heaps.video_used() > mm_.heaps.video_budget() / 4 * 3);
    mm_.residency.tick();
}

void Upkeep::note_use(Slot& slot) noexcept {
    mm_.usage.note_use(slot);
    if (slot.block->is_video || !slot.flags.wants_video || slot.flags.wished ||
        wishes_.size() == kMostWishes) {
        return;
    }
    slot.flags.wished = true;
    wishes_.push_back(slot.handle());
}

void Upkeep::release_spares(bool video_only) noexcept {
    mm_.caches.drain();
    mm_.renaming.release_spares(video_only);
}

void Upkeep::next_frame() {
    submissions_in_frame_ = 0;
    mm_.heaps.reread_budget();
    mm_.heaps.next_frame();
    constexpr uint64_t kStockFrames = 8;
    if (mm_.heaps.frame() % kStockFrames == 0) mm_.caches.drain(true);
    mm_.readbacks.age();
    mm_.renaming.age();
}

uint64_t Upkeep::meet_budget() {
    uint64_t excess = 0;
    if (mm_.heaps.shortfall().bytes() != 0) {
        const Events::Because because(mm_.events, VIDMM_REASON_BUDGET);
        mm_.usage.catch_up();
        release_spares(true);
        mm_.heaps.tidy(true);
        while (const uint32_t overfull = mm_.heaps.overfull_heaps()) {
            if (!mm_.offers.drop_next(overfull)) break;
        }
        excess = mm_.draining.mark_excess();
        while (excess != 0 && mm_.offers.drop_next(mm_.heaps.heaps_over_budget())) {
            excess = mm_.draining.mark_excess();
        }
    }
    mm_.draining.advance();
    return excess;
}

void Upkeep::make_way_for(Slot& slot) {
    if (mm_.heaps.draining_count() != 0 ||
        static_cast<int32_t>(mm_.usage.now() - next_way_tick_) < 0) {
        return;
    }
    const uint32_t type = mm_.heaps.roomiest_type(
        slot.intent, mm_.residency.types_for(slot) & mm_.heaps.topology().video_types);
    const uint64_t bytes = align_up(mm_.heaps.range(slot.range).size, slot.alignment());
    const bool marked = mm_.draining.mark_to_make_way(slot, type, bytes);

    // The survey visits every resource, so it is made less often while it keeps being needed.
    constexpr uint32_t kLongestBackoff = 512;
    const bool is_rested = mm_.usage.now() - next_way_tick_ > way_backoff_;
    way_backoff_ = is_rested ? 2 : std::min(2 * way_backoff_ + 2, kLongestBackoff);
    next_way_tick_ = mm_.usage.now() + way_backoff_;
    if (!marked) return;
    constexpr uint32_t kTicksToMakeWay = 256;
    favoured_ = slot.handle();
    mm_.residency.set_aside(bytes, kTicksToMakeWay);
    mm_.draining.advance();
}

bool Upkeep::grant(Slot& slot, uint64_t& smallest_refused) {
    if (slot.in_video() || slot.block == nullptr || slot.offer != 0) return true;
    const Obstacle obstacle = mm_.residency.obstacle(slot);
    if (obstacle == Obstacle::maintain) return false;
    if (obstacle != Obstacle::none) return true;
    const bool is_favoured = has_room_set_aside(slot);
    if (!can_spend(slot.size)) return !is_favoured;
    const bool was_open = slot.is(state::kOpen);
    // After one refusal, only much smaller resources are worth another search.
    if ((slot.size > smallest_refused / 2 && !is_favoured) || !mm_.batches.claim(slot)) return true;

    const Reserved own_move(*this, slot.size);
    const Claim claim = slot.is_mapped() ? Claim::free_video : Claim::cheap_video;
    if (mm_.residency.give_storage(slot, claim).ok()) {
        if (is_favoured) mm_.residency.set_aside(favoured_ = 0, 0);
        return true;
    }
    if (was_open) slot.open();
    if (std::exchange(smallest_refused, std::min(smallest_refused, slot.size)) == UINT64_MAX &&
        !slot.is_mapped()) {
        const Reserved nothing(*this, 0);
        make_way_for(slot);
    }
    return true;
}

void Upkeep::grant_wishes() {
    const Events::Because because(mm_.events, VIDMM_REASON_HOT);
    uint64_t smallest_refused = UINT64_MAX;
    size_t kept = 0;
    for (const vidmm_resource wish : wishes_) {
        Slot* slot = mm_.slots.find_live(wish);
        if (slot == nullptr) continue;
        bool is_settled = true;
        mm_.attempt([&] { is_settled = grant(*slot, smallest_refused); });
        slot->flags.wished = !is_settled;
        if (!is_settled) wishes_[kept++] = wish;
    }
    wishes_.resize(kept);
}

void Upkeep::after_submission() noexcept {
    if (mm_.lost) return;
    mm_.attempt([this] {
        mm_.lifetime.collect();
        mm_.transfers.finish_hand_overs();
        mm_.attempt([this] { mm_.readbacks.overtake_writers(); });
        if (++submissions_in_frame_ == kSubmissionsPerFrame) next_frame();
        if (mm_.config.move_limit != 0) return;
        const Unlimited restore(*this);
        meet_budget();
        allowance_ = kUsualAllowance;
        grant_wishes();
    });
}

uint64_t Upkeep::maintain(uint32_t queue) {
    struct Frame {
        Upkeep& upkeep;
        uint64_t limit;
        ~Frame() {
            upkeep.is_maintaining_ = false;
            if (limit != 0) upkeep.savings_ += upkeep.allowance_;
            upkeep.allowance_ = limit != 0 ? 0 : UINT64_MAX;
        }
    } const frame{*this, mm_.config.move_limit};
    mm_.events.end_frame();
    is_maintaining_ = true;
    if (frame.limit != 0) allowance_ = frame.limit;

    mm_.lifetime.collect();
    mm_.transfers.finish_hand_overs();
    tick();
    mm_.usage.start_frame();
    next_frame();
    const uint64_t excess = meet_budget();
    if (frame.limit == 0) allowance_ = kUsualAllowance;
    grant_wishes();
    mm_.draining.mark_sparse(queue);
    mm_.draining.advance();
    return excess;
}

void Upkeep::set_budget(uint64_t bytes) {
    mm_.events.send({.kind = VIDMM_EVENT_BUDGET_SET, .bytes = bytes != 0 ? bytes : VIDMM_NO_LIMIT});
    mm_.heaps.set_limit(bytes);
    mm_.attempt([this] {
        mm_.heaps.reread_budget();
        mm_.lifetime.collect();
        mm_.draining.reconsider();
        meet_budget();
    });
}

void Upkeep::trim_at_once() {
    const Events::Because because(mm_.events, VIDMM_REASON_TRIM);
    mm_.readbacks.drop_all();
    mm_.lifetime.collect();
    mm_.offers.drop_all();
    release_spares(false);
    mm_.heaps.tidy(true);
}

Outcome Upkeep::trim(uint32_t queue, bool& has_waited) {
    if (!std::exchange(has_waited, true)) {
        for (uint32_t lane = 0; lane < mm_.lanes.count(); ++lane) {
            if (mm_.lanes.has_pending(lane) && trim_rounds_ == 0) {
                trim_rounds_ = 1;
                return Outcome::submit_first();
            }
        }
        return Outcome::wait_for(mm_.timelines.all_submitted());
    }
    const Events::Because because(mm_.events, VIDMM_REASON_TRIM);
    trim_at_once();
    const Unlimited unlimited(*this);
    const uint32_t lane = mm_.lanes.of_queue(queue);
    // Each round can leave gaps at the ends of blocks for the next, with less and less to gain.
    constexpr uint32_t kMostRounds = 4;
    while (trim_rounds_ < kMostRounds) {
        ++trim_rounds_;
        mm_.renaming.evacuate_chunks();
        meet_budget();
        mm_.heaps.tidy(true);
        mm_.draining.mark_to_repack(queue);
        mm_.draining.advance();
        mm_.heaps.tidy(true);
        if (mm_.lanes.has_pending(lane)) return Outcome::submit_first();
    }
    trim_rounds_ = 0;
    return {};
}

}  // namespace vidmm::core
