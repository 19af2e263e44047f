#include "core/calls/creation.hpp"

namespace vidmm::core {
namespace {

bool has(const Spec& spec, uint32_t flag) {
    return (spec.flags & flag) != 0;
}

}  // namespace

Placement Creation::prepare(const Spec& spec) const {
    const Topology& topology = device_.topology();
    Description wanted{.size = spec.requirements.size & Description::kSizeMask,
                       .kind = static_cast<uint8_t>(spec.kind & 7),
                       .intent = static_cast<uint8_t>(spec.intent & 3),
                       .residence = static_cast<uint8_t>(spec.residence & 3),
                       .is_dynamic = has(spec, VIDMM_CREATE_DYNAMIC),
                       .is_addressable = spec.is_addressable,
                       .gpu_can_write = spec.gpu_can_write,
                       .priority = static_cast<int8_t>(spec.priority),
                       .info = spec.info,
                       .requirements = spec.requirements};
    // Raw memory, like a slice, is copied through a buffer that every family may use.
    wanted.set_transfer_queue(spec.info == nullptr ? transfers_.copier_for(spec.queue)
                                                   : transfers_.of_queue(spec.queue));
    if (has(spec, VIDMM_CREATE_DEDICATED)) wanted.requirements.dedication = Dedication::required;
    // Versions that share a ring block must not share a flush atom.
    if (wanted.is_dynamic_buffer())
        wanted.requirements.alignment.raise_to(std::max(topology.flush_atom, kRangeUnit));

    Placement placement(device_, wanted, spec.object_chain);
    Description& own = placement.description;
    const uint32_t types = placer_.types_for(own);
    own.wants_video = (types & topology.video_types) != 0;
    own.needs_video = has(spec, VIDMM_CREATE_VIDEO_MEMORY_ONLY) ||
                      (own.is_pageable() &&
                       (spec.residence == VIDMM_REQUIRED || (types & ~topology.video_types) == 0));
    placement.extras.chain = spec.memory_chain;
    placement.extras.is_left_unmapped = spec.restraint.has_value();
    if (spec.import) {
        own.requirements.accepted_types &= 1U << spec.import->type;
        placement.extras.import_descriptor = spec.import->descriptor;
    }
    return placement;
}

void Creation::check_storage(const Spec& spec, const Resource& resource) const {
    const Topology& topology = device_.topology();
    const Description& own = resource.description;
    if (own.requirements.size > topology.max_block_size) {
        fail(VIDMM_ERROR_BAD_SIZE, "%s needs %llu bytes, and maxMemoryAllocationSize is %llu",
             describe(resource).data(), ull(own.requirements.size), ull(topology.max_block_size));
    }
    if (spec.import &&
        (own.requirements.accepted_types == 0 || own.requirements.size != spec.import->size)) {
        fail_on(resource, VIDMM_ERROR_BAD_RECORD,
                "needs another size or type of memory here than its record describes");
    }
    if (placer_.types_for(own) == 0)
        fail_on(resource, VIDMM_ERROR_NOT_SUPPORTED, "accepts no memory type of its intent");
    if (own.needs_video && !own.wants_video) {
        fail_on(resource, VIDMM_ERROR_NOT_SUPPORTED,
                "is required in video memory, but its intent keeps it out of there on this device");
    }
    if (!own.is_pageable() || own.is_relocatable()) return;
    if (const char* lack = mover_.refusal(own, own.transfer_queue)) {
        fail(VIDMM_ERROR_NOT_MOVABLE, "%s must be pinned, since the family of its queue %s",
             describe(resource).data(), lack);
    }
    if (own.is_image() && own.info->copy_access == 0 && topology.has_system_memory() &&
        placer_.system_types_for(own) == 0) {
        fail_on(resource, VIDMM_ERROR_NOT_MOVABLE,
                "fits no system memory and cannot be copied to a buffer, so it must be pinned");
    }
}

HeldAllocation Creation::wrap(const Spec& spec, const Resource& resource, Placement& placement) {
    const MemoryRequirements& own = placement.description.requirements;
    const uint32_t type = device_.topology().best_type(
        spec.intent, own.accepted_types & spec.requirements.accepted_types);
    if (type == kNone || own.size > spec.requirements.size)
        fail_on(resource, VIDMM_ERROR_NOT_SUPPORTED, "cannot be bound to this host memory");
    const Block* block = blocks_.import(type, spec.requirements.size, spec.memory_chain);
    if (block == nullptr)
        fail_on(resource, VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY, "could not be imported");
    return placer_.bind(placement, blocks_.take_at(block->first_range, block->size, 1));
}

Outcome Creation::allocate(const Spec& spec, const Resource& resource, Placement& placement,
                           const CallContext& context, HeldAllocation& allocation) {
    placement.make_object();
    if (resource.description.is_relocatable()) budget_.leave_room_for_others();
    if (spec.host_memory != nullptr) {
        allocation = wrap(spec, resource, placement);
    } else if (spec.restraint) {
        return allocate_restrained(*spec.restraint, resource, placement, context, allocation);
    } else if (!resource.description.is_pageable() || spec.whole != nullptr ||
               spec.kind == VIDMM_KIND_MEMORY) {
        return pager_.allocate(placement, resource, context, allocation);
    } else if (const uint32_t range = pager_.take_free(placement, context); range != kNone) {
        // Otherwise it gets its storage when it is first needed.
        allocation = placer_.bind(placement, range);
    }
    return {};
}

Outcome Creation::place(const Spec& spec, Resource& resource, Placement& placement,
                        const CallContext& context) {
    if (spec.storage != nullptr) {
        mover_.attach(resource, *spec.storage);
        return {};
    }
    // A request that was blocked has to end its reservation.
    const bool may_take_spare = placement.purpose == Purpose::resource &&
                                spec.host_memory == nullptr && !spec.restraint &&
                                reservations_.empty();
    HeldAllocation allocation = may_take_spare ? placer_.take_spare(placement) : nullptr;
    if (!allocation) {
        HeldAllocation fresh;
        VIDMM_TRY(allocate(spec, resource, placement, context, fresh));
        if (!fresh) return {};
        allocation = std::move(fresh);
    }
    mover_.attach(resource, *allocation);
    if (const vidmm_host_memory_desc* wrapped = spec.host_memory) {
        Block& block = *resource.allocation->block;
        block.on_release = wrapped->on_release;
        block.release_user = wrapped->user;
        block.release_data = wrapped->data;
    }
    return {};
}

Outcome Creation::create(const Spec& spec, Placement& placement, vidmm_resource& handle,
                         const CallContext& context) {
    Resource* parent = spec.parent != 0 ? &resources_.resolve(spec.parent) : nullptr;
    Resource& resource = resources_.add(placement.description);
    struct Undo {
        Creation& creation;
        Resource& resource;
        bool is_ranked = false;
        ~Undo() {
            if (resource.is(state::kAlive)) return;
            if (is_ranked) creation.ranking_.end(resource.index);
            if (resource.extra != nullptr) creation.resource_calls_.destroy_pages(resource);
            creation.resources_.remove(resource);
        }
    } undo{*this, resource};

    const Description& own = resource.description;
    resource.caller_initializes = has(spec, VIDMM_CREATE_CALLER_INITIALIZES);
    resource.offers_in_background = has(spec, VIDMM_CREATE_OFFER_IN_BACKGROUND);
    if (spec.name != nullptr || spec.tag != 0)
        resources_.set_label(resource, spec.name != nullptr ? spec.name : "", spec.tag);
    if (spec.max_versions != 0) resources_.extra(resource).max_versions = spec.max_versions;
    if (parent != nullptr || spec.kind == VIDMM_KIND_SET) resources_.extra(resource);
    if (parent != nullptr) {
        require_private(*parent, "is shared, and can take no further children");
        resources_.extra(*parent);
    }
    if (spec.whole != nullptr) {
        resources_.extra(resource).whole = spec.whole;
        resource.extra->page_offset = spec.page_offset;
    }
    if (spec.residence == VIDMM_STABLE) {
        VIDMM_TRY(place_stable(resource, placement, context));
    } else if (own.has_storage()) {
        check_storage(spec, resource);
        if (own.is_pageable()) ranking_.begin(resource.index, own.priority);
        undo.is_ranked = own.is_pageable();
        VIDMM_TRY(place(spec, resource, placement, context));
    }

    if (parent != nullptr) resources_.add_child(*parent, resource);
    handle = resource.handle();
    if (spec.whole != nullptr) {
        make_page(resource);
        return {};
    }
    ResourceTable::make_alive(resource, first_flags(spec, resource));
    if (own.is_relocatable()) backings_.refresh(resource);
    if (events_.wants_any()) announce(spec, resource);
    return {};
}

uint64_t Creation::first_flags(const Spec& spec, const Resource& resource) const {
    const Description& own = resource.description;
    if (spec.kind == VIDMM_KIND_SET) return state::kPublished | state::kSet;
    // An image's first use makes its view and its transition. A buffer's has nothing to do.
    if (own.is_image() || spec.residence == VIDMM_STABLE) return 0;
    const uint64_t flags =
        spec.max_versions == 0 && rings_.can_suballocate(own) ? state::kSuballocates : 0;
    if (resource.allocation == nullptr || resource.allocation->block->reservation != 0)
        return flags;
    if (!own.is_pageable()) return flags | state::kPublished;
    // A pointer can give it contents long before the batch ends.
    return resource.in_video() && !own.is_mapped() && !own.is_relocatable()
               ? state::kPublished | state::kEmpty
               : 0;
}

void Creation::announce(const Spec& spec, const Resource& resource) const noexcept {
    const vidmm_creation creation{spec.kind,     spec.flags,  spec.residence, spec.intent,
                                  spec.priority, spec.parent, spec.image_info};
    events_.emit({.kind = VIDMM_EVENT_CREATED, .creation = &creation}, resource.for_event());
    pager_.note_spill(resource);
}

Outcome Creation::create_shared(std::span<const Spec> specs, const MakeShare& make_share,
                                vidmm_resource& handle, CallContext context) {
    // They are made anew at each step, since those that were bound end with a step that fails.
    Vector<Placement> placements(memory_);
    placements.reserve(specs.size());
    for (const Spec& spec : specs) placements.push_back(prepare(spec));
    // The room for all is found at once. Otherwise each retry would lose that of the first ones.
    const std::span<const Placement> parts =
        std::span(placements).subspan(specs[0].kind == VIDMM_KIND_GROUP ? 1 : 0);
    RoomRequest request = RoomRequest::for_new(parts);
    const bool is_for_video =
        parts.size() > 1 && std::ranges::all_of(parts, [this](const Placement& part) {
            return placer_.video_types_for(part.description) != 0;
        });
    if (is_for_video) VIDMM_TRY(room_finder_.make_room(request, context));

    const auto destroy = [this](Resource* root) { resource_calls_.destroy(*root); };
    std::unique_ptr<Resource, decltype(destroy)> root(nullptr, destroy);
    Vector<const Resource*> made(memory_);
    made.reserve(specs.size());
    for (size_t i = 0; i < specs.size(); ++i) {
        Spec spec = specs[i];
        if (root) spec.parent = root->handle();
        vidmm_resource part = 0;
        VIDMM_TRY(create(spec, placements[i], part, context));
        if (!root) root.reset(&resources_.resolve(part));
        if (spec.kind != VIDMM_KIND_GROUP) made.push_back(&resources_.resolve(part));
    }
    room_finder_.finish(request);
    // Children have their Extra already.
    resources_.extra(*root);
    const std::shared_ptr<Share> share = make_share(made);
    resources_.for_tree(*root, [&](Resource& resource) {
        References::unpublish(resource);
        resource.extra->share = share;
        if (resource.allocation != nullptr) resource.allocation->block->keep_alive = share;
    });
    handle = root.release()->handle();
    return {};
}

}  // namespace vidmm::core
