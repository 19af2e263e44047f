// What makes vidmm_resource_info.is_written true, and what makes it false again.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kEveryKind[] = {{},
                               {.residence = VIDMM_PINNED},
                               {.intent = VIDMM_INTENT_UPLOAD},
                               {.flags = VIDMM_CREATE_SLICE},
                               {.flags = VIDMM_CREATE_DYNAMIC},
                               {.size = 4 * MiB, .residence = VIDMM_STABLE},
                               {.format = kRgba8},
                               {.format = kRgba8, .residence = VIDMM_PINNED},
                               {.format = kRgba8, .flags = VIDMM_CREATE_DYNAMIC}};

bool is_written(Rig& rig, vidmm_resource resource) {
    return rig.query(resource).is_written == VK_TRUE;
}

// Does `action` to a new resource of each kind.
void expect_written_after(bool expected, const std::function<void(Rig&, vidmm_resource)>& action) {
    Rig rig;
    for (const Spec& spec : kEveryKind) {
        SCOPED_TRACE(&spec - kEveryKind);
        const vidmm_resource resource = rig.create(spec);
        EXPECT_FALSE(is_written(rig, resource));
        action(rig, resource);
        EXPECT_EQ(is_written(rig, resource), expected);
        rig.set_budget(1);
        rig.frames(2);
        rig.set_budget(0);
        rig.draw({resource});
        EXPECT_EQ(is_written(rig, resource), expected);
        rig.destroy(resource);
        rig.frames(1);
    }
}

TEST(Written, ByAnUpload) {
    expect_written_after(true, [](Rig& rig, vidmm_resource resource) { rig.fill(resource); });
}

TEST(Written, ByAWriteLock) {
    expect_written_after(
        true, [](Rig& rig, vidmm_resource resource) { rig.unlock(resource, rig.lock(resource)); });
}

TEST(Written, FromTheMomentThatABatchReferencesItForWriting) {
    expect_written_after(true, [](Rig& rig, vidmm_resource resource) {
        Work work(rig);
        work.use(resource);
        work.use(resource, VIDMM_WRITE);
        EXPECT_TRUE(is_written(rig, resource));
        work.submit();
    });
}

TEST(Written, NotByABatchThatWasAbandoned) {
    expect_written_after(false, [](Rig& rig, vidmm_resource resource) {
        Work work(rig);
        work.use(resource, VIDMM_WRITE);
    });
}

TEST(Written, StillAfterALaterBatchWasAbandoned) {
    expect_written_after(true, [](Rig& rig, vidmm_resource resource) {
        Work first(rig);
        Work second(rig);
        first.use(resource, VIDMM_WRITE);
        second.use(resource, VIDMM_WRITE);
        second.abandon();
        EXPECT_TRUE(is_written(rig, resource));
        first.submit();
    });
}

TEST(Written, NotByAUseThatIsRefused) {
    expect_written_after(false, [](Rig& rig, vidmm_resource resource) {
        rig.draw({resource});
        Work work(rig);
        work.use(resource);
        const vidmm_use_item items[] = {{resource, VIDMM_WRITE}, {0, VIDMM_READ}};
        GIVES(VIDMM_ERROR_NULL_HANDLE, vidmm_use(work.batch(), 2, items, nullptr));
        work.submit();
    });
}

TEST(Written, NotByReadingOrByARefusedUpload) {
    expect_written_after(false, [](Rig& rig, vidmm_resource resource) {
        rig.draw({resource});
        rig.unlock(resource, rig.lock(resource, VIDMM_LOCK_READ_ONLY));
        rig.download(resource, parts_of(rig.spec_of(resource))[0]);
        GIVES(VIDMM_ERROR_BAD_SIZE, vidmm_upload(rig.mm, resource, nullptr, "x", 1));
    });
}

TEST(Written, ByAFlushAStreamOrAReadBack) {
    Rig rig;
    const vidmm_resource mapped =
        rig.create({.residence = VIDMM_PINNED, .intent = VIDMM_INTENT_UPLOAD});
    OK(vidmm_flush_mapped(rig.mm, mapped, 0, 0));
    EXPECT_TRUE(is_written(rig, mapped));

    const vidmm_resource streamed = rig.create({});
    SERVED(vidmm_stream(rig.mm, kTransfer, streamed, nullptr, pattern(1, 4 * KiB).data(), 4 * KiB));
    EXPECT_TRUE(is_written(rig, streamed));

    const vidmm_resource target = rig.create({.intent = VIDMM_INTENT_READBACK});
    SERVED(vidmm_read_back(rig.mm, mapped, nullptr, target, 0));
    EXPECT_TRUE(is_written(rig, target));
}

TEST(Written, NoLongerOnceAnOfferIsDiscarded) {
    Rig rig;
    for (const Spec& spec : kEveryKind) {
        if (spec.residence == VIDMM_STABLE) continue;
        SCOPED_TRACE(&spec - kEveryKind);
        const vidmm_resource resource = rig.create_filled(spec);
        rig.offer({resource});
        ASSERT_EQ(rig.reclaim(resource), VIDMM_INTACT);
        EXPECT_TRUE(is_written(rig, resource));
        rig.offer({resource});
        rig.trim();
        ASSERT_EQ(rig.reclaim(resource), VIDMM_DISCARDED);
        rig.draw({resource});
        EXPECT_FALSE(is_written(rig, resource));
        rig.fill(resource);
        EXPECT_TRUE(is_written(rig, resource));
    }
}

TEST(Written, ASpareDoesNotPassItOn) {
    Rig rig;
    for (int round = 0; round < 6; ++round) {
        const vidmm_resource image = rig.create({.format = kRgba8});
        EXPECT_FALSE(is_written(rig, image));
        rig.fill(image);
        rig.destroy(image);
        rig.frames(1);
    }
}

}  // namespace
}  // namespace vidmm::test
