// The simulation's steps that record and submit.
#include <algorithm>

#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {
namespace {

bool same_storage(const vidmm_binding& a, const vidmm_binding& b) {
    return a.buffer.buffer == b.buffer.buffer && a.buffer.offset == b.buffer.offset &&
           a.buffer.data == b.buffer.data && a.image.image == b.image.image;
}

}  // namespace

size_t Simulation::pick_slot() {
    // Mostly the first, so that the others stay open for long.
    size_t slot = one_in(3) ? below(batches_.size()) : 0;
    if (blocked_ && blocked_->slot == slot) slot = (slot + 1) % batches_.size();
    turn_.slot = slot;
    if (!batches_[slot].work) {
        batches_[slot].queue = one_in(2) ? kGraphics : pick_queue();
    }
    note("batch " + std::to_string(slot) + " queue " + std::to_string(batches_[slot].queue));
    return slot;
}

Simulation::Batch& Simulation::open(size_t slot) {
    Batch& batch = batches_[slot];
    const auto& pending = unreported_[batch.queue];
    if (pending && pending->result != VK_SUCCESS) report_tickets();
    if (batch.work) return batch;
    batch.work = std::make_unique<Work>(rig, batch.queue);
    for (const auto& entity : entities_) {
        if (entity->is_member()) {
            batch.descriptors[entity->handle] = {entity->lasting.value(), entity->revision};
        }
    }
    return batch;
}

void Simulation::draw() {
    if (scenario_.has_stable && one_in(3)) {
        // Pages are too large to be moved much by the other resources.
        return one_in(6) ? change_budget() : draw_range();
    }
    const size_t slot = pick_slot();
    const uint32_t queue = batches_[slot].queue;
    std::vector<Entity*> named;
    std::vector<vidmm_use_item> items;
    uint64_t video_bytes = 0;
    for (uint64_t count = 1 + below(3); count > 0; --count) {
        const auto is_usable = [&](const Entity& one) {
            return one.is_available() &&
                   (one.is_slice() || one.is_stable() || family(one.spec.queue) == family(queue));
        };
        Entity* entity = pick(is_usable, true);
        if (entity == nullptr) return skip();
        const bool writes = entity->gpu_writes && one_in(2);
        named.push_back(entity);
        items.push_back({entity->handle, writes ? VIDMM_WRITE : VIDMM_READ});
        // The manager allows a page of padding for each when it plans where they all go.
        video_bytes += rig.query(entity->handle).size + 4 * KiB;
        note(entity->name + (writes ? "(write)" : ""));
    }
    std::vector<vidmm_binding> bindings(items.size());
    const auto count = static_cast<uint32_t>(items.size());
    if (!serve(CALL(vidmm_use(open(slot).work->batch(), count, items.data(), bindings.data())),
               {{named.begin(), named.end()}, need_to_reference, video_bytes})) {
        return;
    }

    Batch& batch = batches_[slot];
    for (size_t i = 0; i < named.size(); ++i) {
        check_binding(*named[i], bindings[i]);
        record_access(batch, *named[i], bindings[i], items[i].access == VIDMM_WRITE);
    }
    if (count > 1 && named[0] != named[1] && items[0].access == VIDMM_READ &&
        items[1].access == VIDMM_WRITE) {
        record_copy(batch, *named[0], bindings[0], *named[1], bindings[1]);
    }
}

void Simulation::draw_range() {
    const size_t slot = pick_slot();
    Entity* entity =
        pick([](const Entity& one) { return one.is_stable() && one.is_available(); }, true);
    if (entity == nullptr) return skip();
    const vidmm_region region = pick_region(entity->spec);
    const bool writes = entity->gpu_writes && one_in(2);
    const uint32_t access = writes ? VIDMM_WRITE : VIDMM_READ;
    note(*entity, region);
    if (writes) note("(write)");
    vidmm_buffer_range range{};
    if (!serve(CALL(vidmm_use_range(open(slot).work->batch(), entity->handle, access, region.offset,
                                    region.size, &range)),
               {{entity}, need_to_reference})) {
        return;
    }
    const vidmm_binding lasting = entity->lasting.value();
    REQUIRE(range.buffer == lasting.buffer.buffer && range.offset == region.offset &&
            range.size == region.size);
    batches_[slot].accesses[entity->version] |= access;
    record_region(batches_[slot], *entity, lasting, region, writes);
    ++tally_.ranged_uses;
}

