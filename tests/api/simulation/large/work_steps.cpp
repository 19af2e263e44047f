// The large simulation's steps that record and submit.
#include <algorithm>

#include "api/simulation/large/large_simulation.hpp"

namespace vidmm::test::simulation {

LargeSimulation::Items LargeSimulation::pick_many(uint64_t count, uint64_t most_bytes,
                                                  const Items& besides) {
    Items rest;
    for (Item& item : items_) {
        if (item.is_available() && std::ranges::count(besides, &item) == 0) rest.push_back(&item);
    }
    Items picked;
    while (picked.size() < count && !rest.empty()) {
        std::swap(rest[dice_.below(rest.size())], rest.back());
        if (rest.back()->size <= most_bytes) {
            most_bytes -= rest.back()->size;
            picked.push_back(rest.back());
        }
        rest.pop_back();
    }
    return picked;
}

bool LargeSimulation::reference(const Items& items, bool writes) {
    constexpr size_t kMostShown = 6;
    std::string text = "use";
    std::vector<vidmm_use_item> uses;
    uint64_t bytes = 0;
    for (const Item* item : items) {
        if (uses.size() < kMostShown || scenario_.prints_steps) text += " " + item->name();
        const bool is_written = writes && !item->is_dynamic();
        uses.push_back({item->handle, is_written ? VIDMM_WRITE : VIDMM_READ});
        bytes += item->size;
    }
    text += " (" + std::to_string(uses.size()) + " of " + size_text(bytes) + ") in batch " +
            std::to_string(slot_);
    const auto call = [&] {
        return vidmm_use(batch(), static_cast<uint32_t>(uses.size()), uses.data(), nullptr);
    };
    if (!serve({text, Purpose::reference, items, call})) return false;
    for (Item* item : items) {
        item->batches |= 1U << slot_;
        item->has_contents = item->has_contents || writes;
    }
    return true;
}

void LargeSimulation::draw() {
    Items items;
    if (dice_.one_in(8)) {
        // Large ones are few, so they get a turn of their own.
        Item* large =
            pick([&](const Item& item) { return item.is_available() && item.size > budget_ / 8; });
        if (large != nullptr) items = {large};
    } else if (dice_.one_in(5)) {
        items = pick_many(items_.size(), dice_.percent_of(budget_, 10, 110), {});
    } else {
        items = pick_many(dice_.between(1, 4), UINT64_MAX, {});
    }
    if (!items.empty()) reference(items, dice_.one_in(2));
}

void LargeSimulation::draw_range() {
    Item* item = pick([](const Item& one) { return one.is_stable() && one.is_available(); });
    if (item == nullptr) return;
    const uint64_t offset = dice_.below(item->size);
    const uint64_t size = dice_.between(1, item->size - offset);
    const uint32_t access = dice_.one_in(2) ? VIDMM_WRITE : VIDMM_READ;
    vidmm_buffer_range range{};
    const auto call = [&] {
        return vidmm_use_range(batch(), item->handle, access, offset, size, &range);
    };
    if (serve({"use " + size_text(size) + " of " + item->name(), Purpose::reference, {item}, call}))
        item->batches |= 1U << slot_;
}

void LargeSimulation::draw_set() {
    Items members;
    for (Item& item : items_) {
        if (item.is_member) members.push_back(&item);
    }
    const vidmm_use_item use{set_, VIDMM_READ};
    const auto call = [&] { return vidmm_use(batch(), 1, &use, nullptr); };
    if (serve({"use the set", Purpose::reference, members, call})) {
        batches_[slot_].references_set = true;
    }
}

bool LargeSimulation::discard(Item& item) {
    vidmm_buffer_range range{};
    const auto call = [&] { return vidmm_discard(batch(), item.handle, &range); };
    if (!serve({"discard " + item.name(), Purpose::discard, {&item}, call, item.size}))
        return false;
    // The batch keeps this version, whichever replaces it.
    batches_[slot_].orphaned_bytes += item.size;
    item.batches |= 1U << slot_;
    return true;
}

void LargeSimulation::discard() {
    Item* item =
        pick([](const Item& one) { return one.is_dynamic() && one.is_available() && !one.rename; });
    if (item == nullptr) return;
    for (uint64_t count = dice_.spread(1, 8); count > 0 && discard(*item);) --count;
}

void LargeSimulation::switch_batch() {
    slot_ = dice_.one_in(2) ? 0 : dice_.below(kBatches);
}

void LargeSimulation::end_batch() {
    submit(slot_);
}

void LargeSimulation::end_frame() {
    // Sometimes the next frame's batch is open already.
    if (dice_.one_in(3)) {
        submit(slot_);
    } else {
        submit_all();
    }
    frames_.push_back(submitted_);
    if (frames_.size() > setting_.lag) {
        for (const uint32_t queue : queues_) {
            OK(vidmm_wait(rig.mm, queue, frames_.front()[queue], VIDMM_NO_LIMIT));
        }
        frames_.pop_front();
    }
    maintain();
}

void LargeSimulation::maintain() {
    ++frame_;
    uint32_t count = 0;
    const vidmm_change* changes = nullptr;
    const auto call = [&] { return vidmm_maintain(rig.mm, kGraphics, &count, &changes); };
    GIVES(required_member_bytes() > budget_ ? VIDMM_ERROR_SET_OVER_BUDGET : VIDMM_OK, call());
    answer_proposals();
}

void LargeSimulation::advance_gpu() {
    const uint32_t queue = queues_[dice_.below(queues_.size())];
    for (uint64_t count = dice_.between(1, 4); count > 0; --count) rig.host().step(queue);
    if (rig.has_paging_queue()) rig.host().step(rig.queue_count());
}

void LargeSimulation::trim() {
    submit_all();
    rig.trim();
}

}  // namespace vidmm::test::simulation
