// The simulation's steps in which the CPU reads or writes.
#include <algorithm>

#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {
namespace {

// Keeps appended bytes out of any flush atom that the GPU may be writing.
constexpr uint64_t kAppendAlignment = 256;

bool is_available(const Entity& entity) {
    return entity.is_available();
}

}  // namespace

void Simulation::write_model(Entity& entity, Version& version, const vidmm_region& region,
                             const Known& known) {
    version.write(region, known);
    version.mark_written(region);
    version.written = Written::yes;
    const uint64_t end = region.offset + region.size + kAppendAlignment - 1;
    version.append_at = std::max(version.append_at, end / kAppendAlignment * kAppendAlignment);
    ++entity.revision;
}

void Simulation::write_through(Entity& entity, Version& version, const vidmm_mapping& mapping,
                               const vidmm_region& region) {
    Bytes bytes = pattern(random_(), entity.spec, region);
    write_mapping(mapping, packing_of(entity.spec, region), bytes);
    write_model(entity, version, region, Known::all(std::move(bytes)));
}

// After a plain write has been allowed.
void Simulation::require_free_to_write(const Entity& entity, const vidmm_region& region) {
    if (open_access(entity) == 0) return;
    REQUIRE(entity.is_ring() && entity.version->unwritten_from(region.offset) >= region.size);
    ++tally_.direct_writes;
}

void Simulation::upload() {
    Entity* entity = pick(is_available);
    if (entity == nullptr) return skip();
    const vidmm_region region = pick_region(entity->spec);
    note(*entity, region);
    upload_to(*entity, region);
}

void Simulation::check_download(Entity& entity, const vidmm_region& region) {
    await_late_uploads(entity);
    Bytes bytes(packing_of(entity.spec, region).size());
    if (serve(CALL(vidmm_download(rig.mm, entity.handle, &region, bytes.data(), bytes.size())),
              to_copy(entity, region))) {
        REQUIRE((open_access(entity) & VIDMM_WRITE) == 0 && !has_late_upload(entity));
        compare(entity.version->read(region), bytes.data(), entity.name + " as downloaded");
    }
}

void Simulation::download() {
    Entity* entity = pick(is_available);
    if (entity == nullptr) return skip();
    const vidmm_region region = pick_region(entity->spec);
    note(*entity, region);
    check_download(*entity, region);
}

void Simulation::read_back() {
    Entity* from = pick(is_available);
    if (from == nullptr) return skip();
    const vidmm_region region = pick_region(from->spec);
    const uint64_t size = packing_of(from->spec, region).size();
    Entity* to = pick([&](const Entity& one) {
        return &one != from && one.is_available() && !one.spec.is_image() && !one.is_dynamic() &&
               !one.is_stable() && one.spec.size >= size &&
               family(one.spec.queue) == family(from->spec.queue);
    });
    if (to == nullptr) return skip();
    const vidmm_region target{.offset = below(to->spec.size - size + 1) / 16 * 16, .size = size};
    note(*from, region);
    note(*to, target);
    await_late_uploads(*from);
    await_late_uploads(*to);
    // The model knows a discard's bytes only from its batch's submission on.
    if (from->is_ring()) submit_all();
    if (!serve(CALL(vidmm_read_back(rig.mm, from->handle, &region, to->handle, target.offset)),
               {.entities = {from, to}, .video_bytes = rig.query(from->handle).size})) {
        return;
    }
    REQUIRE(open_access(*to) == 0 && (open_access(*from) & VIDMM_WRITE) == 0);
    REQUIRE(!has_late_upload(*from) && !has_late_upload(*to));
    write_model(*to, *to->version, target, from->version->read(region));
}

void Simulation::lock() {
    Entity* entity = pick(is_available);
    if (entity == nullptr) return skip();
    const bool discards = entity->is_dynamic() && entity->renames.empty() && one_in(2);
    const bool writes = discards || !one_in(3);
    vidmm_lock_desc desc{.region = pick_region(entity->spec)};
    if (discards) desc.flags |= VIDMM_LOCK_DISCARD;
    if (!writes) desc.flags |= VIDMM_LOCK_READ_ONLY;
    if (one_in(4)) desc.flags |= VIDMM_LOCK_DO_NOT_WAIT;
    note(*entity, desc.region);
    note("flags " + std::to_string(desc.flags));

    vidmm_mapping mapping{};
    await_late_uploads(*entity);
    Demand demand = to_copy(*entity, desc.region);
    demand.needs_new_version = discards;
    const uint64_t waits = rig.stats().cpu_waits;
    if ((desc.flags & VIDMM_LOCK_DO_NOT_WAIT) != 0) {
        const vidmm_result result =
            attempt(CALL(vidmm_lock(rig.mm, entity->handle, &desc, &mapping)));
        REQUIRE(rig.stats().cpu_waits == waits);
        REQUIRE(result >= 0 || is_rightly_refused(result, demand));
        if (result != VIDMM_OK) return note("(given up)");
    } else if (!serve(CALL(vidmm_lock(rig.mm, entity->handle, &desc, &mapping)), demand)) {
        return;
    }
    if (discards) entity->version = Version::discarded(entity->spec);
    REQUIRE((open_access(*entity) & VIDMM_WRITE) == 0 && !has_late_upload(*entity));
    if (writes) require_free_to_write(*entity, desc.region);
    entity->lock = {mapping, desc.region, writes, entity->version->read(desc.region)};
    if (!has_immovables_ || entity->is_member() || !one_in(3)) end_lock(*entity);
}

