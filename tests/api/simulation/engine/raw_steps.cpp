// The simulation's steps for objects of its own, on movable raw memory.
#include <algorithm>

#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {
namespace {

constexpr size_t kMostOwned = 24;
constexpr uint64_t kDeclinedFrames = 8;

bool is_same_range(const vidmm_memory_range& a, const vidmm_memory_range& b) {
    return a.memory == b.memory && a.offset == b.offset && a.size == b.size && a.data == b.data &&
           a.memory_type == b.memory_type;
}

Extent extent_of(const vidmm_memory_range& range) {
    return {range.memory, range.offset, range.size};
}

}  // namespace

std::shared_ptr<Simulation::Owned> Simulation::pick_owned() {
    if (owned_.empty()) return nullptr;
    const std::shared_ptr<Owned>& owned = owned_[below(owned_.size())];
    if (blocked_ && std::ranges::count(blocked_->entities, owned.get()) != 0) return nullptr;
    turn_.entities.push_back(owned.get());
    note(owned->name);
    return owned;
}

// Leaves the slot's queue as it is, since the step that this interrupts may have chosen it.
size_t Simulation::pick_graphics_slot() {
    const size_t slot = below(batches_.size());
    const bool is_usable = family(batches_[slot].queue) == family(kGraphics) && !is_blocked(slot);
    return is_usable ? slot : kEngineSlot;
}

std::shared_ptr<Object> Simulation::make_object(const Spec& spec) {
    retire_work();
    std::erase_if(objects_, [&](const std::shared_ptr<Object>& object) {
        return object.use_count() == 1 && !is_used(*object);
    });
    objects_.push_back(std::make_shared<Object>(rig, spec));
    objects_.back()->version = std::make_shared<Version>(spec);
    return objects_.back();
}

bool Simulation::is_used(const Object& object) {
    return any_work(
        [&](const Footprint& work) { return std::ranges::count(work.objects, &object) != 0; });
}

void Simulation::use_object(Batch& batch, const Object& object, uint32_t access) {
    batch.accesses[object.version] |= access;
    batch.footprint.objects.push_back(&object);
    batch.footprint.extents.push_back(extent_of(object.range));
}

// Of a range that the program may write at once, with no ticket.
void Simulation::require_idle(const vidmm_memory_range& range, const std::string& name) {
    const auto overlaps = [&](const Extent& other) { return extent_of(range).overlaps(other); };
    for (const auto& entity : entities_) {
        const vidmm_resource_info info = rig.query(entity->handle);
        require(!overlaps({info.memory, info.memory_offset, info.size}), lapse::kOccupied, name);
    }
    for (const auto& owned : owned_) {
        for (const auto& object : {owned->object, owned->previous}) {
            require(!object || !overlaps(extent_of(object->range)), lapse::kOccupied, name);
        }
    }
    retire_work();
    const auto uses = [&](const Footprint& work) {
        return std::ranges::any_of(work.extents, overlaps);
    };
    require(!any_work(uses), lapse::kStillUsed, name);
    // The model cannot see the manager's own copies, but they would carry this to where it looks.
    if (range.size >= 4 && one_in(4)) scribbler_.scribble(range, pick_queue());
}