void Simulation::check_binding(Entity& entity, const vidmm_binding& binding) {
    if (entity.is_stable()) return REQUIRE(same_storage(entity.lasting.value(), binding));
    const auto place = entity.spec.is_image()
                           ? rig.emulation().image_binding(binding.image.image)
                           : rig.emulation().buffer_binding(binding.buffer.buffer);
    REQUIRE(place.has_value());
    REQUIRE(place->is_local || entity.spec.residence != VIDMM_REQUIRED || entity.is_mapped());
    REQUIRE(entity.spec.is_image() || (binding.buffer.data != nullptr) == entity.is_mapped());
    REQUIRE(!entity.lasting || same_storage(*entity.lasting, binding));
    if (entity.spec.residence == VIDMM_PINNED && !entity.is_dynamic()) entity.lasting = binding;
    if (entity.is_mapped() && !entity.is_ring() && !entity.lock && !blocked_) {
        use_pointer(entity, static_cast<uint8_t*>(binding.buffer.data));
    }
}

bool Simulation::have_passed(const std::array<uint64_t, kQueues>& values) {
    for (uint32_t queue = 0; queue < rig.queue_count(); ++queue) {
        uint64_t reached = 0;
        if (values[queue] == 0) continue;
        const VkResult result = rig.gpu.vk().vkGetSemaphoreCounterValue(
            rig.gpu.device(), rig.timelines[queue], &reached);
        if (result != VK_SUCCESS || reached < values[queue]) return false;
    }
    return true;
}

// The program has only its own work to wait for.
void Simulation::use_pointer(Entity& entity, uint8_t* data) {
    Version& version = *entity.version;
    if ((open_access(entity) & VIDMM_WRITE) != 0 || !have_passed(version.last_write)) return;
    if (version.last_write != decltype(version.last_write){}) {
        OK(vidmm_invalidate_mapped(rig.mm, entity.handle, 0, 0));
    }
    const vidmm_region region = pick_region(entity.spec);
    compare(version.read(region), data + region.offset, entity.name + " through its pointer");
    ++tally_.pointers;
    if (open_access(entity) != 0 || !have_passed(version.last_use) || one_in(2)) return;
    note("(written through its pointer)");
    write_through(entity, version, {.data = data + region.offset}, region);
    OK(vidmm_flush_mapped(rig.mm, entity.handle, region.offset, region.size));
}

void Simulation::record_access(Batch& batch, Entity& entity, const vidmm_binding& binding,
                               bool writes) {
    const std::shared_ptr<Version> version = entity.version;
    batch.accesses[version] |= writes ? VIDMM_WRITE : VIDMM_READ;
    if (writes) version->mark_all_written();
    Spec touchable = entity.spec;
    if (entity.is_ring()) touchable.size = std::min(touchable.size, version->append_at);
    if (touchable.size == 0 || one_in(8)) return;
    record_region(batch, entity, binding, pick_region(touchable), writes);
}

void Simulation::record_region(Batch& batch, Entity& entity, const vidmm_binding& binding,
                               const vidmm_region& region, bool writes) {
    const std::shared_ptr<Version> version = entity.version;
    if (writes) {
        Bytes bytes = pattern(random_(), entity.spec, region);
        batch.work->write(binding, entity.spec, region, bytes);
        batch.effects.emplace_back([version, region, known = Known::all(std::move(bytes))] {
            version->write(region, known);
        });
        return;
    }
    const auto expected = std::make_shared<Known>();
    batch.effects.emplace_back([=] { *expected = version->read(region); });
    batch.work->check_later([this, expected,
                             actual = batch.work->read(binding, entity.spec, region),
                             what = entity.name + " as drawn in step " + std::to_string(step_)] {
        compare(*expected, actual, what);
    });
}

