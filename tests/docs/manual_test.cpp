// Runs the code of Getting started and of the VMA guide in less video memory than it draws from.
#include <algorithm>
#include <array>

#include "docs/program.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr uint64_t kBudget = 4 * MiB;
constexpr int kFrames = 3;
constexpr Spec kTexture{.format = kRgba8, .width = 256, .height = 256, .name = "texture"};
constexpr uint64_t kTexturesInBudget = kBudget / (256 * KiB);
constexpr Spec kMesh{.size = 512 * KiB, .residence = VIDMM_REQUIRED, .name = "mesh"};
constexpr std::array kBothWays{Submission::by_manager, Submission::by_ticket};

RigOptions short_of_memory(Driver driver) {
    return {.driver = driver, .budget = kBudget, .staging_limit = 1 * MiB};
}

// The message of the Failure that ends `body`.
std::string failure_of(const std::function<void()>& body) {
    try {
        body();
    } catch (const Failure& failure) {
        return failure.what();
    }
    return "none";
}

bool has_problem(Program& program, const char* words) {
    return std::ranges::any_of(program.rig.take_problems(), [&](const std::string& problem) {
        return problem.find(words) != std::string::npos;
    });
}

// ---- Getting started

void draw_twice_the_budget(Program& program) {
    program.manual.begin();
    program.create_constants({.max_versions = 3});
    Resources textures;
    Resources meshes;
    for (uint64_t i = 0; i < kBudget / kMesh.size * 3 / 2; ++i) {
        textures.push_back(program.load(kTexture));
        meshes.push_back(program.load(kMesh));
    }
    const int loading = program.submissions;
    EXPECT_GT(loading, 0);

    for (int frame = 0; frame < kFrames; ++frame) {
        for (size_t i = 0; i < meshes.size(); ++i) program.draw_object(textures[i], meshes[i]);
        program.rig.destroy(textures.back());
        textures.back() = program.load(kTexture);
        program.manual.end_frame();
    }
    EXPECT_GT(program.submissions - loading, 2 * kFrames);
    program.manual.submit();
    program.verify();
}

struct Table {
    vidmm_resource set = 0;
    Resources textures;
};

Table fill_budget_with_set(Program& program) {
    program.manual.begin();
    Table table{program.rig.create_set()};
    for (Spec spec = kTexture; spec.tag < kTexturesInBudget; ++spec.tag) {
        table.textures.push_back(program.load(spec));
        program.add_texture(table.set, table.textures.back());
    }
    program.create_constants();
    return table;
}

// Room for the mesh can be had only by moving members.
void draw_mesh_beside_full_set(Program& program) {
    const Table table = fill_budget_with_set(program);
    const vidmm_resource small = program.load({.name = "small mesh"});
    const vidmm_resource mesh = program.load(kMesh);
    const vidmm_resource loose = program.load(kTexture);
    program.draw_from_set(table.set, table.textures[0], small);
    REQUIRE(program.maintenances() == 0);
    program.draw_object(loose, mesh);
    EXPECT_GT(program.maintenances(), 0U);

    for (int frame = 0; frame < kFrames; ++frame) {
        for (const vidmm_resource texture : table.textures) {
            program.draw_from_set(table.set, texture, texture == table.textures[0] ? mesh : small);
        }
        program.manual.end_frame();
    }
    program.manual.submit();
    program.verify();
}

// The batch needs an upload that only the transfer queue can carry.
void draw_from_another_queues_upload(Program& program) {
    program.manual.begin();
    program.create_constants();
    const vidmm_resource texture = program.load(kTexture);
    program.draw_object(
        texture, program.load({.flags = VIDMM_CREATE_SLICE, .queue = kTransfer, .name = "slice"}));
    program.manual.submit();
    // The graphics queue goes first if nothing holds it.
    while (program.rig.host().step(kGraphics)) {
    }
    program.verify();
}

// Submitting the graphics queue's batch frees none of this staging.
void load_past_staging_limit_on_another_queue(Program& program) {
    program.manual.begin();
    program.create_constants();
    const vidmm_resource texture = program.load(kTexture);
    Resources slices(8);
    for (vidmm_resource& slice : slices) {
        slice = program.load({.size = 256 * KiB, .flags = VIDMM_CREATE_SLICE, .queue = kTransfer});
    }
    EXPECT_GT(program.submissions, 0);
    for (const vidmm_resource slice : slices) program.draw_object(texture, slice);
    program.manual.submit();
    program.verify();
}

}  // namespace

