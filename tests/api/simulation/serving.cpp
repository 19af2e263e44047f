// How the simulation answers what a call asks of it, and which refusals it accepts.
#include <algorithm>
#include <set>

#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {
namespace {

// Besides room, a call may wait for a batch, for a hand-over and for a read-back.
constexpr int kRoundsForOtherReasons = 3;

}  // namespace

bool Simulation::serve(const Call& call, const Demand& demand) {
    constexpr int kMostSubmits = 17;  // The promise allows 16.
    constexpr int kMostFrames = 100;
    Referee referee({.extra_rounds = kRoundsForOtherReasons, .most_answers = INT32_MAX});
    for (int submits = 0, frames = 0; submits < kMostSubmits && frames < kMostFrames;) {
        const vidmm_result result = attempt_blocking(call);
        if (result == VIDMM_OK) return true;
        note(std::string("[") + vidmm_result_name(result) + "]");
        check_findings();
        if (result < 0) {
            if (!is_rightly_refused(result, demand)) rig.check(VIDMM_OK, result, call, nullptr);
            return false;
        }
        // The blocked thread's batch may be what is in the way.
        if (blocked_ && submits + frames > 2) return false;
        // Other threads and injected faults cause rounds of their own. The first answer is left
        // out, since the program may not submit its batches after it.
        const bool is_undisturbed = !blocked_ && !has_yielded_ && !rig.options.retries_faults;
        if (is_undisturbed && !demand.entities.empty() && submits + frames > 0) {
            const Fit fit = assess(situation_of(demand));
            if (fit.verdict == Verdict::fits) ++tally_.fitting_rounds;
            // The state after a call cannot show that it should have been refused.
            referee.judge(fit.verdict == Verdict::cannot_fit ? Fit{} : fit, result);
        }
        if (result == VIDMM_SUBMIT_FIRST) {
            ++tally_.submit_requests;
            report_tickets();
            // At first a program may hope to keep its batches open.
            if (++submits > 1 || one_in(2)) submit_all();
        } else {
            REQUIRE(result == VIDMM_MAINTAIN_FIRST);
            ++frames;
            submits = 0;
            submit_all();
            maintain();
        }
        report_tickets();
        rig.flush();
    }
    throw Failure(call.describe() + " never gets what it asks for");
}

bool Simulation::is_rightly_refused(vidmm_result result, const Demand& demand) {
    if (result == VIDMM_ERROR_SET_OVER_BUDGET)
        return is_cramped_ || is_video_memory_short(demand.video_bytes);
    const bool blames_system = result == VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY;
    if (!blames_system && result != VIDMM_ERROR_OUT_OF_VIDEO_MEMORY) return false;
    // The promise does not speak of calls such as a trim, which ask for no resource.
    if (!demand.entities.empty()) {
        const Fit fit = assess(situation_of(demand));
        note(fit.describe());
        if (!(blames_system ? fit.may_blame_system : fit.may_blame_video)) return false;
    }
    // The promise's margin is larger than these budgets, so more is asked where memory is ample.
    return is_cramped_ || (!blames_system && is_video_memory_short(demand.video_bytes));
}

bool Simulation::is_video_memory_short(uint64_t video_bytes) {
    uint64_t needed = video_bytes + video_bytes / 4;
    // One resource that cannot leave keeps its whole block.
    std::set<VkDeviceMemory> kept;
    for (const auto& entity : entities_) {
        const bool stays = entity->spec.residence == VIDMM_PINNED || entity->is_dynamic() ||
                           entity->lock || entity->is_member() || entity->pins != 0;
        const vidmm_resource_info info = rig.query(entity->handle);
        if (stays && info.residency == VIDMM_IN_VIDEO_MEMORY && kept.insert(info.memory).second) {
            needed += block_of(rig, info.memory).size;
        }
        // A query does not tell which blocks these keep.
        needed += entity->renames.size() * std::max(info.size, budget_ / 4);
        if (entity->is_stable() && entity->pins != 0) {
            needed += (info.video_bytes + kPageBytes - 1) / kPageBytes *
                      std::max(kPageBytes, budget_ / 4);
        }
    }
    // The program may decline to move these, or never answer.
    const auto keep = [&](const vidmm_memory_range& range) {
        const Block block = block_of(rig, range.memory);
        if (block.is_video && kept.insert(block.memory).second) needed += block.size;
    };
    for (const auto& owned : owned_) keep(owned->object->range);
    if (!owned_.empty()) {
        for (const vidmm_relocation& proposal : calls_.get_notices().relocations) keep(proposal.to);
    }
    return needed > std::min(budget_, video_wall_);
}

Situation Simulation::situation_of(const Demand& demand) {
    devices::Emulation& emulation = rig.emulation();
    const VkMemoryHeap* heaps = emulation.memory_properties().memoryHeaps;
    const uint64_t video_heap = heaps[emulation.video_heap()].size;
    uint64_t driver_budget = std::min(video_left_, video_heap / 4 * 3);
    if (scenario_.is_engine) driver_budget = beside_other_allocators(rig, driver_budget);
    // Nothing here is judged from below, so the larger capacities only have to be safe.
    Situation situation{.video = {std::min(budget_, driver_budget), 64 * GiB},
                        .committed_bytes = emulation.local_usage().committed,
                        .transient_bytes = demand.transient_bytes};
    if (!is_integrated()) {
        const uint64_t system_heap = heaps[emulation.system_heap().value()].size;
        situation.system = {std::min(system_wall_, system_heap / 4 * 3), 64 * GiB};
    }
    // Neither a query nor the model tells which blocks hold the staging of locks, pending renames
    // and the destroyed resources of open batches. So all of them count.
    situation.orphaned_bytes = emulation.local_usage().committed;
    if (!is_integrated()) {
        situation.orphaned_bytes += emulation.heap_usage(emulation.system_heap().value()).committed;
    }

    const auto add = [&](const Entity& entity) {
        Holding holding = holding_of(rig, entity.spec, entity.handle,
                                     entity.is_stable() ? entity.spec.size : kMostNewBytes);
        if (std::ranges::count(demand.entities, &entity) != 0) {
            holding.need = demand.need_of(entity.spec);
            // Most devices keep depth only in video memory, and in a buffer while it is paged out.
            if ((aspects_of(entity.spec.format) & VK_IMAGE_ASPECT_DEPTH_BIT) != 0) {
                holding.need = Need::video;
                situation.transient_bytes += holding.size;
            }
            if (demand.needs_new_version) {
                situation.holdings.push_back(holding_of(rig, entity.spec, 0, holding.size));
                situation.holdings.back().need = holding.need;
            }
        }
        holding.is_locked = entity.lock.has_value() || entity.pins != 0;
        holding.is_member = entity.is_member();
        holding.is_referenced = open_access(entity) != 0;
        situation.holdings.push_back(holding);
    };
    for (const auto& entity : entities_) add(*entity);
    for (const auto& owned : owned_) add(*owned);
    for (const Entity* entity : demand.entities) {
        if (entity->handle == 0) add(*entity);
    }
    return situation;
}

Simulation::Demand Simulation::to_copy(const Entity& entity, const vidmm_region& region) {
    return {.entities = {&entity},
            .video_bytes = rig.query(entity.handle).size,
            .transient_bytes = packing_of(entity.spec, region).size()};
}

}  // namespace vidmm::test::simulation
