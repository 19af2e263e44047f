// The simulation's steps that record and submit.
#include <algorithm>

#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {

size_t Simulation::pick_slot() {
    // Mostly the first, so that the others stay open for long.
    size_t slot = one_in(3) ? below(kEngineSlot) : 0;
    if (is_blocked(slot)) slot = (slot + 1) % kEngineSlot;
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
            batch.descriptors[entity->handle] = {entity->lasting.value(), entity->revision,
                                                 entity->key, entity->remains};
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
        note(entity->name + (writes ? "(write)" : ""));
    }
    record_draw(slot, named, items);
}

void Simulation::record_draw(size_t slot, const std::vector<Entity*>& named,
                             const std::vector<vidmm_use_item>& items) {
    uint64_t video_bytes = 0;
    // The manager allows a page of padding for each when it plans where they all go.
    for (const Entity* entity : named) video_bytes += rig.query(entity->handle).size + 4 * KiB;
    std::vector<vidmm_binding> bindings(items.size());
    const auto count = static_cast<uint32_t>(items.size());
    if (!serve(CALL(vidmm_use(open(slot).work->batch(), count, items.data(), bindings.data())),
               {{named.begin(), named.end()}, need_to_reference, video_bytes})) {
        return;
    }

    Batch& batch = batches_[slot];
    for (size_t i = 0; i < named.size(); ++i) {
        Entity& entity = *named[i];
        const bool writes = items[i].access == VIDMM_WRITE;
        // Its commands would not see that data.
        REQUIRE(!has_late_upload(entity, &batch));
        if (writes) note_written(batch, entity);
        check_binding(entity, bindings[i]);
        if (scenario_.is_engine && entity.spec.is_image()) {
            batch.resting[entity.version] = bindings[i].image.layout;
            declare_layout(batch, entity, bindings[i].image, !batch.references(entity.version),
                           writes);
        }
        record_access(batch, entity, describe(entity, bindings[i]), writes);
    }
    if (count > 1 && named[0] != named[1] && items[0].access == VIDMM_READ &&
        items[1].access == VIDMM_WRITE) {
        record_copy(batch, *named[0], bindings[0], *named[1], bindings[1]);
    }
}

