// A program that records into one batch, answers "submit first" as the manual says, and counts how
// often it had to.
#pragma once

#include <functional>

#include "support/rig.hpp"

namespace vidmm::test {

class BatchProgram {
public:
    struct Outcome {
        vidmm_result result;  // Still positive if the program gave up.
        int rounds;
    };

    explicit BatchProgram(Rig& rig);
    ~BatchProgram() { vidmm_abandon(batch_); }
    BatchProgram(const BatchProgram&) = delete;
    BatchProgram& operator=(const BatchProgram&) = delete;

    [[nodiscard]] vidmm_batch batch() const { return batch_; }

    // `prologue` runs before each call.
    Outcome ask(const Call& call, const std::function<void()>& prologue = nullptr);
    // References them for writing in one call, which gives them contents.
    Outcome ask_for(const Resources& resources, const std::function<void()>& prologue = nullptr);

    // These throw Failure unless each call succeeds within the rounds that a fitting one may take.
    void require(const Call& call);
    void use(const Resources& resources);
    vidmm_resource create(const Spec& spec);
    // Each is written by a batch of its own.
    Resources create_written(uint64_t count, const Spec& spec);

    // Submits the batch and begins another.
    void submit();
    // Submits, waits for the frame before the last two, and maintains.
    void end_frame();

private:
    Rig& rig;
    vidmm_batch batch_{};
    uint64_t submitted_ = 0;
    std::vector<uint64_t> frames_;
};

// Throws Failure unless the outcome is that result, after at most so many rounds.
void require_outcome(const BatchProgram::Outcome& outcome, vidmm_result result, int most_rounds);

}  // namespace vidmm::test
