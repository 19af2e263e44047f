#include <algorithm>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// A set, and the descriptors that a program would keep for it.
struct Table {
    Table(Rig& rig, const Resources& members) : rig(rig), set(rig.create_set()) {
        for (vidmm_resource member : members) {
            SERVED(vidmm_set_add(rig.mm, set, member, &descriptors[member]));
        }
    }

    size_t maintain() {
        const std::vector<vidmm_change> changes = rig.maintain();
        for (const vidmm_change& change : changes) {
            REQUIRE(change.tag == rig.spec_of(change.resource).tag);
            descriptors.at(change.resource) = change.binding;
        }
        return changes.size();
    }

    void read_all(Work& work) const {
        work.use(set);
        for (const auto& [member, binding] : descriptors) {
            work.expect(binding, rig.spec_of(member), member);
        }
    }

    void frame() {
        maintain();
        Work work(rig);
        read_all(work);
        work.submit();
        rig.drain();
    }

    Rig& rig;
    vidmm_resource set;
    std::map<vidmm_resource, vidmm_binding> descriptors;
};

constexpr Spec kTexture{.format = kRgba8, .width = 256, .height = 256, .tag = 42};

TEST_ON_BOTH(Sets, MembersMoveOnlyInMaintainAndEarlierBatchesKeepTheOldStorage) {
    Rig rig({.driver = driver, .second_graphics_queue = false});
    const Resources textures = rig.create_filled(8, kTexture);
    Table table(rig, textures);
    rig.set_budget(1);
    rig.drain();
    EXPECT_EQ(rig.count_in_video(textures), 8U);

    Work earlier(rig);
    const Table old = table;
    EXPECT_EQ(table.maintain(), 8U);
    EXPECT_EQ(rig.count_in_video(textures), 0U);
    table.frame();
    old.read_all(earlier);
    earlier.submit();
    table.frame();
    EXPECT_EQ(rig.video_committed(), 0U);

    VkImage image = VK_NULL_HANDLE;
    VkImageView view = VK_NULL_HANDLE;
    OK(vidmm_get_image(rig.mm, textures[0], &image));
    OK(vidmm_get_view(rig.mm, textures[0], nullptr, &view));
    EXPECT_EQ(image, table.descriptors[textures[0]].image.image);
    EXPECT_EQ(view, table.descriptors[textures[0]].image.view);
}

TEST(Sets, TouchedMembersDisplaceColdOnesWithinTheMoveLimit) {
    Rig rig({.budget = 4 * MiB, .move_limit = MiB});
    const Resources textures = rig.create_filled(32, kTexture);
    Table table(rig, textures);
    Resources hot;
    for (vidmm_resource texture : textures) {
        if (!rig.in_video(texture) && hot.size() < 8) hot.push_back(texture);
    }
    ASSERT_EQ(hot.size(), 8U);
    for (int frame = 0; frame < 30; ++frame) {
        OK(vidmm_touch(rig.mm, 8, hot.data()));
        const uint64_t before = rig.moved_bytes();
        table.frame();
        EXPECT_LE(rig.moved_bytes() - before, MiB);
    }
    EXPECT_EQ(rig.count_in_video(hot), 8U);
    EXPECT_LE(rig.emulation().local_usage().peak, 4 * MiB);
}

TEST(Sets, MembersInTheWayAskForMaintain) {
    Rig rig({.budget = 4 * MiB});
    Table table(rig, rig.create_filled(16, kTexture));
    const vidmm_resource large = rig.create({.size = 3 * MiB, .residence = VIDMM_REQUIRED});
    {
        Work work(rig);
        REFUSED_WHEN_SERVED(VIDMM_MAINTAIN_FIRST, nullptr, work.try_use(large));
    }
    EXPECT_GT(table.maintain(), 0U);
    rig.draw({large});
    EXPECT_TRUE(rig.in_video(large));
    table.frame();
}

