// The part of Resources that makes them.
#include "core/manager.hpp"

namespace vidmm::core {
namespace {

bool has(const Spec& spec, uint32_t flag) {
    return (spec.flags & flag) != 0;
}

bool has_name(const Spec& spec) {
    return spec.name != nullptr && *spec.name != '\0';
}

uint64_t live_state(const Spec& spec) {
    return state::kAlive | (spec.kind == VIDMM_KIND_BUFFER ? state::kBuffer : 0) |
           (spec.kind == VIDMM_KIND_IMAGE ? state::kImage : 0);
}

}  // namespace

// The buffer or image of a resource being made. It is made outside the lock, and outlives waits.
class Resources::NewObject {
public:
    NewObject(Device& device, const Spec& spec) : device_(device), recipe_(spec.recipe) {
        if (recipe_ == nullptr) {
            needs = spec.needs;
        } else {
            Needs asked;
            handle = device.create_object(*recipe_, spec.needs.size, spec.object_chain, asked);
            needs = asked;
            needs.alignment = std::max(needs.alignment, spec.needs.alignment);
        }
        if (has(spec, VIDMM_CREATE_DEDICATED)) needs.dedication = Dedication::required;
    }
    ~NewObject() {
        if (handle != 0) device_.destroy_object(*recipe_, handle);
    }
    NewObject(NewObject&& other) noexcept
        : needs(other.needs),
          handle(std::exchange(other.handle, 0)),
          device_(other.device_),
          recipe_(other.recipe_) {}

    Needs needs;
    uint64_t handle = 0;

private:
    Device& device_;
    const Recipe* recipe_;
};

void Resources::fill(const Spec& spec, const Needs& needs, Slot& slot) const {
    slot.size = spec.kind == VIDMM_KIND_IMAGE ? needs.size : spec.needs.size;
    slot.kind = static_cast<uint8_t>(spec.kind);
    slot.intent = static_cast<uint8_t>(spec.intent);
    slot.alignment_log2 = static_cast<uint8_t>(std::countr_zero(needs.alignment));
    slot.residence = static_cast<uint8_t>(spec.residence);
    slot.priority = static_cast<int8_t>(spec.priority);
    slot.lane = mm_.lanes.of_queue(spec.queue);
    slot.tag = spec.tag;
    Flags flags{};
    flags.dedicated = has(spec, VIDMM_CREATE_DEDICATED);
    flags.addressable = spec.addressable;
    flags.gpu_writable = spec.gpu_writable;
    flags.background = has(spec, VIDMM_CREATE_OFFER_IN_BACKGROUND);
    flags.initialized =
        spec.residence == VIDMM_PINNED && !has(spec, VIDMM_CREATE_DYNAMIC) &&
        (spec.kind != VIDMM_KIND_IMAGE || has(spec, VIDMM_CREATE_CALLER_INITIALIZES));
    slot.flags = flags;
    if (has_name(spec)) mm_.slots.set_name(slot, spec.name);
}

// kNone unless the resource can come from, and go back to, a thread's stock.
uint32_t Resources::stock_key(const Spec& spec, const Needs& needs, Fit& fit) const {
    if (spec.residence != VIDMM_PINNED || spec.parent != 0 || has(spec, VIDMM_CREATE_DYNAMIC) ||
        needs.dedication != Dedication::none || needs.size == 0) {
        return kNone;
    }
    const Topology& topology = mm_.heaps.topology();
    const uint32_t type =
        topology.best_type(spec.intent, topology.types_for(spec.intent, needs.accepted_types));
    if (type == kNone) return kNone;
    fit = mm_.heaps.fit(needs, PoolClass::pinned, spec.priority, type);
    if (fit.size > mm_.caches.largest_size()) return kNone;
    const uint32_t size_class = ThreadCaches::class_of(fit.size);
    fit.size = ThreadCaches::size_of(size_class);
    const bool is_slice = spec.kind == VIDMM_KIND_BUFFER && spec.recipe == nullptr;
    return ThreadCaches::key_of(fit.pool_key, is_slice, size_class);
}

Slot* Resources::create_from_stock(const Spec& spec, NewObject& object) {
    Fit fit;
    const uint32_t key = stock_key(spec, object.needs, fit);
    Slot* slot = key == kNone ? nullptr : mm_.caches.take(key, fit.alignment);
    if (slot == nullptr) return nullptr;
    try {
        fill(spec, object.needs, *slot);
        slot->recipe = spec.recipe;
        slot->object = object.handle;
        mm_.residency.bind(*slot);
    } catch (...) {
        slot->recipe = nullptr;
        slot->object = 0;
        release_slowly(*slot);
        throw;
    }
    object.handle = 0;
    if (has_name(spec)) mm_.residency.label(*slot, *slot);
    slot->set_state(live_state(spec) | state::kUntouched, std::memory_order_release);
    return slot;
}

void Resources::check_types(const Spec& spec, const Needs& needs, Slot& slot) const {
    const Topology& topology = mm_.heaps.topology();
    const uint32_t types = topology.types_for(spec.intent, needs.accepted_types);
    if (types == 0)
        fail_on(slot, VIDMM_ERROR_NOT_SUPPORTED, "accepts no memory type of its intent");
    const bool fits_system = (types & ~topology.video_types) != 0;
    slot.flags.wants_video = (types & topology.video_types) != 0;
    // The versions of a dynamic buffer go wherever the CPU can write them.
    const bool is_dynamic_buffer = has(spec, VIDMM_CREATE_DYNAMIC) && !slot.is_image();
    if (spec.residence == VIDMM_PINNED || is_dynamic_buffer) return;
    slot.flags.needs_video = spec.residence == VIDMM_REQUIRED || !fits_system;
    if (slot.flags.needs_video && !slot.flags.wants_video) {
        fail_on(slot, VIDMM_ERROR_NOT_SUPPORTED,
                "is required in video memory, but its intent keeps it out of there on this device");
    }
    if (slot.is_image() && !fits_system && !spec.recipe->is_copyable &&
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
    Fit fit;
    const uint32_t key = stock_key(spec, needs, fit);
    if (key != kNone) {
        mm_.caches.prepare(key);
        needs.size = fit.size;
    }
    Request request = Residency::request_for(slot, needs);
    request.extras.chain = spec.memory_chain;
    if (spec.import != nullptr) Sharing::direct_to(*spec.import, slot, request);
    const Outcome outcome = mm_.residency.place(slot, request, Claim::video_if_possible);
    if (outcome.is_no_room()) mm_.residency.fail_for_room(slot, needs.size);
    const bool restockable = outcome.ok() && key != kNone && slot.block->pool->key == fit.pool_key;
    slot.count = restockable ? key : kNone;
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

    uint64_t flags = live_state(spec);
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
    slot.set_state(flags, std::memory_order_release);
    return {};
}

vidmm_result Resources::create_slowly(const Spec& spec, NewObject object, vidmm_resource& handle) {
    return mm_.run([&] { return create_locked(spec, object, handle); });
}

vidmm_result Resources::create(const Spec& spec, vidmm_resource& handle) {
    mm_.require_device();
    NewObject object(mm_.device, spec);
    if (const Slot* slot = create_from_stock(spec, object)) {
        handle = slot->handle();
        return VIDMM_OK;
    }
    // It gets copies, so that the path above can keep both in registers.
    return create_slowly(Spec(spec), std::move(object), handle);
}

}  // namespace vidmm::core
