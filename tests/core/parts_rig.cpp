#include "core/parts_rig.hpp"

#include <numeric>

namespace vidmm::core::test {
namespace {

vidmm_manager_desc desc_of(const Machine& machine) {
    static constexpr std::array<vidmm_queue_desc, 2> kQueues{};
    return {.flags = machine.flags,
            .policy = VIDMM_POLICY_LRU,
            .queues = kQueues.data(),
            .queue_count = kQueues.size(),
            .staging_limit = 64 * kMiB,
            .rename_limit = 64 * kMiB};
}

void require_ok(const Outcome& outcome) {
    if (!outcome.ok()) fail(outcome.result, "a step of the setup ended with %d", outcome.result);
}

}  // namespace

PartsRig::PartsRig(Machine machine)
    : device(machine.video, machine.system),
      parts(std::pmr::new_delete_resource(), device, desc_of(machine)) {}

Spec PartsRig::spec_of(uint64_t size, vidmm_residence residence) {
    return {.residence = residence,
            .requirements = {.size = size, .alignment = kRangeUnit, .accepted_types = UINT32_MAX}};
}

RangeRequest PartsRig::request_of(uint64_t size, uint64_t alignment, uint32_t type) const {
    return parts.blocks.request_for({.size = size, .alignment = alignment}, PoolClass::movable, 0,
                                    type);
}

Resource& PartsRig::create(const Spec& spec) {
    Placement placement = parts.creation.prepare(spec);
    vidmm_resource handle = 0;
    require_ok(parts.creation.create(spec, placement, handle, {}));
    return parts.resources.resolve(handle);
}

Resources PartsRig::fill_block(const std::vector<uint64_t>& sizes) {
    const uint64_t total = std::accumulate(sizes.begin(), sizes.end(), uint64_t{0});
    const Block* block = parts.blocks.allocate(request_of(kRangeUnit), total, {});
    Resources resources;
    for (const uint64_t size : sizes) {
        Resource& resource = create(spec_of(size));
        VIDMM_CHECK(resource.allocation != nullptr && resource.allocation->block == block);
        resources.push_back(&resource);
    }
    return resources;
}

Resources PartsRig::fill_block(size_t count, uint64_t size) {
    return fill_block(std::vector<uint64_t>(count, size));
}

void PartsRig::destroy(Resource& resource) {
    parts.resource_calls.destroy(resource);
    parts.allocations.free_retired();
}

void PartsRig::offer(Resource& resource) {
    parts.offers.offer(std::array{resource.handle()}, VIDMM_OFFER_NORMAL);
}

Batch& PartsRig::reference(const Resources& resources, uint32_t queue) {
    std::vector<vidmm_use_item> items;
    items.reserve(resources.size());
    for (const Resource* resource : resources) items.push_back({resource->handle(), VIDMM_READ});
    Batch& batch = parts.batches.begin(queue);
    require_ok(parts.batches.prepare_uses(batch, items, 0, false, {.batch = batch.number}));
    parts.batches.add_uses(batch, items, nullptr);
    return batch;
}

void PartsRig::submit(Batch& batch) {
    vidmm_ticket ticket;
    require_ok(parts.tickets.close(batch.queue, std::array{&batch}, ticket));
    parts.tickets.report(ticket.queue, true);
    parts.ranking.end_submission();
}

void PartsRig::finish(uint32_t queue) {
    device.completed[queue] = parts.timelines.submitted()[queue];
    parts.allocations.collect();
}

void PartsRig::use(const Resources& resources) {
    submit(reference(resources));
    finish();
}

std::vector<uint64_t> PartsRig::snapshot() const {
    std::vector<uint64_t> words{parts.transfers.available(0).size()};
    const auto add = [&](auto... values) { (words.push_back(static_cast<uint64_t>(values)), ...); };
    parts.blocks.for_each([&](const Block& block) {
        add(block.memory, block.used, block.live, block.evacuation, block.reservation,
            block.retry_frame, block.hazard.value());
        for (uint32_t at = block.first_range; at != kNone; at = parts.blocks.range(at).after) {
            const Range& range = parts.blocks.range(at);
            add(range.size, range.is_free(), range.allocation());
            if (const Allocation* occupant = parts.allocations.in(range)) add(occupant->state());
        }
    });
    parts.resources.for_each_alive([&](const Resource& resource) {
        add(resource.bits(), resource.allocation != nullptr ? resource.allocation->index : kNone,
            resource.reservation, resource.purge_list,
            resource.description.is_pageable() && parts.ranking.is_candidate(resource.index));
    });
    return words;
}

}  // namespace vidmm::core::test