TEST_ON_BOTH(Manual, TheFrameLoopDrawsTwiceItsBudget) {
    for (const Submission submission : kBothWays) {
        Program program(kAsPrinted, short_of_memory(driver), submission);
        draw_twice_the_budget(program);
        EXPECT_GT(program.rig.stats().paged_in_bytes, kBudget);
    }
}

TEST_ON_BOTH(Manual, TheFrameLoopFindsRoomForAMeshBesideASetThatFillsTheBudget) {
    for (const Submission submission : kBothWays) {
        Program program(kAsPrinted, short_of_memory(driver), submission);
        draw_mesh_beside_full_set(program);
    }
}

TEST_ON_BOTH(Manual, LoadingFindsRoomForPinnedResourcesBesideASetThatFillsTheBudget) {
    for (Spec spec : {kTexture, kMesh}) {
        Program program(kAsPrinted, short_of_memory(driver));
        const Table table = fill_budget_with_set(program);
        const vidmm_resource small = program.load({.name = "small mesh"});
        REQUIRE(program.maintenances() == 0);
        spec.residence = VIDMM_PINNED;
        const vidmm_resource pinned = program.load(spec);
        EXPECT_GT(program.maintenances(), 0U);
        EXPECT_TRUE(program.rig.in_video(pinned));

        program.draw_object(spec.is_image() ? pinned : table.textures[0],
                            spec.is_image() ? small : pinned);
        for (const vidmm_resource texture : table.textures) {
            program.draw_from_set(table.set, texture, small);
        }
        program.manual.submit();
        program.verify();
    }
}

TEST(Manual, ASubmissionThatIsPutOffIsMadeAgainAndWaitsForTheOtherQueue) {
    for (const Submission submission : kBothWays) {
        Program program(kAsPrinted, {}, submission);
        draw_from_another_queues_upload(program);
        EXPECT_EQ(program.submissions_put_off, 1);
    }
}

TEST(Manual, ARetryFlushesTheOtherQueues) {
    Program program(kAsPrinted, short_of_memory(Driver::host));
    load_past_staging_limit_on_another_queue(program);
}

TEST(Manual, AnErrorEndsTheLoopBeforeAnythingIsDrawn) {
    Program program(kAsPrinted, short_of_memory(Driver::host));
    Rig& rig = program.rig;
    program.manual.begin();
    program.create_constants();
    const vidmm_resource texture = program.load(kTexture);
    const vidmm_resource huge = program.load({.size = 2 * kBudget, .residence = VIDMM_REQUIRED});
    EXPECT_EQ(failure_of([&] { program.draw_object(texture, huge); }),
              "fatal: VIDMM_ERROR_OUT_OF_VIDEO_MEMORY");
    // Takes the error's message.
    rig.attempt(CALL(VIDMM_ERROR_OUT_OF_VIDEO_MEMORY));
}

TEST(Manual, AFailureOfTheProgramsOwnSubmitIsReportedAndEndsTheLoop) {
    Program program(kAsPrinted, {}, Submission::by_ticket);
    Rig& rig = program.rig;
    program.manual.begin();
    const vidmm_resource mesh = program.load(kMesh);
    rig.emulation().fail_submit(1, VK_ERROR_OUT_OF_HOST_MEMORY);
    EXPECT_EQ(failure_of(program.manual.end_frame), "fatal: VIDMM_ERROR_VULKAN");
    EXPECT_EQ(rig.query(mesh).busy, VK_TRUE);
    OK(vidmm_flush(rig.mm, kGraphics));
}

// ---- Moving from VMA

