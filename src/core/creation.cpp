// The part of Resources that makes them.
#include "core/plain.hpp"

namespace vidmm::core {
namespace {

bool has(const Spec& spec, uint32_t flag) {
    return (spec.flags & flag) != 0;
}

bool has_name(const Spec& spec) {
    return spec.name != nullptr && *spec.name != '\0';
}

}  // namespace

// The buffer or image of a resource being made. It is made outside the lock, and outlives waits.
class Resources::NewObject {
public:
    NewObject(Device& device, const Spec& spec)
        : needs(spec.needs), device_(device), recipe_(spec.recipe) {
        if (recipe_ != nullptr) {
            handle = device.create_object(*recipe_, spec.needs.size, spec.object_chain, needs);
            needs.alignment = std::max(needs.alignment, spec.needs.alignment);
        }
        if (has(spec, VIDMM_CREATE_DEDICATED)) needs.dedication = Dedication::required;
    }
    ~NewObject() {
        if (handle != 0) device_.destroy_object(*recipe_, handle);
    }
    NewObject(const NewObject&) = delete;
    NewObject& operator=(const NewObject&) = delete;

    Needs needs;
    uint64_t handle = 0;

private:
    Device& device_;
    const Recipe* recipe_;
};

void Resources::fill(const Spec& spec, const Needs& needs, Slot& slot) const {
    const bool is_image = spec.kind == VIDMM_KIND_IMAGE;
    // Raw memory, like a slice, is copied through a buffer that every family may use.
    const bool is_concurrent = spec.recipe == nullptr;
    const Plain plain{
        .kind = spec.kind,
        .intent = spec.intent,
        .priority = spec.priority,
        .lane = is_concurrent ? mm_.lanes.copier_for(spec.queue) : mm_.lanes.of_queue(spec.queue),
        .size = is_image ? needs.size : spec.needs.size,
        .tag = spec.tag,
        .addressable = spec.addressable,
        .gpu_writable = spec.gpu_writable,
        .caller_initializes = has(spec, VIDMM_CREATE_CALLER_INITIALIZES)};
    plain.fill(slot, needs.alignment);
    if (spec.residence != VIDMM_PINNED || has(spec, VIDMM_CREATE_DYNAMIC))
        slot.flags.initialized = false;
    slot.flags.prefers_dedicated = needs.dedication != Dedication::none;
    slot.residence = static_cast<uint8_t>(spec.residence);
    slot.flags.dedicated = has(spec, VIDMM_CREATE_DEDICATED);
    slot.flags.background = has(spec, VIDMM_CREATE_OFFER_IN_BACKGROUND);
    if (has_name(spec)) mm_.slots.extra(slot).name = spec.name;
}

StockOrder Resources::stock_order(const Spec& spec, const Needs& needs) const {
    if (spec.residence != VIDMM_PINNED || spec.parent != 0 ||
        has(spec, VIDMM_CREATE_DYNAMIC | VIDMM_CREATE_VIDEO_MEMORY_ONLY) ||
        needs.dedication != Dedication::none || needs.size == 0) {
        return {};
    }
    const bool is_slice = spec.kind == VIDMM_KIND_BUFFER && spec.recipe == nullptr;
    return mm_.caches.order_for(needs, spec.intent, spec.priority, is_slice);
}

Slot* Resources::create_from_stock(const Spec& spec, NewObject& object) {
    const StockOrder order = stock_order(spec, object.needs);
    Slot* slot = order.is_possible() ? mm_.caches.take(order) : nullptr;
    if (slot == nullptr) return nullptr;
    try {
        fill(spec, object.needs, *slot);
        slot->recipe = spec.recipe;
        slot->object = object.handle;
        mm_.residency.bind(*slot);
    } catch (...) {
        slot->recipe = nullptr;
        slot->object = 0;
        release(*slot);
        throw;
    }
    object.handle = 0;
    mm_.residency.label(*slot, *slot);
    return slot;
}

void Resources::check_types(const Spec& spec, const Needs& needs, Slot& slot) const {
    const Topology& topology = mm_.heaps.topology();
    if (needs.size > topology.max_block_size) {
        fail(VIDMM_ERROR_BAD_SIZE, "%s needs %llu bytes, and maxMemoryAllocationSize is %llu",
             describe(slot).data(), ull(needs.size), ull(topology.max_block_size));
    }
    const uint32_t types = topology.types_for(spec.intent, needs.accepted_types);
    if (types == 0)
        fail_on(slot, VIDMM_ERROR_NOT_SUPPORTED, "accepts no memory type of its intent");
    const bool fits_system = (types & ~topology.video_types) != 0;
    slot.flags.wants_video = (types & topology.video_types) != 0;
    // The versions of a dynamic buffer go wherever the CPU can write them.
    const bool is_dynamic_buffer = has(spec, VIDMM_CREATE_DYNAMIC) && !slot.is_image();
    const bool is_movable = spec.residence != VIDMM_PINNED && !is_dynamic_buffer;
    slot.flags.needs_video = has(spec, VIDMM_CREATE_VIDEO_MEMORY_ONLY) ||
                             (is_movable && (spec.residence == VIDMM_REQUIRED || !fits_system));
    if (slot.flags.needs_video && !slot.flags.wants_video) {
        fail_on(slot, VIDMM_ERROR_NOT_SUPPORTED,
                "is required in video memory, but its intent keeps it out of there on this device");
    }
    if (!is_movable) return;
    if (const char* lack = mm_.residency.refusal_to_move(slot, slot.lane)) {
        fail(VIDMM_ERROR_NOT_MOVABLE, "%s must be pinned, since the family of its queue %s",
             describe(slot).data(), lack);
    }
    if (slot.is_image() && !fits_system && spec.recipe->copy_access == 0 &&
        mm_.heaps.has_system_memory()) {
        fail_on(slot, VIDMM_ERROR_NOT_MOVABLE,
                "fits no system memory and cannot be copied to a buffer, so it must be pinned");
    }
}

void Resources::place_wrapped(const Spec& spec, const Needs& needs, Slot& slot) {
    const uint32_t type = mm_.heaps.topology().best_type(
        spec.intent, needs.accepted_types & spec.needs.accepted_types);
    if (type == kNone || needs.size > spec.needs.size) {
        fail_on(slot, VIDMM_ERROR_NOT_SUPPORTED, "cannot be bound to this host memory");
    }
    const uint32_t range = mm_.heaps.take_imported(
        type, {.needs = spec.needs, .extras = {.chain = spec.memory_chain}});
    if (range == kNone) fail_on(slot, VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY, "could not be imported");
    mm_.residency.attach(slot, range);
    slot.block->on_release = spec.host_memory->on_release;
    slot.block->release_user = spec.host_memory->user;
    slot.block->release_data = spec.host_memory->data;
}

Outcome Resources::place_pinned(const Spec& spec, Needs needs, Slot& slot) {
    const StockOrder order = stock_order(spec, needs);
    if (order.is_possible()) {
        mm_.caches.prepare(order);
        needs.size = ThreadCaches::size_of(order.size_class);
    }
    Request request = Residency::request_for(slot, needs);
    request.extras.chain = spec.memory_chain;
    if (spec.import != nullptr) Sharing::direct_to(*spec.import, slot, request);
    const Outcome outcome = mm_.residency.place(slot, request, Residency::pinned_claim(slot));
    if (outcome.is_no_room()) mm_.residency.fail_for_room(slot, needs.size);
    const bool restockable =
        outcome.ok() && order.is_possible() && slot.block->pool->key == order.pool_key();
    slot.count = restockable ? order.key() : kNone;
    return outcome;
}

Outcome Resources::create_locked(const Spec& spec, NewObject& object, vidmm_resource& handle) {
    Slot* parent = spec.parent != 0 ? &mm_.slots.resolve(spec.parent) : nullptr;
    Draft draft(mm_, Role::resource);
    fill(spec, object.needs, *draft);
    if (parent != nullptr) {
        Sharing::require_private(*parent, "is shared, and can take no further children");
        mm_.slots.extra(*parent);
        mm_.slots.extra(*draft);
    }
    draft->recipe = spec.recipe;
    if (spec.recipe != nullptr) spec.recipe->retain();
    const bool has_storage = spec.kind != VIDMM_KIND_GROUP && spec.kind != VIDMM_KIND_SET;
    if (has_storage) check_types(spec, object.needs, *draft);

    uint64_t flags = live_state(spec.kind);
    if (spec.kind == VIDMM_KIND_SET) {
        mm_.slots.extra(*draft);
        flags |= state::kOpen;
    } else if (has(spec, VIDMM_CREATE_DYNAMIC)) {
        if (spec.max_versions != 0) mm_.slots.extra(*draft).max_versions = spec.max_versions;
        if (const Outcome made = mm_.renaming.begin(*draft); !made.ok()) return made;
        flags |=
            state::kDynamic | (mm_.renaming.can_bump(*draft) ? state::kBumps : 0) | state::kOpen;
    } else if (has_storage) {
        // The object is only lent to the draft until it is bound.
        struct Loan {
            Slot& slot;
            bool kept = false;
            ~Loan() {
                if (!kept) slot.object = 0;
            }
        } loan{*draft};
        draft->object = object.handle;
        if (spec.host_memory != nullptr) {
            place_wrapped(spec, object.needs, *draft);
        } else if (spec.residence == VIDMM_PINNED) {
            if (const Outcome placed = place_pinned(spec, object.needs, *draft); !placed.ok()) {
                return placed;
            }
            if (draft->count != kNone) flags |= state::kUntouched;
        } else {
            mm_.residency.admit(*draft, object.needs);
        }
        loan.kept = draft->block != nullptr;
        if (loan.kept) object.handle = 0;
    }

    Slot& slot = draft.keep();
    if (parent != nullptr) link_child(*parent, slot);
    if (spec.recipe != nullptr) spec.recipe->release();
    handle = slot.handle();
    mm_.residency.label(slot, slot);
    const vidmm_creation creation{spec.kind,     spec.flags,  spec.residence, spec.intent,
                                  spec.priority, spec.parent, spec.image_info};
    mm_.events.send({.kind = VIDMM_EVENT_CREATED, .creation = &creation}, &slot);
    const Slot& storage =
        slot.count != kNone && (flags & state::kDynamic) != 0 ? mm_.slots[slot.count] : slot;
    mm_.residency.tell_of_spill(slot, storage);
    slot.set_state(flags, std::memory_order_release);
    return {};
}

vidmm_result Resources::create(const Spec& spec, vidmm_resource& handle) {
    mm_.require_device();
    NewObject object(mm_.device, spec);
    if (Slot* slot = create_from_stock(spec, object)) {
        handle = publish(*slot, spec.kind);
        return VIDMM_OK;
    }
    return mm_.run([&] { return create_locked(spec, object, handle); });
}

}  // namespace vidmm::core
