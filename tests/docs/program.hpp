// The program of a reader of the manual. Its "draws" copy every byte that they are given, and the
// copies are compared with what was loaded. One exists at a time.
#pragma once

#include <deque>
#include <map>

#include "docs/program.h"
#include "support/rig.hpp"

namespace vidmm::test {

enum class Submission { by_manager, by_ticket };

// What a resource was made as, and the seed of its pattern.
struct Contents {
    Spec spec;
    uint64_t seed = 0;

    [[nodiscard]] Bytes bytes() const { return pattern(seed, spec, parts_of(spec)[0]); }
};

class Program {
public:
    Program(const Pages& manual, const RigOptions& options,
            Submission submission = Submission::by_manager);
    ~Program();
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;

    // ---- Through the pages' functions. A texture's tag is its descriptor's index.

    vidmm_resource load(const Spec& spec);
    void create_constants(Spec spec = {});
    void add_texture(vidmm_resource set, vidmm_resource texture);
    void draw_object(vidmm_resource texture, vidmm_resource mesh);
    void draw_from_set(vidmm_resource set, vidmm_resource texture, vidmm_resource mesh);
    KeptTexture load_in_step(int step, const Spec& spec);
    void draw_in_step(int step, const KeptTexture& texture);
    // The texture lasts as long as the program.
    const OwnTexture* load_own(const Spec& spec);
    // A frame: relocates and draws, in one submission without a ticket.
    void draw_own(std::span<const OwnTexture* const> textures);

    // Waits for the GPU, and compares what it drew. Differences are reported to the rig.
    void verify();
    // Calls of vidmm_maintain so far.
    uint64_t maintenances();

    // ---- For the functions of program.h

    VkCommandBuffer begin_commands();
    void end_commands();
    vidmm_result submit(vidmm_batch batch, VkCommandBuffer commands);
    void stage(VkImage image, const void* pixels, uint64_t size);
    // Each takes the next of what the current draw should see.
    void read(VkCommandBuffer commands, const vidmm_image_handles& image);
    void read(VkCommandBuffer commands, const vidmm_buffer_range& range);

    const Pages& manual;
    Rig rig;
    std::map<uint64_t, vidmm_image_handles> descriptors;
    std::vector<VkImage> replaced_images;  // Destroyed with the program.
    int submissions = 0;
    int submissions_put_off = 0;

private:
    Contents next_contents(const Spec& spec) { return {spec, ++last_seed_}; }
    Scratch expect_copy(const Contents& contents);
    Contents take_expected();
    void submit_unmanaged();
    void transition(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to);

    const Submission submission_;
    std::deque<Recording> recordings_;  // The last is open, if any is.
    std::map<vidmm_resource, Contents> contents_;
    std::deque<Contents> expected_;
    std::vector<OwnTexture*> own_textures_;
    Spec staged_;
    uint64_t last_seed_ = 0;
    int tries_since_progress_ = 0;
};

}  // namespace vidmm::test
