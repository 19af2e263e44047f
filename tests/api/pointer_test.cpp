// Pointers into mapped buffers, while the manager has copies of its own to make.
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kStream{.size = MiB, .intent = VIDMM_INTENT_STREAM, .name = "stream"};

// Names the buffer as a program would, and returns the pointer that it is given.
void* pointer_in(Rig& rig, Work& work, vidmm_resource buffer) {
    vidmm_buffer_range range{};
    SERVED(vidmm_use_buffer(work.batch(), buffer, VIDMM_READ, &range));
    return range.data;
}

// The pointer must show one pattern, and another that is written through it must last.
void check_pointer(Rig& rig, vidmm_resource buffer, uint64_t seed, uint64_t new_seed) {
    const uint64_t size = rig.spec_of(buffer).size;
    Work work(rig);
    void* data = pointer_in(rig, work, buffer);
    EXPECT_TRUE(has_pattern(data, seed, size));
    write_pattern(data, new_seed, size);
    OK(vidmm_flush_mapped(rig.mm, buffer, 0, 0));
    work.expect(buffer, new_seed);
    work.submit();
    rig.drain();
    rig.verify(buffer, new_seed);
}

TEST_ON_BOTH(Pointers, OfAMemberShowItsBytesAsSoonAsMaintainListsIt) {
    Rig rig({.driver = driver, .profile = Profile::rebar});
    const vidmm_resource buffer = rig.create(kStream);
    const vidmm_resource set = rig.create_set();
    vidmm_binding binding{};
    OK(vidmm_set_add(rig.mm, set, buffer, &binding));
    uint64_t seed = 1;
    write_pattern(binding.buffer.data, seed, MiB);
    for (const uint64_t budget : {MiB / 2, 64 * MiB}) {
        rig.set_budget(budget);
        OK(vidmm_touch(rig.mm, 1, &buffer));
        const std::vector<vidmm_change> changes = rig.maintain();
        ASSERT_EQ(changes.size(), 1U);
        EXPECT_EQ(rig.in_video(buffer), budget > MiB);
        EXPECT_TRUE(has_pattern(changes[0].binding.buffer.data, seed, MiB));
        write_pattern(changes[0].binding.buffer.data, ++seed, MiB);
        rig.draw({set});
        rig.drain();
        rig.verify(buffer, seed);
    }
}

TEST(Pointers, AMemberThatTheGpuIsWritingMovesAfterwardsWhenACallNeedsItsRoom) {
    Rig rig({.profile = Profile::rebar, .budget = 2 * MiB});
    Spec spec = kStream;
    spec.size = 2 * MiB;
    spec.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    const vidmm_resource member = rig.create_filled(spec);
    const vidmm_resource set = rig.create_set({member});
    const vidmm_resource mesh = rig.create({.size = MiB, .residence = VIDMM_REQUIRED});
    vidmm_binding binding{};
    OK(vidmm_get_buffer(rig.mm, member, &binding.buffer));
    Work writer(rig);
    writer.use(set, VIDMM_WRITE);
    writer.write(binding, spec, {.size = spec.size}, pattern(7, spec.size));
    writer.submit();

    Work work(rig);
    GIVES(VIDMM_MAINTAIN_FIRST, work.try_use(mesh));
    work.abandon();
    const std::vector<vidmm_change> changes = rig.maintain();
    ASSERT_EQ(changes.size(), 1U);
    EXPECT_TRUE(has_pattern(changes[0].binding.buffer.data, 7, spec.size));
    rig.draw({mesh});
}

TEST_ON_BOTH(Pointers, FromAUseShowTheBytesAfterPagingEitherWay) {
    for (const vidmm_residence residence : {VIDMM_PREFERRED, VIDMM_REQUIRED}) {
        Rig rig({.driver = driver, .profile = Profile::rebar});
        Spec spec = kStream;
        spec.residence = residence;
        const vidmm_resource buffer = rig.create_filled(spec);
        rig.set_budget(MiB / 2);
        EXPECT_FALSE(rig.in_video(buffer));
        if (residence == VIDMM_REQUIRED) rig.set_budget(0);
        check_pointer(rig, buffer, buffer, 2);
        rig.set_budget(0);
        rig.draw({buffer});
        check_pointer(rig, buffer, 2, 3);
        EXPECT_TRUE(rig.in_video(buffer));
    }
}

TEST(Pointers, AnIdleBufferComesBackFromSystemMemoryWithoutASubmitOrAWait) {
    Rig rig({.profile = Profile::rebar});
    Spec spec = kStream;
    spec.residence = VIDMM_REQUIRED;
    const vidmm_resource buffer = rig.create_filled(spec);
    rig.set_budget(MiB / 2);
    rig.drain();
    rig.set_budget(0);
    Work work(rig);
    vidmm_buffer_range range{};
    OK(vidmm_use_buffer(work.batch(), buffer, VIDMM_READ, &range));
    EXPECT_TRUE(has_pattern(range.data, buffer, MiB));
    EXPECT_EQ(rig.stats().cpu_waits, 0U);
}

