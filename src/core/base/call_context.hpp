// What a call may do, which is passed down through the layers, and the answer that comes back.
#pragma once

#include "core/base/fence.hpp"

namespace vidmm::core {

// Why something is moved or waited for, and the resource that this concerns, if any.
struct Reason {
    vidmm_reason code = VIDMM_REASON_NONE;
    vidmm_resource resource = 0;
};

// The driver's budget, or the heap's size. The caller's limit holds under both.
enum class Limits : uint8_t { estimated, hard };

// Paces the moves that no call is waiting for.
struct MoveBudget {
    uint64_t bytes = 0;
    // The caller's limit for a frame. Without one, the last move may overdraw `bytes`.
    uint64_t frame_limit = 0;
    // What earlier frames left unspent. Only a resource above the limit may draw on it.
    uint64_t carry_over = 0;
    // Bounds the time for which one pass holds the manager's lock.
    uint64_t moves = UINT64_MAX;

    [[nodiscard]] bool allows(uint64_t size, uint64_t promised) const {
        const uint64_t left = minus(bytes, promised);
        if (moves == 0) return false;
        if (frame_limit == 0) return left != 0;
        return size <= left + (size > frame_limit ? carry_over : 0);
    }

    void spend(uint64_t size) noexcept {
        carry_over = minus(carry_over, minus(size, bytes));
        bytes = minus(bytes, size);
        moves = minus(moves, 1);
    }
};

struct CallContext {
    Reason reason;  // Goes into the events of its moves.
    Limits limits = Limits::estimated;
    MoveBudget* move_budget = nullptr;  // Null for no limit.
    uint64_t promised_bytes = 0;        // Of that budget, to a move that has to come after others.
    bool may_move_members = false;      // Members of sets move only in vidmm_maintain.
    bool may_lag = false;               // Moves that nothing depends on may go to the paging queue.
    uint32_t batch = kNone;             // The number of the batch that the call records for.
    uint32_t reservation = 0;           // The one whose room the call may take, if any.

    // A reason that is set already stays, since it is the first cause. But what is evicted for hot
    // data is not hot itself.
    [[nodiscard]] CallContext with_reason(vidmm_reason code, vidmm_resource cause = 0) const {
        CallContext inner = *this;
        if (reason.code == VIDMM_REASON_NONE || reason.code == VIDMM_REASON_HOT) {
            inner.reason = {code, cause};
        }
        return inner;
    }
    // For moves that the call cannot do without.
    [[nodiscard]] CallContext unpaced() const {
        CallContext inner = *this;
        inner.move_budget = nullptr;
        return inner;
    }
    [[nodiscard]] CallContext promising(uint64_t bytes) const {
        CallContext inner = *this;
        inner.promised_bytes += bytes;
        return inner;
    }
    [[nodiscard]] bool can_move(uint64_t bytes) const {
        return move_budget == nullptr || move_budget->allows(bytes, promised_bytes);
    }
};

// How a step under the manager's lock ended. Misuse and failures are thrown instead.
struct [[nodiscard]] Outcome {
    vidmm_result result = VIDMM_OK;
    bool waits_for_thread = false;  // With VIDMM_STILL_DRAWING, in place of a fence.
    Fence fence;                    // With VIDMM_STILL_DRAWING: repeat the step once it has passed.
    Reason stall;
    uint64_t shortfall = 0;  // With no room: bytes that the full memory lacks at the least.

    static Outcome wait_for(Fence fence) { return {.result = VIDMM_STILL_DRAWING, .fence = fence}; }
    static Outcome wait_for_thread() { return {VIDMM_STILL_DRAWING, true}; }
    static Outcome try_again() { return wait_for({}); }
    static Outcome submit_first() { return {VIDMM_SUBMIT_FIRST}; }
    static Outcome maintain_first() { return {VIDMM_MAINTAIN_FIRST}; }
    static Outcome no_room(bool is_video = true, uint64_t shortfall = 0) {
        return {
            .result = is_video ? VIDMM_ERROR_OUT_OF_VIDEO_MEMORY : VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY,
            .shortfall = shortfall};
    }

    [[nodiscard]] bool ok() const { return result == VIDMM_OK; }
    [[nodiscard]] bool is_no_room() const { return result < 0; }
    // The caller has to submit or maintain, and then call again.
    [[nodiscard]] bool is_deferred() const {
        return result == VIDMM_SUBMIT_FIRST || result == VIDMM_MAINTAIN_FIRST;
    }
    // Says why the step cannot finish, unless a lower layer has said so.
    Outcome with_reason(vidmm_reason code, vidmm_resource resource) const {
        Outcome explained = *this;
        if (stall.code == VIDMM_REASON_NONE) explained.stall = {code, resource};
        return explained;
    }
};

// Returns from the calling function unless the outcome is success.
#define VIDMM_TRY(...) \
    if (const ::vidmm::core::Outcome tried = (__VA_ARGS__); !tried.ok()) return tried

}  // namespace vidmm::core
