// How a run of the simulation ends: with nothing left, or with the device lost.
#include <algorithm>

#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {

void Simulation::check_everything() {
    history_.emplace_back("check everything");
    has_yielded_ = true;
    rig.emulation().clear_faults();
    rig.allocator.fail_request(0);
    if (is_cramped_) {
        limit_allocations(0, UINT64_MAX);
        rig.set_budget(0);
    }
    submit_all();
    for (const auto& entity : entities_) {
        if (entity->lock) end_lock(*entity);
        if (entity->is_offered) take_back(*entity);
        for (const vidmm_region& part : parts_of(entity->spec)) check_download(*entity, part);
    }
    read_all_owned();
    rig.drain();
    check_findings();
}

void Simulation::end_empty() {
    for (vidmm_resource resource : rig.children(0)) rig.destroy(resource);
    entities_.clear();
    rig.trim();
    if (scenario_.is_engine) require_all_keys_ended();
    const vidmm_stats stats = rig.stats();
    REQUIRE(stats.video_committed == 0 && stats.system_committed == 0);
    REQUIRE(stats.rename_bytes == 0 && stats.staging_bytes == 0);
}

// The loss finds batches open, tickets unreported, and locks and renames under way. The rig then
// checks that nothing leaks.
void Simulation::end_lost() {
    constexpr uint64_t kMostCalls = 1000;
    rig.set_budget(budget_);
    rig.emulation().lose_device_at_call(1 + below(kMostCalls));
    try {
        for (uint64_t count = 0; count < 10 * kMostCalls; ++count) checked_step();
        throw Failure("the loss of the device goes unnoticed");
    } catch (const DeviceLost&) {
        ++tally_.losses;
    }
    rig.emulation().clear_faults();
    rig.allocator.fail_request(0);
    REQUIRE(rig.attempt(CALL(vidmm_device_status(rig.mm))) == VIDMM_ERROR_DEVICE_LOST);
    for (std::optional<Unreported>& slot : unreported_) {
        if (const std::optional<Unreported> pending = std::exchange(slot, std::nullopt)) {
            const vidmm_result result =
                rig.attempt(CALL(vidmm_submitted(rig.mm, &pending->ticket, pending->result)));
            REQUIRE(result == VIDMM_OK || result == VIDMM_ERROR_DEVICE_LOST);
        }
    }

    Resources alive(sets_.begin(), sets_.end());
    for (const auto& owned : owned_) alive.push_back(owned->handle);
    for (const auto& entity : entities_) {
        alive.push_back(entity->handle);
        const vidmm_resource_info info = rig.query(entity->handle);
        REQUIRE(info.name == entity->name && info.tag == entity->spec.tag);
        if (entity->lock) rig.unlock(entity->handle, entity->lock->mapping);
        for (const Entity::Rename& rename : entity->renames) {
            OK(vidmm_abandon_rename(rig.mm, entity->handle, rename.cookie));
        }
    }
    Resources listed = rig.children(0);
    std::ranges::sort(alive);
    std::ranges::sort(listed);
    REQUIRE(listed == alive);
    REQUIRE(rig.losses == 1);
}

}  // namespace vidmm::test::simulation