void Simulation::end_lock(Entity& entity) {
    const Entity::Lock held = std::exchange(entity.lock, std::nullopt).value();
    compare(held.seen, read_mapping(held.mapping, packing_of(entity.spec, held.region)).data(),
            entity.name + " as locked");
    // A lock that writes nothing must leave the bytes as they were.
    if (held.writes && !one_in(5)) {
        write_through(entity, *entity.version, held.mapping, held.region);
    } else if (held.writes) {
        write_model(entity, *entity.version, held.region, held.seen);
    }
    note("(unlocked)");
    rig.unlock(entity.handle, held.mapping);
}

void Simulation::unlock() {
    Entity* entity = pick([](const Entity& one) { return one.lock.has_value(); });
    if (entity == nullptr) return skip();
    note(entity->name);
    end_lock(*entity);
}

void Simulation::append() {
    Entity* entity = pick([](const Entity& one) { return one.is_ring() && one.is_available(); });
    if (entity == nullptr) return skip();
    const bool is_ahead = !entity->renames.empty() || one_in(2);
    Version& version =
        *(entity->renames.empty() ? entity->version : entity->renames.back().version);
    if (version.append_at >= entity->spec.size) return skip();
    const vidmm_lock_desc desc{
        .flags = VIDMM_LOCK_NO_OVERWRITE | (is_ahead ? +VIDMM_LOCK_ASYNC : 0U),
        .region = {.offset = version.append_at,
                   .size = 1 + below(entity->spec.size - version.append_at)}};
    note(*entity, desc.region);
    vidmm_mapping mapping{};
    if (is_ahead) {
        const vidmm_result result =
            attempt(CALL(vidmm_lock(rig.mm, entity->handle, &desc, &mapping)));
        if (result == VIDMM_STILL_DRAWING) return note("(still drawing)");
        REQUIRE(result == VIDMM_OK);
    } else if (!serve(CALL(vidmm_lock(rig.mm, entity->handle, &desc, &mapping)), {{entity}})) {
        return;
    }
    write_through(*entity, version, mapping, desc.region);
    rig.unlock(entity->handle, mapping);
}

// Plain writes at any place and alignment, most of them to unwritten bytes and some just beyond.
void Simulation::fill_gap() {
    Entity* entity = pick([](const Entity& one) {
        return one.is_ring() && one.is_available() && one.renames.empty();
    });
    if (entity == nullptr) return skip();
    const uint64_t offset = below(entity->spec.size);
    const uint64_t gap = entity->version->unwritten_from(offset);
    const uint64_t size =
        gap == 0 || one_in(4) ? gap + 1 : 1 + below(one_in(2) ? gap : 1 + gap / 16);
    const vidmm_lock_desc desc{
        .region = {.offset = offset, .size = std::min(size, entity->spec.size - offset)}};
    const vidmm_region& region = desc.region;
    note(*entity, region);
    if (one_in(2)) return upload_to(*entity, region);
    vidmm_mapping mapping{};
    if (!serve(CALL(vidmm_lock(rig.mm, entity->handle, &desc, &mapping)), to_copy(*entity, region)))
        return;
    require_free_to_write(*entity, region);
    write_through(*entity, *entity->version, mapping, region);
    rig.unlock(entity->handle, mapping);
}

void Simulation::discard_ahead() {
    Entity* entity = pick([](const Entity& one) {
        return one.is_dynamic() && one.is_available() && one.renames.size() < 3;
    });
    if (entity == nullptr) return skip();
    const bool is_unreferenced = entity->renames.empty() && one_in(3);
    const vidmm_lock_desc desc{.flags = VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC |
                                        (is_unreferenced ? +VIDMM_LOCK_NO_EXISTING_REFERENCES : 0U),
                               .region = pick_region(entity->spec)};
    note(*entity, desc.region);
    note("flags " + std::to_string(desc.flags));
    const uint64_t waits = rig.stats().cpu_waits;
    vidmm_mapping mapping{};
    const vidmm_result result = attempt(CALL(vidmm_lock(rig.mm, entity->handle, &desc, &mapping)));
    REQUIRE(rig.stats().cpu_waits == waits);
    if (result == VIDMM_STILL_DRAWING) return note("(still drawing)");
    REQUIRE(result == VIDMM_OK);

    const auto version = Version::discarded(entity->spec);
    write_through(*entity, *version, mapping, desc.region);
    rig.unlock(entity->handle, mapping);
    if (is_unreferenced) {
        OK(vidmm_rename(rig.mm, entity->handle, mapping.cookie));
        entity->version = version;
    } else {
        entity->renames.push_back({mapping.cookie, version});
    }
}

void Simulation::rename() {
    Entity* entity = pick([](const Entity& one) { return !one.renames.empty() && !one.lock; });
    if (entity == nullptr) return skip();
    const Entity::Rename oldest = entity->renames.front();
    entity->renames.pop_front();
    note(entity->name);
    if (one_in(5)) {
        note("abandoned");
        OK(vidmm_abandon_rename(rig.mm, entity->handle, oldest.cookie));
    } else {
        OK(vidmm_rename(rig.mm, entity->handle, oldest.cookie));
        entity->version = oldest.version;
    }
}

}  // namespace vidmm::test::simulation