TEST(Sets, AMemberThatTheGpuCanWriteStaysWhileAnOpenBatchWritesItsSet) {
    Rig rig;
    const Spec spec{.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    const vidmm_resource buffer = rig.create_filled(spec);
    Table table(rig, {buffer});
    rig.set_budget(1);
    Work work(rig);
    work.use(table.set, VIDMM_WRITE);
    EXPECT_EQ(table.maintain(), 0U);
    work.write(table.descriptors[buffer], spec, {}, pattern(2, spec.size));
    work.submit();
    EXPECT_EQ(table.maintain(), 1U);
    rig.verify(buffer, 2);
}

TEST(Sets, ABatchThatNamedTheSetKeepsRemovedAndDestroyedMembersValid) {
    Rig rig;
    const Resources textures = rig.create_filled(3, kTexture);
    Table table(rig, textures);
    Work work(rig);
    table.read_all(work);
    EXPECT_TRUE(rig.query(textures[0]).busy);
    OK(vidmm_set_remove(rig.mm, table.set, textures[0]));
    rig.offer({textures[0]});
    rig.destroy(textures[1]);
    rig.destroy(table.set);
    rig.set_budget(1);
    rig.frames(2);
    OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
    EXPECT_EQ(rig.query(textures[0]).offer_state, VIDMM_STATE_OFFER_PENDING);
    work.submit();
    rig.frames(3);
    EXPECT_EQ(rig.video_committed(), 0U);
    rig.verify(textures[2]);
}

TEST(Sets, AnUploadToAMemberFollowsWorkThatNamedTheSet) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled({.intent = VIDMM_INTENT_UPLOAD});
    Table table(rig, {buffer});
    Work work(rig);
    table.read_all(work);
    const Bytes bytes = pattern(2, 4 * KiB);
    GIVES(VIDMM_SUBMIT_FIRST, vidmm_upload(rig.mm, buffer, nullptr, bytes.data(), bytes.size()));
    work.submit();
    GIVES(VIDMM_STILL_DRAWING, rig.try_lock(buffer, {.flags = VIDMM_LOCK_DO_NOT_WAIT}));
    rig.fill(buffer, 2);
    rig.verify(buffer, 2);
}

TEST(Sets, AResourceInTwoSetsIsListedOnceAndStaysAMemberOfTheOther) {
    Rig rig;
    const vidmm_resource texture = rig.create_filled(kTexture);
    Table first(rig, {texture});
    const vidmm_resource second = rig.create_set({texture});
    rig.set_budget(1);
    EXPECT_EQ(first.maintain(), 1U);
    rig.destroy(second);
    GIVES(VIDMM_ERROR_SET_MEMBER, vidmm_offer(rig.mm, 1, &texture, VIDMM_OFFER_LOW));
    first.frame();
    OK(vidmm_set_remove(rig.mm, first.set, texture));
    rig.offer({texture});
}

TEST(Sets, RequiredMembersPastTheBudgetAreANamedError) {
    Rig rig({.budget = 4 * MiB});
    const Spec spec{.size = MiB, .residence = VIDMM_REQUIRED, .name = "heightmap"};
    const Resources members = rig.create_filled(4, spec);
    Table table(rig, members);
    const vidmm_resource extra = rig.create(spec);
    REFUSED_WHEN_SERVED(VIDMM_ERROR_SET_OVER_BUDGET, "heightmap",
                        vidmm_set_add(rig.mm, table.set, extra, nullptr));

    rig.set_budget(2 * MiB);
    uint32_t count = 0;
    const vidmm_change* changes = nullptr;
    GIVES(VIDMM_ERROR_SET_OVER_BUDGET, vidmm_maintain(rig.mm, kGraphics, &count, &changes));
    EXPECT_EQ(rig.count_in_video(members), 4U);
    rig.verify(members);
}

}  // namespace
}  // namespace vidmm::test