// Only direct references count for a query.
void Simulation::note_written(Batch& batch, const Entity& entity) {
    batch.effects.emplace_back([version = entity.version] { version->written = Written::yes; });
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
    REQUIRE(!has_late_upload(*entity, &batches_[slot]));
    const vidmm_binding lasting = entity->lasting.value();
    REQUIRE(range.buffer == lasting.buffer.buffer && range.offset == region.offset &&
            range.size == region.size);
    batches_[slot].accesses[entity->version] |= access;
    if (writes) note_written(batches_[slot], *entity);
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
    if (entity.has_lasting_handles()) entity.lasting = binding;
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

void Simulation::retire_work() {
    std::array<uint64_t, kQueues> reached{};
    for (uint32_t queue = 0; queue < rig.queue_count(); ++queue) {
        const auto read = [&] {
            return rig.gpu.vk().vkGetSemaphoreCounterValue(rig.gpu.device(), rig.timelines[queue],
                                                           &reached[queue]);
        };
        // An injected fault fires once, and nothing runs on a lost device.
        if (read() == VK_SUCCESS) continue;
        if (read() != VK_SUCCESS) reached[queue] = UINT64_MAX;
    }
    std::erase_if(running_, [&](const Running& work) { return work.value <= reached[work.queue]; });
}

bool Simulation::any_work(const std::function<bool(const Footprint&)>& test) const {
    return std::ranges::any_of(batches_, test, &Batch::footprint) ||
           std::ranges::any_of(running_, test, &Running::footprint);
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

Simulation::Descriptor Simulation::describe(Entity& entity, const vidmm_binding& binding) {
    return {binding, entity.revision, ask_key(entity, binding), entity.remains};
}

void Simulation::record_access(Batch& batch, Entity& entity, const Descriptor& descriptor,
                               bool writes) {
    const std::shared_ptr<Version> version = entity.version;
    vidmm_binding binding = descriptor.binding;
    // The write would stay behind in the old storage.
    REQUIRE(!writes || descriptor.remains == entity.remains);
    if (const auto declared = batch.layouts.find(version); declared != batch.layouts.end()) {
        binding.image.layout = declared->second.left;
    }
    if (scenario_.is_engine && !entity.is_stable()) {
        const bool is_image = entity.spec.is_image();
        const devices::Binding place =
            (is_image ? rig.emulation().image_binding(binding.image.image)
                      : rig.emulation().buffer_binding(binding.buffer.buffer))
                .value();
        batch.footprint.extents.push_back({place.memory, place.offset + binding.buffer.offset,
                                           is_image ? place.size : binding.buffer.size});
    }
    if (descriptor.key != 0) batch.footprint.keys.push_back(descriptor.key);
    batch.accesses[version] |= writes ? VIDMM_WRITE : VIDMM_READ;
    if (writes) version->mark_all_written();
    Spec touchable = entity.spec;
    if (entity.is_ring()) touchable.size = std::min(touchable.size, version->append_at);
    if (touchable.size == 0 || one_in(8)) return;
    record_region(batch, entity, binding, pick_region(touchable), writes, descriptor.remains);
}

void Simulation::record_region(Batch& batch, Entity& entity, const vidmm_binding& binding,
                               const vidmm_region& region, bool writes,
                               std::shared_ptr<Remains> remains) {
    if (entity.is_streaming(region)) return;
    const std::shared_ptr<Version> version = entity.version;
    if (entity.is_streamed) batch.footprint.regions.push_back({version, region});
    const bool is_by_subresource = entity.is_streamed && entity.spec.is_image();
    if (writes) {
        Bytes bytes = pattern(random_(), entity.spec, region);
        if (is_by_subresource) {
            copy_subresource(*batch.work, binding.image, entity.spec, region, &bytes);
        } else {
            batch.work->write(binding, entity.spec, region, bytes);
        }
        batch.effects.emplace_back([version, region, known = Known::all(std::move(bytes))] {
            version->write(region, known);
        });
        return;
    }
    const auto expected = std::make_shared<Known>();
    batch.effects.emplace_back([=, remains = std::move(remains)] {
        *expected = (remains && *remains ? **remains : *version).read(region);
    });
    const uint8_t* actual = is_by_subresource ? copy_subresource(*batch.work, binding.image,
                                                                 entity.spec, region, nullptr)
                                              : batch.work->read(binding, entity.spec, region);
    batch.work->check_later([this, expected, actual,
                             what = entity.name + " as drawn in step " + std::to_string(step_)] {
        compare(*expected, actual, what);
    });
}

void Simulation::record_copy(Batch& batch, Entity& from, const vidmm_binding& source, Entity& to,
                             const vidmm_binding& target) {
    if (from.spec.is_image() || to.spec.is_image() || from.is_dynamic()) return;
    const uint64_t size = 1 + below(std::min(from.spec.size, to.spec.size));
    const VkBufferCopy copy{below(from.spec.size - size + 1), below(to.spec.size - size + 1), size};
    const Touch read{from.version, {.offset = copy.srcOffset, .size = size}};
    const Touch written{to.version, {.offset = copy.dstOffset, .size = size}};
    if (from.is_streaming(read.region) || to.is_streaming(written.region)) return;
    batch.footprint.regions.insert(batch.footprint.regions.end(), {read, written});
    batch.work->copy(source.buffer, target.buffer, copy);
    batch.effects.emplace_back([read, written, remains = from.remains] {
        written.version->write(written.region,
                               (*remains ? **remains : *read.version).read(read.region));
    });
}

void Simulation::draw_from_set() {
    const size_t slot = pick_slot();
    if (family(batches_[slot].queue) != family(kGraphics)) return skip();
    const uint64_t set = below(sets_.size());
    record_set(slot, set, one_in(3));
}

void Simulation::reference_member(Batch& batch, const Entity& member, uint64_t set) {
    if ((batch.sets & member.sets & 1U << set) != 0) batch.members.insert(member.version);
}

void Simulation::record_set(size_t slot, uint64_t set, bool writes) {
    const vidmm_use_item item{sets_[set], VIDMM_READ | (writes ? uint32_t{VIDMM_WRITE} : 0)};
    note("set " + std::to_string(set));
    if (!serve(CALL(vidmm_use(open(slot).work->batch(), 1, &item, nullptr)), {})) return;

    Batch& batch = batches_[slot];
    batch.sets |= 1U << set;
    for (const auto& entity : entities_) {
        reference_member(batch, *entity, set);
        const auto found = batch.descriptors.find(entity->handle);
        if ((entity->sets >> set & 1) == 0 || found == batch.descriptors.end() ||
            found->second.revision != entity->revision) {
            continue;
        }
        note(entity->name);
        record_access(batch, *entity, found->second, writes && entity->gpu_writes && one_in(2));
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
        record_access(batches_[slot], *entity, describe(*entity, binding), false);
    }
}

void Simulation::end_batch() {
    submit_or_abandon(open(pick_slot()));
}

void Simulation::end_engine_batch() {
    if (!batches_[kEngineSlot].work) return skip();
    submit_or_abandon(open(kEngineSlot));
}

void Simulation::submit_or_abandon(Batch& batch) {
    if (one_in(batch.relocations.empty() ? 10 : 3)) {
        note("abandoned");
        batch.work->abandon();
        clear(batch, false);
        return run_late_uploads();
    }
    submit(batch, one_in(8));
}

std::vector<TimelinePoint> Simulation::waits_of(const Batch& batch) {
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
    return waits;
}

void Simulation::submit(Batch& batch, bool fails) {
    const std::vector<TimelinePoint> waits = waits_of(batch);
    if (unreported_[batch.queue]) report_tickets();
    let_uploads_pass(batch);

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
    end_submitted(batch, value);
    run_late_uploads();
    if (!one_in(4)) report_tickets();
}

void Simulation::end_submitted(Batch& batch, uint64_t value) {
    for (const auto& effect : batch.effects) effect();
    for (const auto& [version, access] : batch.accesses) {
        version->last_use[batch.queue] = value;
        if ((access & VIDMM_WRITE) != 0) version->last_write[batch.queue] = value;
    }
    if (scenario_.is_engine) running_.push_back({std::move(batch.footprint), batch.queue, value});
    clear(batch, true);
}

void Simulation::clear(Batch& batch, bool is_submitted) {
    end_relocations(batch, is_submitted);
    for (LateUpload& late : late_uploads_) std::erase(late.behind, &batch);
    batch = {.queue = batch.queue};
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
        if (is_blocked(slot)) continue;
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
