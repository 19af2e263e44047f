// The faults that a scenario plants between the large simulation and the manager.
#include "api/simulation/large/large_simulation.hpp"
#include "api/simulation/large/mappings.hpp"

namespace vidmm::test::simulation {

RigOptions LargeSimulation::planted_options() const {
    RigOptions options = setting_.rig_options();
    options.adjust = watch_mappings;
    if (scenario_.plant == Plant::no_moves) options.flags = VIDMM_MANAGER_NO_MOVES;
    if (scenario_.plant == Plant::smaller_heap) options.video_heap = setting_.budget / 4 * 3;
    if (scenario_.plant == Plant::larger_budget) options.budget += options.budget / 50;
    return options;
}

Spec LargeSimulation::planted_spec(Spec spec) const {
    if (scenario_.plant == Plant::not_required && spec.residence == VIDMM_REQUIRED) {
        spec.residence = VIDMM_PREFERRED;
    }
    if (scenario_.plant == Plant::spill && spec.residence == VIDMM_PINNED && spec.flags == 0) {
        spec.intent = VIDMM_INTENT_UPLOAD;
    }
    return spec;
}

vidmm_result LargeSimulation::planted_call(const Request& request, int round) {
    const Plant plant = scenario_.plant;
    if (step_ % 16 == 0) {
        if (plant == Plant::refusal) return VIDMM_ERROR_OUT_OF_VIDEO_MEMORY;
        if (plant == Plant::third_round && round <= kPromisedRounds) return VIDMM_SUBMIT_FIRST;
        if (plant == Plant::maintenance && round < 2) return VIDMM_MAINTAIN_FIRST;
    }
    const vidmm_result answer = rig.attempt(CALL(request.call()));
    const bool blames_video = answer == VIDMM_ERROR_OUT_OF_VIDEO_MEMORY;
    if (!blames_video && answer != VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY) return answer;

    if (plant == Plant::late_refusal && round == 0) return VIDMM_SUBMIT_FIRST;
    if (plant == Plant::no_refusal && round != 0) return VIDMM_SUBMIT_FIRST;
    if (plant == Plant::endless_maintenance && round != 0) return VIDMM_MAINTAIN_FIRST;
    if (plant == Plant::dropped_offers) OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
    if (plant != Plant::wrong_heap) return answer;
    return blames_video ? VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY : VIDMM_ERROR_OUT_OF_VIDEO_MEMORY;
}

void LargeSimulation::planted_accept(vidmm_resource memory) {
    const vidmm_batch accepting = batch();
    OK(scenario_.plant == Plant::declines ? vidmm_decline(rig.mm, memory)
                                          : vidmm_accept(accepting, memory));
}

vidmm_result LargeSimulation::planted_pin(vidmm_resource resource, decltype(&vidmm_pin) function) {
    return scenario_.plant == Plant::no_pins ? VIDMM_OK : function(rig.mm, resource);
}

}  // namespace vidmm::test::simulation