void Simulation::create_owned() {
    if (!has_immovables_) return skip();
    if (owned_.size() >= kMostOwned) return destroy_owned();
    auto owned = std::make_shared<Owned>();
    owned->gpu_writes = true;
    owned->spec = draw_spec(true);
    Spec& spec = owned->spec;
    spec.residence = VIDMM_PREFERRED;
    spec.queue = kGraphics;
    spec.flags = (spec.flags & VIDMM_CREATE_DEDICATED) | VIDMM_CREATE_MOVABLE;
    if (!spec.is_image() && one_in(2)) spec.flags |= VIDMM_CREATE_LINEAR;
    if (!owned->is_mapped() && one_in(8)) spec.flags |= VIDMM_CREATE_VIDEO_MEMORY_ONLY;
    owned->name = "#" + std::to_string(step_) + (spec.is_image() ? "/raw image" : "/raw buffer");
    note(owned->name + " flags " + std::to_string(spec.flags) + " intent " +
         std::to_string(spec.intent));

    const std::shared_ptr<Object> object = make_object(spec);
    const vidmm_memory_desc desc{.flags = spec.flags,
                                 .requirements = object->requirements(),
                                 .intent = spec.intent,
                                 .priority = spec.priority,
                                 .name = owned->name.c_str(),
                                 .tag = spec.tag};
    const bool is_bound = one_in(2);
    const auto allocate = [&] {
        return is_bound ? vidmm_allocate_for(rig.mm, &desc, object->binding.buffer.buffer,
                                             object->binding.image.image, &owned->handle)
                        : vidmm_allocate_memory(rig.mm, &desc, &owned->handle);
    };
    // Memory that may hold any kind of object is padded to the granularity.
    const uint64_t padding = (spec.flags & VIDMM_CREATE_LINEAR) != 0
                                 ? 0
                                 : rig.gpu.info().properties.limits.bufferImageGranularity;
    if (!serve(CALL(allocate()), {.video_bytes = desc.requirements.size + padding})) {
        // Only images may have types that keep them out of system memory.
        REQUIRE(blocked_ || is_cramped_ || spec.is_image() || owned->is_video_only());
        return;
    }
    owned->version = object->version;
    owned_.push_back(owned);
    vidmm_memory_range range{};
    OK(vidmm_get_memory(rig.mm, owned->handle, &range));
    require_idle(range, owned->name);
    is_bound ? object->note_bound(range) : object->bind(range);
    owned->object = object;
    check_range(*owned, range);

    Batch& batch = open(kEngineSlot);
    object->record_filling(*batch.work, nullptr);
    object->has_unnamed_use = true;
    use_object(batch, *object, VIDMM_WRITE);
    for (const vidmm_region& part : parts_of(spec)) {
        record_region(batch, *owned, object->binding, part, true);
    }
    while (batch.work) submit(batch);
}

void Simulation::check_range(const Owned& owned, const vidmm_memory_range& range) {
    REQUIRE((range.data != nullptr) == owned.is_mapped());
    REQUIRE(block_of(rig, range.memory).is_video || !owned.is_video_only());
}

void Simulation::check_owned() {
    for (const auto& owned : owned_) {
        vidmm_memory_range range{};
        OK(vidmm_get_memory(rig.mm, owned->handle, &range));
        require(is_same_range(range, owned->object->range), lapse::kMisplaced, owned->name);
        REQUIRE(calls_.query(owned->handle).pin_count == owned->pins);
    }
}

// The manager knows nothing of these batches' commands, so they have to go first.
bool Simulation::submit_unnamed_uses(const Object& object, std::optional<size_t> besides) {
    for (size_t slot = 0; slot < batches_.size(); ++slot) {
        Batch& batch = batches_[slot];
        if (slot == besides || std::ranges::count(batch.unnamed, &object) == 0) continue;
        if (is_blocked(slot)) return false;
        while (batch.work) submit(batch);
    }
    report_tickets();
    return true;
}

void Simulation::destroy_owned() {
    const std::shared_ptr<Owned> owned = pick_owned();
    if (!owned) return skip();
    for (const auto& object : {owned->object, owned->previous}) {
        if (!object || !object->has_unnamed_use) continue;
        if (!submit_unnamed_uses(*object, owned->accepted_in)) return skip();
        for (uint32_t queue = 0; queue < rig.queue_count(); ++queue) {
            OK(vidmm_wait(rig.mm, queue, object->version->last_use[queue], VIDMM_NO_LIMIT));
        }
    }
    rig.destroy(owned->handle);
    std::erase(owned_, owned);
}

void Simulation::draw_owned() {
    const std::shared_ptr<Owned> owned = pick_owned();
    if (!owned) return skip();
    // Other batches could run before the copy.
    const size_t slot = owned->accepted_in ? *owned->accepted_in : pick_graphics_slot();
    if (is_blocked(slot)) return skip();
    Batch& batch = open(slot);
    Object& object = *owned->object;
    const bool writes = one_in(3);
    const vidmm_use_item item{owned->handle, writes ? VIDMM_WRITE : VIDMM_READ};
    note("batch " + std::to_string(slot) + (writes ? " (write)" : ""));
    if (one_in(3)) {
        note("(named)");
        OK(vidmm_use(batch.work->batch(), 1, &item, nullptr));
    } else {
        if (one_in(2)) OK(vidmm_touch(rig.mm, 1, &owned->handle));
        object.has_unnamed_use = true;
        batch.unnamed.push_back(&object);
    }
    if (owned->is_mapped() && !blocked_) {
        use_pointer(*owned, static_cast<uint8_t*>(object.range.data));
    }
    use_object(batch, object, item.access);
    record_region(batch, *owned, object.binding, pick_region(owned->spec), writes);
}