namespace {

// Draws twice the budget, and replaces one texture in each frame. Returns those that are left.
Resources run_step(Program& program, int step) {
    const bool has_batches = step > 1;
    if (has_batches) program.manual.begin();
    std::vector<KeptTexture> textures(2 * kTexturesInBudget);
    for (KeptTexture& texture : textures) texture = program.load_in_step(step, kTexture);

    for (int frame = 0; frame < kFrames; ++frame) {
        for (const KeptTexture& texture : textures) program.draw_in_step(step, texture);
        // Without batches the program must wait for the GPU before it destroys.
        if (!has_batches) program.verify();
        program.rig.destroy(textures.front().resource);
        textures.front() = program.load_in_step(step, kTexture);
        if (has_batches) program.manual.end_frame();
    }
    if (has_batches) program.manual.submit();
    program.verify();
    return program.rig.children(0);
}

// Loads three times the budget, and draws the textures that found no room, and then all. Returns
// the share of the former that has come into video memory by then.
double keep_own_objects(Program& program) {
    std::vector<const OwnTexture*> textures(3 * kTexturesInBudget);
    for (const OwnTexture*& texture : textures) texture = program.load_own(kTexture);
    const std::span hot = std::span(textures).last(kTexturesInBudget / 4);
    Resources memories;
    for (const OwnTexture* texture : hot)
        memories.push_back(program.manual.handles_of(texture).resource);
    REQUIRE(program.rig.count_in_video(memories) == 0);

    for (int frame = 0; frame < 16; ++frame) {
        program.draw_own(hot);
        if (frame % 2 == 1) program.verify();
    }
    program.draw_own(textures);
    program.verify();
    return static_cast<double>(program.rig.count_in_video(memories)) /
           static_cast<double>(hot.size());
}

}  // namespace

TEST_ON_BOTH(Manual, KeepingYourObjectsPagesInWhatIsDrawn) {
    Program program(kAsPrinted, short_of_memory(driver));
    EXPECT_EQ(keep_own_objects(program), 1);
    EXPECT_LE(program.rig.emulation().local_usage().peak, kBudget);
}

TEST_ON_BOTH(Manual, VmaStep1PinsEverythingAndSubmitsNothing) {
    Program program(kAsPrinted, short_of_memory(driver));
    const Resources textures = run_step(program, 1);
    EXPECT_LT(program.rig.count_in_video(textures), textures.size());
    EXPECT_EQ(vidmm_pending_queues(program.rig.mm), 0U);
}

TEST_ON_BOTH(Manual, VmaStep2UploadsAndDestroysWithoutWaiting) {
    Program program(kAsPrinted, short_of_memory(driver), Submission::by_ticket);
    const Resources textures = run_step(program, 2);
    EXPECT_LT(program.rig.count_in_video(textures), textures.size());
    EXPECT_EQ(program.rig.moved_bytes(), 0U);
}

TEST_ON_BOTH(Manual, VmaStep3LetsTexturesMove) {
    Program program(kAsPrinted, short_of_memory(driver), Submission::by_ticket);
    run_step(program, 3);
    EXPECT_GT(program.rig.moved_bytes(), 0U);
}

// ---- The same programs notice faults that are planted in the pages

TEST(ManualWithAFault, ARetryThatDoesNotMaintainNeverEnds) {
    Program program(kWithoutMaintaining, short_of_memory(Driver::host));
    EXPECT_EQ(failure_of([&] { draw_mesh_beside_full_set(program); }), "the loop never ends");
}

TEST(ManualWithAFault, DescriptorsThatAreNotRewrittenDrawWrongBytes) {
    Program program(kWithoutChanges, short_of_memory(Driver::host));
    draw_mesh_beside_full_set(program);
    EXPECT_TRUE(has_problem(program, "texture, as drawn"));
}

TEST(ManualWithAFault, ARelocationThatIsNotCopiedDrawsWrongBytes) {
    Program program(kWithoutCopying, short_of_memory(Driver::host));
    keep_own_objects(program);
    EXPECT_TRUE(has_problem(program, "texture, as drawn"));
}

TEST(ManualWithAFault, OwnObjectsThatAreNotTouchedStayOutside) {
    Program program(kWithoutTouching, short_of_memory(Driver::host));
    EXPECT_EQ(keep_own_objects(program), 0);
}

TEST(ManualWithAFault, ARetryThatDoesNotFlushNeverEnds) {
    Program program(kWithoutFlushing, short_of_memory(Driver::host));
    EXPECT_EQ(failure_of([&] { load_past_staging_limit_on_another_queue(program); }),
              "the loop never ends");
}

TEST(ManualWithAFault, ASubmitThatDoesNotFlushNeverEnds) {
    Program program(kWithoutFlushing, {});
    EXPECT_EQ(failure_of([&] { draw_from_another_queues_upload(program); }), "the loop never ends");
}

TEST(ManualWithAFault, ASubmitThatIgnoresTheTicketsWaitsDrawsWrongBytes) {
    Program program(kWithoutWaits, {}, Submission::by_ticket);
    draw_from_another_queues_upload(program);
    EXPECT_TRUE(has_problem(program, "slice, as drawn"));
}

}  // namespace vidmm::test