void Simulation::record_copy(Batch& batch, Entity& from, const vidmm_binding& source, Entity& to,
                             const vidmm_binding& target) {
    if (from.spec.is_image() || to.spec.is_image() || from.is_dynamic()) return;
    const uint64_t size = 1 + below(std::min(from.spec.size, to.spec.size));
    const VkBufferCopy copy{below(from.spec.size - size + 1), below(to.spec.size - size + 1), size};
    batch.work->copy(source.buffer, target.buffer, copy);
    batch.effects.emplace_back([copy, from = from.version, to = to.version] {
        to->write({.offset = copy.dstOffset, .size = copy.size},
                  from->read({.offset = copy.srcOffset, .size = copy.size}));
    });
}

void Simulation::draw_from_set() {
    const size_t slot = pick_slot();
    if (family(batches_[slot].queue) != family(kGraphics)) return skip();
    const uint64_t set = below(sets_.size());
    const bool writes = one_in(3);
    const vidmm_use_item item{sets_[set], VIDMM_READ | (writes ? uint32_t{VIDMM_WRITE} : 0)};
    note("set " + std::to_string(set));
    if (!serve(CALL(vidmm_use(open(slot).work->batch(), 1, &item, nullptr)), {})) return;

    Batch& batch = batches_[slot];
    for (const auto& entity : entities_) {
        const auto found = batch.descriptors.find(entity->handle);
        if ((entity->sets >> set & 1) == 0 || found == batch.descriptors.end() ||
            found->second.revision != entity->revision) {
            continue;
        }
        note(entity->name);
        record_access(batch, *entity, found->second.binding,
                      writes && entity->gpu_writes && one_in(2));
    }
}

void Simulation::discard() {
    const size_t slot = pick_slot();
    Entity* entity = pick([](const Entity& one) {
        return one.is_ring() && one.is_available() && one.renames.empty();
    });
    if (entity == nullptr) return skip();
    note(entity->name);
    for (uint64_t count = one_in(4) ? 1 + below(12) : 1; count > 0; --count) {
        vidmm_binding binding{};
        vidmm_buffer_range* range = one_in(2) ? &binding.buffer : nullptr;
        if (!serve(CALL(vidmm_discard(open(slot).work->batch(), entity->handle, range)),
                   {.entities = {entity}, .needs_new_version = true})) {
            return;
        }
        if (range == nullptr) {
            note("(no pointer)");
            entity->version = Version::discarded(entity->spec);
            batches_[slot].accesses[entity->version] = VIDMM_READ;
            continue;
        }
        const vidmm_region region{.size = 1 + below(entity->spec.size)};
        const uint64_t seed = random_();
        write_pattern(binding.buffer.data, seed, region.size);

        // The bytes are promised only once this batch is closed.
        entity->version = std::make_shared<Version>(entity->spec);
        write_model(*entity, *entity->version, region, {Bytes(region.size), Bytes(region.size)});
        batches_[slot].effects.emplace_back([version = entity->version, region, seed] {
            version->write(region, Known::all(pattern(seed, region.size)));
        });
        record_access(batches_[slot], *entity, binding, false);
    }
}

void Simulation::end_batch() {
    const size_t slot = pick_slot();
    Batch& batch = open(slot);
    if (one_in(10)) {
        note("abandoned");
        batch.work->abandon();
        batch = {.queue = batch.queue};
        return;
    }
    submit(batch, one_in(8));
}

