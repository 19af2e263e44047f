#include "core/paging/placer.hpp"

#include "core/memory/block_sizes.hpp"

namespace vidmm::core {

MemoryRequirements Placement::requirements_of(const Topology& topology, const Description& of,
                                              Form form) {
    if (form == Form::usable) return of.requirements;
    return {.size = of.is_image() ? of.info->packed_size : of.size,
            .accepted_types = topology.slice_types};
}

Placement::Placement(Device& device, const Description& of, WithoutObject)
    : description(of),
      purpose(of.is_dynamic ? Purpose::version : Purpose::resource),
      pool_class(pool_class_of(of)),
      extras{.priority = of.priority},
      device_(device) {}

Placement::Placement(Device& device, const Description& of, Form form)
    : Placement(device, of, WithoutObject{}) {
    is_swapped_out = form == Form::swapped_out;
    description.requirements = requirements_of(device.topology(), of, form);
    make_object();
}

Placement::Placement(Device& device, const Description& of, const void* chain)
    : Placement(device, of, WithoutObject{}) {
    // A sparse buffer may be made only once its addresses are known to be free.
    if (of.residence == VIDMM_STABLE) return;
    const bool expects_spare = of.is_image() && !of.is_dynamic &&
                               of.requirements.dedication == Dedication::none &&
                               of.info->spare_count.load(std::memory_order_acquire) != 0;
    if (!expects_spare) {
        make_object(chain);
        return;
    }
    description.requirements = of.info->spare_requirements;
    description.set_size(description.requirements.size);
}

void Placement::make_object(const void* chain) {
    if (description.info == nullptr || is_swapped_out || extras.object != 0) return;
    MemoryRequirements& own = description.requirements;
    const MemoryRequirements asked = own;
    extras.info = description.info;
    extras.object = device_.create_object(*description.info, description.size, chain, own);
    own.alignment.raise_to(asked.alignment);
    if (asked.dedication == Dedication::required) own.dedication = Dedication::required;
    if (description.is_image()) description.set_size(own.size);
}

Placement::Placement(Device& device, Purpose own_purpose, uint64_t size, vidmm_intent intent,
                     uint8_t transfer_queue)
    : Placement(device,
                {.kind = VIDMM_KIND_BUFFER,
                 .requirements = {.size = size, .accepted_types = device.topology().slice_types}}) {
    description.set_size(size);
    description.intent = intent & 3;
    description.set_transfer_queue(transfer_queue);
    purpose = own_purpose;
    pool_class = purpose == Purpose::staging ? PoolClass::staging : PoolClass::versions;
}

Placement::Placement(Placement&& other) noexcept
    : description(other.description),
      purpose(other.purpose),
      pool_class(other.pool_class),
      is_swapped_out(other.is_swapped_out),
      bytes_to_leave(other.bytes_to_leave),
      extras(std::exchange(other.extras, {})),
      device_(other.device_) {}

Placement::~Placement() {
    if (extras.object != 0) device_.destroy_object(*extras.info, extras.object);
}

uint32_t Placer::system_types_for(const Description& description) const {
    const Topology& topology = budget_.topology();
    const uint32_t types = types_for(description) & ~topology.video_types;
    // From cached memory the CPU can bring it back, and its next use does not have to wait.
    const uint32_t readable =
        types & topology.cached_types & ~topology.noncoherent_types & ~blocks_.unmappable_types();
    const bool comes_back =
        description.is_mapped() && description.is_pageable() && description.wants_video;
    return comes_back && readable != 0 ? readable : types;
}

uint32_t Placer::roomiest_type(uint32_t intent, uint32_t types) const {
    const Topology& topology = budget_.topology();
    const TypeRanking& ranking = topology.by_intent[intent];
    const auto size_of = [&](uint32_t type) {
        return topology.heap_size[topology.heap_of_type[type]];
    };
    if ((types & ~blocks_.unmappable_types()) != 0) types &= ~blocks_.unmappable_types();
    uint32_t best = kNone;
    for (const uint32_t type : std::span(ranking.best_first).first(ranking.count)) {
        if (has_bit(types, type) && (best == kNone || size_of(type) > size_of(best))) best = type;
    }
    return best;
}

RangeRequest Placer::request_for(const Description& description, uint32_t type,
                                 Placement::Form form) const {
    return blocks_.request_for(Placement::requirements_of(budget_.topology(), description, form),
                               Placement::pool_class_of(description), description.priority, type);
}

uint64_t Placer::room(uint32_t heap, const CallContext& context) const {
    return budget_.room(heap, context.limits, reservations_.outstanding(context.reservation));
}

uint64_t Placer::scratch_headroom(uint32_t account) const {
    if (budget_.can_page(account) || !blocks_.may_move()) return 0;
    uint64_t bytes = 0;
    for (const Pool* pool : blocks_.pools()) {
        if (pool->pool_class == PoolClass::movable &&
            budget_.is_video(pool->heap) == budget_.is_video(account)) {
            bytes += align_up(std::min(pool->largest_range,
                                       largest_shared_range(budget_, pool->heap, pool->pool_class)),
                              budget_.topology().block_unit);
        }
    }
    return bytes;
}

uint64_t Placer::creation_headroom(uint32_t heap) const {
    // A budget this small has no 4 MiB to spare, and is better filled.
    constexpr uint64_t kSmallBudget = 8 * kMiB;
    const uint64_t limit = budget_.of_heap(heap);
    return budget_.can_page(heap) && limit > kSmallBudget ? std::min(limit / 128, 2 * kMiB) : 0;
}

uint64_t Placer::system_capacity(Limits limits) const {
    const Topology& topology = budget_.topology();
    uint64_t bytes = 0;
    for_each_bit(topology.heaps_of(topology.slice_types & ~topology.video_types),
                 [&](uint32_t heap) {
                     const MemoryUsage usage = budget_.usage(heap);
                     bytes += minus(budget_.limit(heap, limits), usage.fixed + usage.live);
                 });
    return bytes;
}

uint32_t Placer::take_new(const Placement& placement, const RangeRequest& request, Growth growth,
                          const CallContext& context) {
    const Topology& topology = budget_.topology();
    const uint64_t least =
        request.is_exclusive ? request.size : align_up(request.size, topology.block_unit);
    const auto usable_room = [&] {
        CallContext own = context;
        uint64_t headroom = scratch_headroom(request.heap);
        if (growth == Growth::optional && budget_.is_video(request.heap)) {
            own.limits = Limits::estimated;
            if (!placement.description.needs_video) headroom += creation_headroom(request.heap);
        }
        return minus(room(request.heap, own), headroom);
    };
    if (least > topology.max_block_size || blocks_.has_all_allocations() ||
        has_bit(blocks_.unmappable_types(), request.type) || usable_room() < least) {
        return kNone;
    }
    budget_.read_reports();
    uint64_t available = usable_room();
    if (available < least) return kNone;
    // Small creations of several pools share what is kept free for them.
    if (available <= 2 * creation_headroom(request.heap)) available /= 4;

    const uint64_t size =
        request.is_exclusive
            ? least
            : next_block_size(budget_, blocks_.pool_for(request), request,
                              std::max(least, minus(available, placement.bytes_to_leave)));
    const Block* block = blocks_.allocate(request, size, placement.extras);
    if (block == nullptr && size > least)
        block = blocks_.allocate(request, least, placement.extras);
    if (block != nullptr) return blocks_.take_at(block->first_range, request.size, 1);
    if (!has_bit(blocks_.unmappable_types(), request.type))
        budget_.note_refusal(request.heap, least);
    return kNone;
}

bool Placer::can_map(const Placement& placement) const {
    if (blocks_.unmappable_types() == 0) return true;
    const Description& own = placement.description;
    const bool needs_video = own.needs_video && !placement.is_swapped_out;
    return ((needs_video ? video_types_for(own) : types_for(own)) & ~blocks_.unmappable_types()) !=
           0;
}

uint32_t Placer::take_free(const Placement& placement, const RangeRequest& request) {
    const uint32_t range = blocks_.take_free(request);
    if (range == kNone) return kNone;
    const Fence hazard = blocks_.block_of(range).hazard;
    const Description& own = placement.description;
    // The CPU cannot be ordered after what the GPU is still doing in the range.
    if (timelines_.passed(hazard) ||
        (!own.is_mapped() && transfers_.can_follow(own.transfer_queue, hazard)))
        return range;
    blocks_.release(range);
    return kNone;
}

uint32_t Placer::take(const Placement& placement, uint32_t types, Growth growth,
                      const CallContext& context) {
    const Topology& topology = budget_.topology();
    const TypeRanking& ranking = topology.by_intent[placement.description.intent];
    // Types are passed over for not mapping only while there are others.
    if (!can_map(placement)) blocks_.forget_unmappable_types();
    uint32_t tried_heaps = 0;
    for (const uint32_t type : std::span(ranking.best_first).first(ranking.count)) {
        // A second type of a heap is as full as the first.
        if (!has_bit(types, type) || has_bit(tried_heaps, topology.heap_of_type[type])) continue;
        const RangeRequest request = request_for(placement, type);
        uint32_t range = take_free(placement, request);
        if (range != kNone) return range;
        // A new block of this type is better than a free range of a worse one.
        if (growth == Growth::none) break;
        range = take_new(placement, request, growth, context);
        if (range != kNone) return range;
        if (!has_bit(blocks_.unmappable_types(), type)) {
            tried_heaps |= 1U << request.heap;
        } else if (!can_map(placement)) {
            fail(VIDMM_ERROR_VULKAN,
                 "vkMapMemory failed for each memory type that the storage can use");
        }
    }
    return kNone;
}

void Placer::release_spares(bool video_only) noexcept {
    spare_source_->release_spares(video_only);
    allocations_.free_retired();
    allocations_.free_spares();
    blocks_.free_empty(true, video_only);
}

void Placer::drop_clean_copies(bool in_video) noexcept {
    if (clean_copies_.drop_all(in_video)) release_spares(in_video);
}

uint32_t Placer::take_unused(const Placement& placement, uint32_t types, Growth growth,
                             const CallContext& context) {
    // Storage that has retired is better than a new block.
    uint32_t range = take(placement, types, Growth::none, context);
    if (range != kNone) return range;
    allocations_.collect();
    range = take(placement, types, growth, context);
    if (range != kNone) return range;
    const bool video_only = (types & ~budget_.topology().video_types) == 0;
    release_spares(video_only);
    range = take(placement, types, growth, context);
    // Each clean copy in video memory is a page-in that is under way.
    const bool may_drop = !video_only || growth == Growth::needed;
    while (range == kNone && may_drop && clean_copies_.drop_oldest(video_only)) {
        release_spares(video_only);
        range = take(placement, types, growth, context);
    }
    return range;
}

uint32_t Placer::take_from_offers(const Placement& placement, uint32_t types, Growth growth,
                                  bool will_fit, const CallContext& context) {
    const Topology& topology = budget_.topology();
    const RangeRequest request = roomiest_request(placement, types);
    // At the caller's limit, what is freed in any video heap helps.
    const auto heaps_to_purge = [&] {
        const bool is_at_limit =
            budget_.is_video(request.heap) &&
            budget_.usage(kAllVideo).committed + request.size > budget_.limit(kAllVideo);
        return is_at_limit ? topology.video_heaps : topology.heaps_of(types);
    };
    if (purge_.next(heaps_to_purge()) == nullptr) return kNone;
    if (!will_fit) {
        will_fit = true;
        for_each_bit(budget_.accounts_of(request.heap), [&](uint32_t account) {
            const MemoryUsage usage = budget_.usage(account);
            will_fit = will_fit && usage.fixed + usage.live + request.size <=
                                       budget_.limit(account, context.limits);
        });
    }
    if (!will_fit && !for_each_in_vacant_run(request, [](const Allocation&) {})) return kNone;
    uint32_t range = kNone;
    while (range == kNone && purge_.purge_next(heaps_to_purge(), context)) {
        release_spares(budget_.is_video(request.heap));
        range = take(placement, types, growth, context);
    }
    return range;
}

uint32_t Placer::take_cheaply(const Placement& placement, uint32_t types,
                              const CallContext& context) {
    const uint32_t range = take_unused(placement, types, Growth::optional, context);
    return range != kNone ? range
                          : take_from_offers(placement, types, Growth::optional, false, context);
}

void Placer::bind_object(Placement& placement, Allocation& allocation) {
    const Description& own = placement.description;
    // What the CPU writes through a pointer goes unseen.
    allocation.has_contents =
        own.kind == VIDMM_KIND_MEMORY || (!own.is_image() && !own.is_pageable());
    if (own.info != nullptr && allocation.info == nullptr) {
        allocation.info = own.info;
        own.info->hold();
    }
    AllocationExtras& extras = placement.extras;
    if (extras.object != 0) {
        allocation.address =
            device_.bind(*extras.info, extras.object, *allocation.block, allocation.offset);
        allocation.object = std::exchange(extras.object, 0);
    } else if (own.kind != VIDMM_KIND_MEMORY && allocation.object == 0) {
        blocks_.make_spanning_buffer(*allocation.block);
    }
}

HeldAllocation Placer::bind(Placement& placement, uint32_t range) {
    HeldAllocation allocation =
        allocations_.reserve(range, placement.purpose, placement.description.size);
    allocation->is_swapped_out = placement.is_swapped_out;
    bind_object(placement, *allocation);
    return allocation;
}

HeldAllocation Placer::take_spare(Placement& placement) {
    const Description& own = placement.description;
    const Topology& topology = budget_.topology();
    const uint32_t types = types_for(own);
    const uint32_t video = types & topology.video_types;
    const uint32_t type = topology.best_type(own.intent, video != 0 ? video : types);
    const bool lacks_image = own.is_image() && placement.extras.object == 0;
    HeldAllocation spare =
        allocations_.take_spare(request_for(placement, type), lacks_image ? own.info : nullptr);
    if (spare) bind_object(placement, *spare);
    return spare;
}

}  // namespace vidmm::core
