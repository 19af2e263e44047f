// Follows one request through its answers, and holds each to the promise that paging finishes.
#pragma once

#include "api/simulation/fit.hpp"

namespace vidmm::test::simulation {

inline constexpr int kPromisedRounds = 2;

// The ways to break the promise. The message of a failure has one of these.
namespace breach {
inline constexpr const char* kRefused = "a request that fits is refused";
inline constexpr const char* kRefusedEarly = "a request that fits alone is refused too early";
inline constexpr const char* kNotRelocated = "a request that relocations could fit is refused";
inline constexpr const char* kSlow = "a request that fits takes too many rounds";
inline constexpr const char* kMaintained = "a request that fits asks for too much maintenance";
inline constexpr const char* kEndless = "a request gets no final answer";
inline constexpr const char* kNotRefused = "a request that cannot fit is not refused at once";
inline constexpr const char* kStillCrowded = "a request that is crowded out thrice is not refused";
inline constexpr const char* kWrongHeap = "the error blames the wrong heap";
inline constexpr const char* kDisturbed = "a request that cannot fit disturbs a resource";
inline constexpr const char* kSpilled = "a pinned resource that fits is outside video memory";
inline constexpr const char* kOutside = "a required resource is referenced outside video memory";
inline constexpr const char* kNotPrefetched = "a prefetched resource that fits stays outside";
inline constexpr const char* kOverBudget = "committed video memory rises above the budget";
}  // namespace breach

class Referee {
public:
    struct Terms {
        int extra_rounds = 0;  // For what has nothing to do with room, such as a read-back.
        int most_answers = 16;
        // An older request of the same thread is waiting, and goes first.
        bool is_behind_another = false;
        // The same request was given up earlier, so the manager may be counting on from there.
        bool is_resumed = false;
    };

    explicit Referee(const Terms& terms) : terms_(terms) {}

    // `fit` is that of the call which gave the answer. Throws Failure.
    void judge(const Fit& fit, vidmm_result answer);

    // For a cause that the promise leaves out.
    void allow_another_round() { ++terms_.extra_rounds; }
    // The batch has brought back what was paged out for the request, so it has yet to be crowded
    // out.
    void forget_crowding() { crowded_calls_ = 0; }

    [[nodiscard]] int rounds() const { return rounds_; }

private:
    void judge_refusal(const Fit& fit, vidmm_result answer) const;

    Terms terms_;
    int rounds_ = 0;                          // Answers that asked for another call.
    bool has_asked_for_relocations_ = false;  // When it did not fit without them.
    int crowded_allowance_ = kPromisedRounds;
    // These three count from the last call with another verdict.
    int submits_while_fitting_ = 0;
    int maintains_while_fitting_ = 0;
    int crowded_calls_ = 0;
};

}  // namespace vidmm::test::simulation
