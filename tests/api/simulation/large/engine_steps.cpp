// The large simulation's steps for movable raw memory, pins, prefetches and streams.
#include <algorithm>

#include "api/simulation/engine/lapses.hpp"
#include "api/simulation/engine/objects.hpp"
#include "api/simulation/large/large_simulation.hpp"

namespace vidmm::test::simulation {

vidmm_result LargeSimulation::allocate_raw(Item& item) {
    const vidmm_memory_desc desc{.flags = item.spec.flags,
                                 .requirements = Object(rig, item.spec).requirements(),
                                 .intent = item.spec.intent,
                                 .priority = item.spec.priority,
                                 .tag = item.spec.tag};
    return vidmm_allocate_memory(rig.mm, &desc, &item.handle);
}

Extent LargeSimulation::extent_of(const Item& item) {
    const vidmm_resource_info info = rig.query(item.handle);
    return {info.memory, info.memory_offset, info.size};
}

void LargeSimulation::answer_proposals() {
    unanswered_blocks_.clear();
    vidmm_notices notices{.struct_size = sizeof notices};
    OK(vidmm_get_notices(rig.mm, &notices));
    if (notices.relocation_count == 0) return;
    std::vector<Extent> taken;
    for (const Item& item : items_) taken.push_back(extent_of(item));

    for (const vidmm_relocation& move : std::span(notices.relocations, notices.relocation_count)) {
        const auto item = std::ranges::find(items_, move.memory, &Item::handle);
        REQUIRE(item != items_.end() && item->is_raw());
        require(!item->pinned_at, lapse::kPinnedMoves, item->name());
        const Extent to{move.to.memory, move.to.offset, move.to.size};
        require(
            std::ranges::none_of(taken, [&](const Extent& other) { return to.overlaps(other); }),
            lapse::kOccupied, item->name());
        taken.push_back(to);

        const Block target = block_of(rig, move.to.memory);
        const Answer answer =
            setting_.answer ? *setting_.answer : static_cast<Answer>(dice_.below(3));
        constexpr std::array kAnswers{" accepted", " declined", " left unanswered"};
        log("      " + item->name() + (target.is_video ? " to video" : " to system") +
            kAnswers.at(static_cast<size_t>(answer)));
        if (answer == Answer::accept) {
            batches_[slot_].left_blocks.push_back(block_of(rig, move.from.memory));
            batches_[slot_].left_blocks.push_back(target);
            planted_accept(move.memory);
            ++tally_.relocations;
        } else if (answer == Answer::decline) {
            OK(vidmm_decline(rig.mm, move.memory));
        } else {
            unanswered_blocks_.push_back(target);
        }
    }
}

// A program that accepts every relocation is owed what it would get with preferred resources.
void LargeSimulation::check_cooperation(Situation situation, vidmm_result answer) {
    if (setting_.answer != Answer::accept || answer >= 0) return;
    for (Holding& holding : situation.holdings) holding.is_raw &= holding.is_video_only;
    const Fit fit = assess(situation);
    if (fit.verdict == Verdict::fits)
        throw Failure(breach::kNotRelocated + (": " + fit.describe()));
}

void LargeSimulation::touch() {
    Resources touched;
    for (const Item* item : pick_many(items_.size(), dice_.percent_of(budget_, 5, 90), {})) {
        touched.push_back(item->handle);
    }
    OK(vidmm_touch(rig.mm, static_cast<uint32_t>(touched.size()), touched.data()));
}

void LargeSimulation::pin() {
    // A query does not tell the blocks that the pages of a stable buffer would keep.
    Item* item = pick([](const Item& one) {
        return one.is_available() && !one.is_dynamic() && !one.is_stable() && !one.pinned_at;
    });
    if (item == nullptr) return;
    const auto call = [&] { return planted_pin(item->handle, vidmm_pin); };
    if (serve({"pin " + item->name(), Purpose::pin, {item}, call}))
        item->pinned_at = extent_of(*item);
}

void LargeSimulation::unpin() {
    Item* item = pick([](const Item& one) { return one.pinned_at.has_value(); });
    if (item == nullptr) return;
    log("  " + item->name());
    OK(planted_pin(item->handle, vidmm_unpin));
    item->pinned_at.reset();
}

void LargeSimulation::prefetch() {
    Item* item = pick([&](const Item& one) {
        return one.is_available() && !one.is_stable() && !one.pinned_at &&
               need_to_copy(one.spec) == Need::anywhere &&
               rig.query(one.handle).residency == VIDMM_IN_SYSTEM_MEMORY;
    });
    if (item == nullptr) return;
    log("  " + item->name());
    if (scenario_.plant != Plant::no_prefetch) OK(vidmm_prefetch(rig.mm, 1, &item->handle));
    const bool is_owed = is_owed_room(*item);
    item->was_prefetched = true;
    if (!is_owed) return;
    // A prefetch lasts for 64 submissions and frames, and each of these frames has a submission.
    constexpr uint64_t kMostFrames = 32;
    for (uint64_t frame = 0; !rig.in_video(item->handle); ++frame) {
        if (frame == kMostFrames) throw Failure(breach::kNotPrefetched + (": " + item->name()));
        submit_all();
        maintain();
        submit_all();
        rig.drain();
        if (rig.has_paging_queue()) rig.host().run_all();
        log_moves();
    }
    ++tally_.prefetched;
}

// Whether it fits in video memory beside all that a prefetch cannot displace.
bool LargeSimulation::is_owed_room(Item& item) {
    if (setting_.move_limit != 0 || frame_ < claims_end_ ||
        (item.is_raw() && setting_.answer != Answer::accept)) {
        return false;
    }
    // A use ends a prefetch.
    for (size_t slot = 0; slot < kBatches; ++slot) {
        if (is_referenced(item, slot)) return false;
    }
    Situation situation = situation_of({.purpose = Purpose::pin, .items = {&item}}, {});
    situation.holdings[0].need = Need::video;
    for (const Item& other : items_) {
        if (other.was_prefetched || other.spec.priority > item.spec.priority) {
            if (other.is_stable()) return false;
            situation.held_blocks.push_back(block_of(rig, rig.query(other.handle).memory));
        }
    }
    return assess(situation).verdict == Verdict::fits;
}

void LargeSimulation::stream() {
    Item* item = pick([](const Item& one) {
        return one.is_available() && !one.spec.is_image() && !one.is_raw() && !one.is_stable() &&
               need_to_copy(one.spec) != Need::mapped;
    });
    if (item == nullptr) return;
    const vidmm_region region = draw_region(item->spec);
    const auto other = static_cast<uint32_t>(dice_.below(rig.queue_count()));
    const bool can_copy = (rig.family_of(other).queueFlags & VK_QUEUE_TRANSFER_BIT) != 0;
    const uint32_t queue = can_copy ? other : kGraphics;
    // As a read, it may first have to see the manager's own work on the resource submitted.
    Request request = copy_request("stream", *item, region, true);
    bytes_.resize(std::max<uint64_t>(bytes_.size(), region.size));
    request.call = [&] {
        return vidmm_stream(rig.mm, queue, item->handle, &region, bytes_.data(), region.size);
    };
    if (!serve(request)) return;
    item->has_contents = true;
    if (!dice_.one_in(4)) SERVED(vidmm_flush(rig.mm, queue));
}

}  // namespace vidmm::test::simulation