TEST(Pointers, IntoAClearedRangeDoNotSpoilWhatIsBeingPagedOutOfIt) {
    Rig rig({.profile = Profile::rebar, .budget = 4 * MiB});
    Spec spec = kStream;
    spec.residence = VIDMM_REQUIRED;
    const Resources first = rig.create_filled(4, spec);
    const vidmm_resource later = rig.create(spec);
    Work work(rig);
    write_pattern(pointer_in(rig, work, later), later, MiB);
    work.submit();
    EXPECT_GT(rig.stats().paged_out_bytes, 0U);
    rig.verify(first);
    rig.verify(later);
}

TEST(Pointers, ShowTheBytesAfterCompactionOfMemoryThatIsNotCoherent) {
    Rig rig({.profile = Profile::noncoherent});
    const Resources kept = rig.destroy_every_second(
        rig.create_filled(64, {.size = 256 * KiB, .intent = VIDMM_INTENT_UPLOAD}));
    for (const vidmm_resource buffer : std::span(kept).first(16)) {
        Work work(rig);
        work.overwrite(buffer, buffer + 1);
        work.submit();
    }
    rig.trim();
    EXPECT_GT(rig.stats().compacted_bytes, 0U);
    for (size_t i = 0; i < kept.size(); ++i) {
        // The GPU's own writes are the program's to invalidate.
        if (i < 16) OK(vidmm_invalidate_mapped(rig.mm, kept[i], 0, 0));
        check_pointer(rig, kept[i], kept[i] + (i < 16 ? 1 : 0), 9);
    }
}

TEST(Pointers, ThatAreKeptAreNotOverwrittenByAnEarlierUpload) {
    Rig rig;
    const vidmm_resource buffer =
        rig.create_filled({.residence = VIDMM_PINNED, .intent = VIDMM_INTENT_UPLOAD});
    vidmm_buffer_range kept{};
    OK(vidmm_get_buffer(rig.mm, buffer, &kept));
    Work work(rig);
    work.expect(buffer);
    const uint64_t value = work.submit();
    rig.fill(buffer, 2);
    OK(vidmm_wait(rig.mm, kGraphics, value, VIDMM_NO_LIMIT));
    EXPECT_TRUE(has_pattern(kept.data, 2, kept.size));
    write_pattern(kept.data, 3, kept.size);
    rig.drain();
    rig.verify(buffer, 3);
}

TEST(Pointers, ShowAnUploadToADynamicBufferThatIsBusy) {
    Rig rig;
    const vidmm_resource buffer = rig.create_filled({.flags = VIDMM_CREATE_DYNAMIC});
    Work earlier(rig);
    earlier.expect(buffer);
    earlier.submit();
    rig.fill(buffer, 2);
    EXPECT_EQ(rig.stats().cpu_waits, 0U);
    check_pointer(rig, buffer, 2, 3);
}

TEST(Pointers, AreHeldBackFromBothEndsOfAReadBack) {
    Rig rig;
    const Spec mapped{.residence = VIDMM_PINNED, .intent = VIDMM_INTENT_READBACK};
    const vidmm_resource source = rig.create_filled(mapped);
    const vidmm_resource target = rig.create(mapped);
    OK(vidmm_read_back(rig.mm, source, nullptr, target, 0));
    vidmm_buffer_range range{};
    vidmm_memory_range memory{};
    GIVES(VIDMM_SUBMIT_FIRST, vidmm_get_memory(rig.mm, target, &memory));
    GIVES(VIDMM_SUBMIT_FIRST, vidmm_set_add(rig.mm, rig.create_set(), target, nullptr));
    SERVED(vidmm_get_buffer(rig.mm, source, &range));
    write_pattern(range.data, 5, range.size);
    SERVED(vidmm_get_buffer(rig.mm, target, &range));
    EXPECT_TRUE(has_pattern(range.data, source, range.size));
}

TEST(Pointers, MappedMembersThatEveryFrameWritesStillMeetTheBudget) {
    Rig rig({.profile = Profile::rebar});
    Resources members;
    for (int count = 0; count < 16; ++count) {
        members.push_back(rig.create({.size = 2 * MiB,
                                      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
                                      .intent = VIDMM_INTENT_STREAM}));
    }
    const vidmm_resource set = rig.create_set(members);
    rig.set_budget(8 * MiB);
    uint64_t previous = 0;
    for (int frame = 0; frame < 60; ++frame) {
        Work work(rig);
        work.use(set, VIDMM_WRITE);
        const uint64_t value = work.submit();
        OK(vidmm_wait(rig.mm, kGraphics, std::exchange(previous, value), VIDMM_NO_LIMIT));
        rig.maintain();
    }
    EXPECT_LE(rig.video_committed(), 8 * MiB);
}

TEST(Pointers, AreNotKeptBackByFramesThatWriteAfterTheManagersCopy) {
    Rig rig({.profile = Profile::rebar});
    const vidmm_resource target = rig.create({.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
                                              .residence = VIDMM_PINNED,
                                              .intent = VIDMM_INTENT_READBACK});
    OK(vidmm_read_back(rig.mm, rig.create_filled({.residence = VIDMM_PINNED}), nullptr, target, 0));
    rig.drain();
    Work work(rig);
    const vidmm_use_item item{target, VIDMM_WRITE};
    OK(vidmm_use(work.batch(), 1, &item, nullptr));
    work.submit();
    OK(rig.try_lock(target, {.flags = VIDMM_LOCK_NO_OVERWRITE | VIDMM_LOCK_ASYNC}));
}

}  // namespace
}  // namespace vidmm::test