void Simulation::submit(Batch& batch, bool fails) {
    // Ordering its own queues is the program's job. Reading an image changes its layout.
    std::vector<TimelinePoint> waits;
    for (uint32_t queue = 0; queue < rig.queue_count(); ++queue) {
        uint64_t value = 0;
        for (const auto& [version, access] : batch.accesses) {
            const bool conflicts = (access & VIDMM_WRITE) != 0 || version->is_image();
            value = std::max(value, (conflicts ? version->last_use : version->last_write)[queue]);
        }
        if (queue != batch.queue && value != 0) waits.push_back({rig.timelines[queue], value});
    }
    if (unreported_[batch.queue]) report_tickets();

    uint64_t value = 0;
    if (fails || !waits.empty() || batch.work->finish_commands().size() > 1 || one_in(2)) {
        if (!submit_by_ticket(batch, waits, fails)) return;
        value = unreported_[batch.queue].value().ticket.signal_value;
        batch.work->mark_submitted(value);
    } else {
        if (attempt(CALL(batch.work->try_submit())) != VIDMM_OK) {
            report_tickets();
            batch.work->submit();
        }
        value = batch.work->value();
    }
    note("(submitted " + std::to_string(value) + " on " + std::to_string(batch.queue) + ")");
    for (const auto& effect : batch.effects) effect();
    for (const auto& [version, access] : batch.accesses) {
        version->last_use[batch.queue] = value;
        if ((access & VIDMM_WRITE) != 0) version->last_write[batch.queue] = value;
    }
    batch = {.queue = batch.queue};
    if (!one_in(4)) report_tickets();
}

bool Simulation::submit_by_ticket(Batch& batch, const std::vector<TimelinePoint>& waits,
                                  bool fails) {
    const vidmm_batch handle = batch.work->batch();
    vidmm_ticket ticket{};
    if (attempt(CALL(vidmm_close(rig.mm, batch.queue, 1, &handle, &ticket))) != VIDMM_OK) {
        report_tickets();
        SERVED(vidmm_close(rig.mm, batch.queue, 1, &handle, &ticket));
    }
    const VkResult result = fails ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                  : rig.run_ticket(ticket, batch.work->finish_commands(), waits);
    unreported_[batch.queue] = {ticket, result};
    if (result != VK_SUCCESS) note("(submit failed)");
    return result == VK_SUCCESS;
}

void Simulation::submit_all() {
    for (size_t slot = 0; slot < batches_.size(); ++slot) {
        if (blocked_ && blocked_->slot == slot) continue;
        while (batches_[slot].work) submit(batches_[slot]);
    }
    report_tickets();
}

void Simulation::report_tickets() {
    for (std::optional<Unreported>& slot : unreported_) {
        if (const std::optional<Unreported> pending = std::exchange(slot, std::nullopt)) {
            OK(vidmm_submitted(rig.mm, &pending->ticket, pending->result));
        }
    }
}

void Simulation::advance_gpu() {
    const auto queue = static_cast<uint32_t>(below(rig.queue_count()));
    note("queue " + std::to_string(queue));
    if (one_in(4)) {
        report_tickets();
        const vidmm_result result = attempt(CALL(vidmm_flush(rig.mm, queue)));
        REQUIRE(result == VIDMM_OK || result == VIDMM_SUBMIT_FIRST);
    } else if (one_in(4) || rig.gpu.host() == nullptr) {
        OK(vidmm_wait(rig.mm, queue, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT));
    } else {
        for (uint64_t count = 1 + below(6); count > 0; --count) rig.host().step(queue);
        if (rig.has_paging_queue() && one_in(2)) rig.host().step(rig.queue_count());
    }
    rig.test_commands->collect();
}

uint32_t Simulation::open_access(const Entity& entity) const {
    uint32_t access = 0;
    for (const Batch& batch : batches_) {
        const auto found = batch.accesses.find(entity.version);
        if (found != batch.accesses.end()) access |= found->second;
    }
    return access;
}

}  // namespace vidmm::test::simulation
