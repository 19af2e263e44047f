#include "api/simulation/referee.hpp"

namespace vidmm::test::simulation {
namespace {

void hold_to(bool is_kept, const char* breach, const Fit& fit, vidmm_result answer) {
    if (is_kept) return;
    throw Failure(std::string(breach) + ": " + fit.describe() + ", and the answer is " +
                  vidmm_result_name(answer));
}

}  // namespace

void Referee::judge(const Fit& fit, vidmm_result answer) {
    if (fit.verdict != Verdict::fits) submits_while_fitting_ = maintains_while_fitting_ = 0;
    crowded_calls_ = fit.verdict == Verdict::crowded ? crowded_calls_ + 1 : 0;
    if (answer < 0) return judge_refusal(fit, answer);

    hold_to(fit.verdict != Verdict::cannot_fit, breach::kNotRefused, fit, answer);
    if (answer == VIDMM_OK) return;
    REQUIRE(answer == VIDMM_SUBMIT_FIRST || answer == VIDMM_MAINTAIN_FIRST);
    hold_to(++rounds_ <= terms_.most_answers, breach::kEndless, fit, answer);
    if (answer == VIDMM_MAINTAIN_FIRST && fit.has_members) crowded_allowance_ = kPromisedRounds + 1;
    hold_to(crowded_calls_ <= crowded_allowance_, breach::kStillCrowded, fit, answer);
    if (fit.verdict != Verdict::fits) {
        has_asked_for_relocations_ |= answer == VIDMM_MAINTAIN_FIRST && fit.has_raw;
        return;
    }
    const int turns = terms_.is_behind_another ? 2 : 1;
    if (answer == VIDMM_SUBMIT_FIRST) {
        hold_to(++submits_while_fitting_ <= turns * kPromisedRounds + terms_.extra_rounds,
                breach::kSlow, fit, answer);
    } else if (!has_asked_for_relocations_ && !(terms_.is_behind_another && fit.has_raw)) {
        // Otherwise it waits for relocations that were needed, by itself or by the other request.
        hold_to(fit.has_members && ++maintains_while_fitting_ <= turns, breach::kMaintained, fit,
                answer);
    }
}

void Referee::judge_refusal(const Fit& fit, vidmm_result answer) const {
    const bool blames_system = answer == VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY;
    hold_to(blames_system || answer == VIDMM_ERROR_OUT_OF_VIDEO_MEMORY,
            "the error is not about memory", fit, answer);
    hold_to(fit.may_blame_video || fit.may_blame_system, breach::kRefused, fit, answer);
    hold_to(!fit.fits_alone || rounds_ >= kPromisedRounds || terms_.is_resumed,
            breach::kRefusedEarly, fit, answer);
    hold_to(blames_system ? fit.may_blame_system : fit.may_blame_video, breach::kWrongHeap, fit,
            answer);
}

}  // namespace vidmm::test::simulation
