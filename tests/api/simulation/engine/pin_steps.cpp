// The simulation's steps that pin and prefetch, and what it requires of queries after each step.
#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {

void Simulation::pin() {
    if (!has_immovables_) return skip();
    if (one_in(3)) {
        const std::shared_ptr<Owned> owned = pick_owned();
        if (owned && serve(CALL(calls_.pin(owned->handle)), {})) ++owned->pins;
        return;
    }
    Entity* entity =
        pick([](const Entity& one) { return one.is_available() && !one.is_dynamic(); });
    if (entity == nullptr) return skip();
    note(entity->name);
    if (!serve(CALL(calls_.pin(entity->handle)),
               {{entity}, need_to_reference, rig.query(entity->handle).size})) {
        return;
    }
    check_findings();  // The moves so far were allowed.
    const vidmm_resource_info info = rig.query(entity->handle);
    if (entity->pins++ == 0) entity->pinned_at = {info.memory, info.memory_offset, info.size};
    ++tally_.pins;
    REQUIRE(info.residency != VIDMM_NO_STORAGE);
    REQUIRE(need_to_reference(entity->spec) != Need::video || rig.in_video(entity->handle));
    if (entity->spec.is_image() || one_in(2)) return;

    vidmm_binding binding{};
    const vidmm_result result =
        attempt(CALL(vidmm_get_buffer(rig.mm, entity->handle, &binding.buffer)));
    require(result >= 0, lapse::kPinnedMoves, entity->name + " has no lasting handles");
    if (result == VIDMM_OK) check_binding(*entity, binding);
}

void Simulation::unpin() {
    const std::shared_ptr<Owned> owned = one_in(2) ? pick_owned() : nullptr;
    Entity* entity = owned && owned->pins != 0
                         ? owned.get()
                         : pick([](const Entity& one) { return one.pins != 0; });
    if (entity == nullptr) return skip();
    note(entity->name);
    check_findings();
    OK(calls_.unpin(entity->handle));
    --entity->pins;
    if (!entity->has_lasting_handles()) entity->lasting.reset();
}

void Simulation::prefetch() {
    Resources wanted;
    for (uint64_t count = 1 + below(3); count > 0; --count) {
        const Entity* entity = one_in(2) ? pick_owned().get()
                                         : pick([](const Entity& one) { return !one.is_offered; });
        if (entity == nullptr) continue;
        note(entity->name);
        wanted.push_back(entity->handle);
    }
    if (wanted.empty()) return skip();
    const uint64_t waits = rig.stats().cpu_waits;
    OK(vidmm_prefetch(rig.mm, static_cast<uint32_t>(wanted.size()), wanted.data()));
    REQUIRE(rig.stats().cpu_waits == waits);
}

void Simulation::check_queries() {
    for (const auto& entity : entities_) {
        const vidmm_resource_info info = calls_.query(entity->handle);
        REQUIRE(info.pin_count == entity->pins && info.streams <= entity->streams.size());
        if (info.streams == 0) entity->end_streams();
        if (entity->pins != 0) {
            require(entity->pinned_at == Extent{info.memory, info.memory_offset, info.size},
                    lapse::kPinnedMoves, entity->name);
        }
        if (entity->is_dynamic() || entity->is_offered) continue;
        const Written written = entity->version->written;
        if (info.is_written == VK_FALSE) {
            require(written != Written::yes, lapse::kNotWritten, entity->name);
        } else {
            const bool is_being_written =
                (open_access(*entity) & VIDMM_WRITE) != 0 || (entity->lock && entity->lock->writes);
            require(written != Written::no || is_being_written, lapse::kWritten, entity->name);
        }
    }
}

}  // namespace vidmm::test::simulation
