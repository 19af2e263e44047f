// What is set aside for requests that are waiting for room, and how it is given back.
#include "core/parts_rig.hpp"

namespace vidmm::core::test {
namespace {

class Reserving : public testing::Test, public PartsRig {
protected:
    void TearDown() override { EXPECT_NO_THROW(parts.validate()); }

    Reservation& claim(uint64_t key, uint64_t bytes) {
        Reservation& reservation = reservations.find_or_add(key, true);
        reservation.holds_room = true;
        reservation.demand = in_video(bytes);
        return reservation;
    }
    void empty_for(const Reservation& reservation, const Resources& resources) {
        parts.blocks.set_evacuation(*block_of(resources), Evacuation::reservation, reservation.id);
    }
    void pass_frame() {
        parts.timelines.next_frame();
        reservations.age();
    }

    Reservations& reservations = parts.reservations;
};

TEST_F(Reserving, ARetryFindsItsOwnByKeyAndMemory) {
    const Reservation& video = reservations.find_or_add(7, true);
    const Reservation& system = reservations.find_or_add(7, false);
    EXPECT_EQ(&reservations.find_or_add(7, true), &video);
    EXPECT_EQ(&reservations.get(system.id), &system);
    EXPECT_EQ(reservations.find(8, true), nullptr);
    EXPECT_TRUE(video.id != 0 && system.id != 0 && video.id != system.id);
    EXPECT_LT(video.age, system.age);
}

TEST_F(Reserving, OutstandingBytesAreTheClaimsOfAllOthers) {
    const Reservation& first = claim(1, 10 * kMiB);
    claim(2, 3 * kMiB);
    claim(3, 100 * kMiB).holds_room = false;
    EXPECT_EQ(reservations.outstanding(0), in_video(13 * kMiB));
    EXPECT_EQ(reservations.outstanding(first.id), in_video(3 * kMiB));
}

TEST_F(Reserving, ABlockThatIsBeingEmptiedCoversOnlyItsOwnReservation) {
    const Reservation& first = claim(1, 10 * kMiB);
    const Reservation& second = claim(2, 3 * kMiB);
    empty_for(first, fill_block(1, 8 * kMiB));
    EXPECT_EQ(reservations.outstanding(0), in_video(5 * kMiB));
    empty_for(first, fill_block(1, 8 * kMiB));
    EXPECT_EQ(reservations.outstanding(0), in_video(3 * kMiB));
    EXPECT_TRUE(reservations.has_blocks(first));
    EXPECT_FALSE(reservations.has_blocks(second));
}

TEST_F(Reserving, OthersGetNoStorageFromTheClaimedRoom) {
    Reservation& reservation = claim(1, 250 * kMiB);
    EXPECT_EQ(parts.placer.room(kVideo, {}), 6 * kMiB);
    EXPECT_EQ(parts.placer.room(kVideo, {.reservation = reservation.id}), 256 * kMiB);
    EXPECT_FALSE(create(spec_of(8 * kMiB)).in_video());
    reservations.release(reservation);
    EXPECT_TRUE(create(spec_of(8 * kMiB)).in_video());
}

TEST_F(Reserving, ReleaseGivesBackBytesBlocksAndResources) {
    const Resources emptied = fill_block(2, kMiB);
    const Resources kept = fill_block(1, kMiB);
    destroy(*emptied[1]);
    Reservation& reservation = claim(1, 10 * kMiB);
    empty_for(reservation, emptied);
    Reservations::keep(reservation, *kept[0]);
    for (const Resource* resource : {emptied[0], kept[0]})
        parts.backings.suspend_candidate(*resource);
    EXPECT_EQ(parts.blocks.take_free(request_of(kMiB)), kNone);

    reservations.release(reservation);
    EXPECT_EQ(reservations.outstanding(0), Amounts{});
    EXPECT_FALSE(reservations.has_blocks(reservation));
    EXPECT_EQ(kept[0]->reservation, 0);
    EXPECT_TRUE(parts.ranking.is_candidate(kept[0]->index));
    EXPECT_TRUE(parts.ranking.is_candidate(emptied[0]->index));
    EXPECT_EQ(create(spec_of(kMiB)).allocation->block, block_of(emptied));
    // The request keeps its place among the others.
    EXPECT_EQ(reservations.find(1, true), &reservation);
}

TEST_F(Reserving, AResourceIsKeptByTheFirstToAsk) {
    Resource& resource = create(spec_of(kMiB));
    Reservation& first = claim(1, kMiB);
    Reservation& second = claim(2, kMiB);
    Reservations::keep(first, resource);
    Reservations::keep(second, resource);
    reservations.release(second);
    EXPECT_EQ(resource.reservation, first.id);
}

TEST_F(Reserving, ReleaseSparesAResourceThatTookTheRecordOfAKeptOne) {
    Resource& destroyed = create(spec_of(kMiB));
    Reservation& first = claim(1, kMiB);
    Reservations::keep(first, destroyed);
    destroy(destroyed);
    Resource& successor = create(spec_of(kMiB));
    ASSERT_EQ(&successor, &destroyed);
    Reservation& second = claim(2, kMiB);
    Reservations::keep(second, successor);
    reservations.release(first);
    EXPECT_EQ(successor.reservation, second.id);
}

TEST_F(Reserving, OneLastsOnlyWhileItsRequestIsRepeated) {
    const Resources resources = fill_block(1, kMiB);
    empty_for(claim(1, 10 * kMiB), resources);
    claim(2, 3 * kMiB);
    for (int frame = 0; frame < 500; ++frame) {
        pass_frame();
        ASSERT_NE(reservations.find(2, true), nullptr);
        reservations.find_or_add(2, true);
    }
    EXPECT_EQ(reservations.find(1, true), nullptr);
    EXPECT_EQ(reservations.outstanding(0), in_video(3 * kMiB));
    EXPECT_TRUE(block_of(resources)->takes_ranges());
}

// Or a call whose first request takes some frames each time would be deferred for ever.
TEST_F(Reserving, PlansAreForgottenAfterAPauseButNotWhileTheSameCallAsksForOtherRoom) {
    const auto ask = [&](uint64_t key, const Resource& cause) -> Reservation& {
        Reservation& reservation = reservations.find_or_add(key, true);
        reservation.cause = cause.handle();
        return reservation;
    };
    const Resource& uploaded = create(spec_of(kMiB));
    const Resource& other = create(spec_of(kMiB));
    ask(1, uploaded).plans = ask(2, other).plans = 3;
    for (int frame = 0; frame < 6; ++frame) {
        pass_frame();
        ask(3, uploaded);
    }
    EXPECT_EQ(ask(1, uploaded).plans, 3U);
    EXPECT_EQ(ask(2, other).plans, 0U);
}

TEST_F(Reserving, TheStalestMakesWayWhenThereAreTooMany) {
    const Resources resources = fill_block(1, kMiB);
    empty_for(claim(0, kMiB), resources);
    for (uint64_t key = 1; reservations.find(0, true) != nullptr; ++key) {
        ASSERT_LT(key, 5000U);
        reservations.find_or_add(key, true);
    }
    EXPECT_TRUE(block_of(resources)->takes_ranges());
    for (const auto& one : reservations.all()) EXPECT_EQ(&reservations.get(one->id), one.get());
}

}  // namespace
}  // namespace vidmm::core::test