void Simulation::read_all_owned() {
    for (const auto& owned : owned_) {
        Batch& batch = open(kEngineSlot);
        use_object(batch, *owned->object, VIDMM_READ);
        for (const vidmm_region& part : parts_of(owned->spec)) {
            record_region(batch, *owned, owned->object->binding, part, false);
        }
    }
    submit_all();
}

Simulation::Owned& Simulation::check_proposal(const vidmm_relocation& proposal) {
    const auto found = std::ranges::find(owned_, proposal.memory, &Entity::handle);
    REQUIRE(found != owned_.end());
    Owned& owned = **found;
    note("(proposed " + owned.name + ")");
    REQUIRE(proposal.tag == owned.spec.tag && !owned.accepted_in);
    require(owned.pins == 0, lapse::kPinnedMoves, owned.name);
    require(frame_ >= owned.declined_until, lapse::kDeclinedMoves, owned.name);
    require(is_same_range(proposal.from, owned.object->range), lapse::kMisplaced, owned.name);
    check_range(owned, proposal.to);
    return owned;
}

void Simulation::answer_proposals() {
    const std::vector<vidmm_relocation> proposals = calls_.get_notices().relocations;
    if (proposals.empty()) return;
    for (size_t i = 0; i < proposals.size(); ++i) {
        const std::string& name = check_proposal(proposals[i]).name;
        require_idle(proposals[i].to, name);
        for (const vidmm_relocation& other : std::span(proposals).first(i)) {
            require(!extent_of(other.to).overlaps(extent_of(proposals[i].to)), lapse::kOccupied,
                    name);
        }
    }
    const size_t slot = pick_graphics_slot();
    for (const vidmm_relocation& proposal : proposals) {
        const std::shared_ptr<Owned> owned =
            *std::ranges::find(owned_, proposal.memory, &Entity::handle);
        if (one_in(8)) continue;
        if (!one_in(6) && submit_unnamed_uses(*owned->object, slot)) {
            accept(slot, owned, proposal.to);
            continue;
        }
        note("(declined " + owned->name + ")");
        OK(calls_.decline(proposal));
        owned->declined_until = frame_ + kDeclinedFrames;
        ++tally_.declines;
    }
    if (!batches_[slot].relocations.empty() && one_in(2)) submit_or_abandon(open(slot));
}

// The frame is about to end.
void Simulation::leave_unanswered() {
    for (const vidmm_relocation& proposal : calls_.get_notices().relocations) {
        check_proposal(proposal).declined_until = frame_ + kDeclinedFrames;
    }
}

void Simulation::accept(size_t slot, const std::shared_ptr<Owned>& owned,
                        const vidmm_memory_range& to) {
    note("(accepted " + owned->name + " in batch " + std::to_string(slot) + ")");
    Batch& batch = open(slot);
    const std::shared_ptr<Object> object = make_object(owned->spec);
    if (owned->spec.is_image() && scenario_.plant == EnginePlant::none && one_in(2)) {
        const VkImageCreateInfo info = object->image_create_info();
        OK(vidmm_accept_image(batch.work->batch(), owned->handle, batch.work->commands_for(true),
                              &info, Object::kLayout, owned->object->binding.image.image,
                              object->binding.image.image));
        object->note_bound(to);
    } else {
        object->bind(to);
        OK(calls_.accept(batch.work->batch(), owned->handle));
        object->record_filling(*batch.work, owned->object.get());
    }
    use_object(batch, *owned->object, VIDMM_READ);
    use_object(batch, *object, VIDMM_WRITE);
    batch.effects.emplace_back([from = owned->version, to = object->version] { to->copy(*from); });
    batch.relocations.push_back(owned);
    owned->previous = std::exchange(owned->object, object);
    owned->version = object->version;
    owned->accepted_in = slot;
}

void Simulation::end_relocations(const Batch& batch, bool is_submitted) {
    for (const auto& owned : batch.relocations) {
        if (!is_submitted) {
            owned->object = owned->previous;
            owned->declined_until = frame_ + kDeclinedFrames;
        }
        owned->version = owned->object->version;
        owned->previous.reset();
        owned->accepted_in.reset();
        ++(is_submitted ? tally_.relocations : tally_.abandoned_relocations);
    }
}

}  // namespace vidmm::test::simulation
