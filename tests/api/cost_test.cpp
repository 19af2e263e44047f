// What must take constant time touches no more of the manager's memory when there is more of it.
#include "support/page_meter.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// Ten members are replaced in each frame. `names_each` stands for a manager that walks the set.
size_t pages_for_frames_with_a_set(size_t member_count, bool names_each = false) {
    PageMeter meter;
    Rig rig({.backs_memory = false, .allocator = meter.callbacks()});
    const Spec spec{.format = kRgba8, .width = 16, .height = 16};
    Resources members(member_count);
    for (vidmm_resource& member : members) member = rig.create(spec);
    const vidmm_resource set = rig.create_set(members);
    size_t next = 0;
    const auto frame = [&] {
        for (int change = 0; change < 10; ++change) {
            vidmm_resource& member = members[next++];
            OK(vidmm_set_remove(rig.mm, set, member));
            rig.destroy(member);
            member = rig.create(spec);
            OK(vidmm_set_add(rig.mm, set, member, nullptr));
            OK(vidmm_touch(rig.mm, 1, &member));
        }
        rig.draw(names_each ? members : Resources{set});
        rig.frames(1);
    };
    for (int warming = 0; warming < 5; ++warming) frame();
    size_t pages = 0;
    for (int measured = 0; measured < 20; ++measured) pages += meter.pages_touched_by(frame);
    return pages;
}

TEST(Cost, AFrameWithASetOfFiftyThousandTakesWithinTwiceThatOfFiveHundred) {
    const size_t small = pages_for_frames_with_a_set(500);
    EXPECT_LE(pages_for_frames_with_a_set(50'000), 2 * small);
    EXPECT_GT(pages_for_frames_with_a_set(2000, true), 2 * small) << "the meter sees nothing";
}

// The holes are as large as the image, but lie between buffers.
size_t pages_to_place_among(size_t holes, uint64_t granularity) {
    PageMeter meter;
    Rig rig({.backs_memory = false, .granularity = granularity, .allocator = meter.callbacks()});
    Resources buffers(2 * holes);
    for (vidmm_resource& buffer : buffers) buffer = rig.create({.size = 1280});
    rig.destroy_every_second(buffers);
    const auto place = [&] {
        rig.create({.format = kRgba8, .width = 20, .height = 15});
        rig.create({.size = 2000});
    };
    size_t pages = 0;
    for (int measured = 0; measured < 20; ++measured) pages += meter.pages_touched_by(place);
    return pages;
}

TEST(Cost, PlacementIsSlowedNeitherByHolesNorByLargeGranularity) {
    const size_t few = pages_to_place_among(200, KiB);
    EXPECT_LE(pages_to_place_among(10'000, KiB), 2 * few);
    EXPECT_LE(pages_to_place_among(10'000, 64 * KiB), 2 * few);
}

}  // namespace
}  // namespace vidmm::test
