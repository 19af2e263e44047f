#include "support/batch_program.hpp"

namespace vidmm::test {
namespace {

constexpr int kRoundsBeforeGivingUp = 20;
constexpr int kRoundsOfAFittingCall = 2;

}  // namespace

BatchProgram::BatchProgram(Rig& rig) : rig(rig) {
    OK(vidmm_begin(rig.mm, kGraphics, &batch_));
}

BatchProgram::Outcome BatchProgram::ask(const Call& call, const std::function<void()>& prologue) {
    for (int rounds = 0;; ++rounds) {
        if (prologue) prologue();
        const vidmm_result result = rig.attempt(call);
        if (result != VIDMM_SUBMIT_FIRST || rounds == kRoundsBeforeGivingUp)
            return {result, rounds};
        submit();
        OK(vidmm_flush(rig.mm, VIDMM_ALL_QUEUES));
    }
}

BatchProgram::Outcome BatchProgram::ask_for(const Resources& resources,
                                            const std::function<void()>& prologue) {
    std::vector<vidmm_use_item> items;
    for (const vidmm_resource resource : resources) items.push_back({resource, VIDMM_WRITE});
    const auto count = static_cast<uint32_t>(items.size());
    return ask(CALL(vidmm_use(batch_, count, items.data(), nullptr)), prologue);
}

void BatchProgram::require(const Call& call) {
    require_outcome(ask(call), VIDMM_OK, kRoundsOfAFittingCall);
}

void BatchProgram::use(const Resources& resources) {
    require_outcome(ask_for(resources), VIDMM_OK, kRoundsOfAFittingCall);
}

vidmm_resource BatchProgram::create(const Spec& spec) {
    vidmm_resource resource = 0;
    require(CALL(create_resource(rig.mm, spec, &resource)));
    rig.adopt(resource, spec);
    return resource;
}

Resources BatchProgram::create_written(uint64_t count, const Spec& spec) {
    Resources resources(count);
    for (vidmm_resource& resource : resources) {
        resource = create(spec);
        use({resource});
        submit();
    }
    return resources;
}

void BatchProgram::submit() {
    SERVED(vidmm_submit(batch_, VK_NULL_HANDLE, &submitted_));
    OK(vidmm_begin(rig.mm, kGraphics, &batch_));
}

void BatchProgram::end_frame() {
    SERVED(vidmm_submit(batch_, VK_NULL_HANDLE, &submitted_));
    frames_.push_back(submitted_);
    if (frames_.size() > 2) {
        OK(vidmm_wait(rig.mm, kGraphics, frames_[frames_.size() - 3], VIDMM_NO_LIMIT));
    }
    rig.maintain();
    OK(vidmm_begin(rig.mm, kGraphics, &batch_));
}

void require_outcome(const BatchProgram::Outcome& outcome, vidmm_result result, int most_rounds) {
    if (outcome.result == result && outcome.rounds <= most_rounds) return;
    throw Failure(std::string("a call gave ") + vidmm_result_name(outcome.result) + " after " +
                  std::to_string(outcome.rounds) + " rounds, not " + vidmm_result_name(result) +
                  " after at most " + std::to_string(most_rounds));
}

}  // namespace vidmm::test
