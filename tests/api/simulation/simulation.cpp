#include "api/simulation/simulation.hpp"

#include <algorithm>

namespace vidmm::test::simulation {

namespace {

template <bool HasStable>
void adjust_emulation(devices::EmulationOptions& emulate) {
    // Where the budget is a wall, its rounding would dwarf resources as small as these.
    if (emulate.profile == Profile::nvidia_linux) emulate.usage_rounding = 1;
    emulate.sparse_binding = HasStable;
}

}  // namespace

Scenario scenario_of(uint64_t seed, Driver driver, uint64_t steps) {
    return {.driver = driver,
            .profile = devices::kAllProfiles[seed % devices::kAllProfiles.size()],
            .seed = seed,
            .steps = seed % 17 == 0 ? 5 * steps : steps,
            .has_stable = seed % 7 == 5,
            .is_engine = seed % 11 % 2 == 1};
}

Simulation::Simulation(const Scenario& scenario, Tally& tally)
    : scenario_(scenario),
      tally_(tally),
      random_(scenario.seed),
      has_immovables_(!one_in(3)),
      is_cramped_(one_in(5)),
      shrink_(one_in(8) || scenario.driver == Driver::vulkan ? 1 : 8),
      rig(draw_options()),
      calls_(rig, scenario.plant),
      scribbler_(rig),
      budget_(rig.options.budget),
      video_wall_(
          rig.emulation().memory_properties().memoryHeaps[rig.emulation().video_heap()].size) {
    limit_allocations(0, UINT64_MAX);
    skip_rebinds(scenario.skips_rebinds);
    for (vidmm_resource& set : sets_) set = rig.create_set();
    if (is_cramped_ && !is_integrated()) cramp_system_memory();
}

void Simulation::cramp_system_memory() {
    const uint32_t heap = rig.emulation().system_heap().value();
    const uint64_t bytes = capacity((3 + below(4)) * MiB);
    system_wall_ = bytes;
    // A driver may tell of its limit, and it may keep to it.
    const bool is_kept = !one_in(3) || scenario_.profile == Profile::nvidia_linux;
    if (is_kept) limit_allocations(heap, bytes);
    if (!is_kept || (one_in(2) && scenario_.profile != Profile::nvidia_linux)) {
        rig.emulation().set_reported_budget(heap, bytes);
    }
}

uint32_t Simulation::pick_queue() {
    constexpr VkQueueFlags kCopies =
        VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;
    const auto queue = static_cast<uint32_t>(below(rig.queue_count()));
    return (rig.family_of(queue).queueFlags & kCopies) != 0 ? queue : kGraphics;
}

Simulation::~Simulation() {
    // After a failure, so that the rig finds nothing more to complain of.
    for (uint32_t queue = 0; queue < kQueues; ++queue) {
        if (const auto& pending = unreported_[queue]) {
            vidmm_submitted(rig.mm, &pending->ticket, pending->result);
        }
    }
    // The program's own objects end next.
    if (!objects_.empty()) {
        rig.emulation().clear_faults();
        rig.gpu.vk().vkDeviceWaitIdle(rig.gpu.device());
    }
}

RigOptions Simulation::draw_options() {
    return {.driver = scenario_.driver,
            .profile = scenario_.profile,
            .execution = one_in(10) ? Execution::immediate : Execution::stepped,
            .second_graphics_queue = one_in(2),
            .paging_queue = scenario_.seed % 5 == 2,
            .video_heap = !is_integrated() && one_in(4) ? capacity(3 * MiB) : 0,
            .granularity = one_in(8) ? (shrink_ == 1 ? 16 : 8) * KiB : 0,
            .emulate = scenario_.has_stable ? adjust_emulation<true> : adjust_emulation<false>,
            .flags = one_in(8) ? uint32_t{VIDMM_MANAGER_DISCARD_OFFERS} : 0,
            .policy = one_in(2) ? VIDMM_POLICY_LRU : VIDMM_POLICY_ADAPTIVE,
            .budget = has_room_for_all() ? 256 * MiB : capacity((1 + below(3)) * MiB),
            .staging_limit = one_in(2) ? scaled(256 * KiB) : 0,
            .rename_limit = one_in(2) ? scaled(256 * KiB) : 0,
            .move_limit = one_in(3) ? scaled(256 * KiB) : 0,
            .adjust = watch_device,
            .retries_faults = scenario_.driver == Driver::host && one_in(3),
            .barriers_lead = one_in(2)};
}

void Simulation::run() {
    try {
        while (step_ < scenario_.steps) checked_step();
        check_everything();
        if (scenario_.driver == Driver::host && one_in(4)) {
            end_lost();
        } else {
            end_empty();
        }
    } catch (const Failure& failure) {
        std::string text;
        for (const std::string& line : history_) text += line + "\n";
        // What running work has to add belongs to this failure, and not to the rig's end.
        rig.gpu.vk().vkDeviceWaitIdle(rig.gpu.device());
        rig.test_commands->collect();
        for (const std::string& problem : rig.take_problems()) text += problem + "\n";
        throw Failure(text + failure.what());
    }
    const vidmm_stats stats = rig.stats();
    tally_.paged_in_bytes += stats.paged_in_bytes;
    tally_.paged_out_bytes += stats.paged_out_bytes;
    tally_.compacted_bytes += stats.compacted_bytes;
    tally_.discarded_bytes += stats.discarded_bytes;
    tally_.faults += rig.faults_retried;
}

void Simulation::checked_step() {
    const uint64_t committed = rig.emulation().local_usage().committed;
    largest_budget_ = budget_;
    has_yielded_ = false;
    rig.emulation().reset_peaks();
    step();
    turn_ = {};
    const uint64_t peak = rig.emulation().local_usage().peak;
    // With one heap, the device's accounts also have the test's own memory.
    REQUIRE(peak == committed || peak <= largest_budget_ || is_integrated());
    rig.validate();
    check_findings();
    if (!scenario_.is_engine) return;
    check_queries();
    check_owned();
}

const Simulation::Choice& Simulation::pick_choice() {
    static constexpr std::array<Choice, 25> kChoices{{
        {190, "draw", &Simulation::draw},
        {30, "draw from set", &Simulation::draw_from_set},
        {40, "discard", &Simulation::discard},
        {130, "end batch", &Simulation::end_batch},
        {70, "advance", &Simulation::advance_gpu},
        {60, "upload", &Simulation::upload},
        {20, "fill gap", &Simulation::fill_gap},
        {25, "download", &Simulation::download},
        {15, "read back", &Simulation::read_back, true},
        {50, "lock", &Simulation::lock},
        {25, "unlock", &Simulation::unlock},
        {25, "append", &Simulation::append},
        {25, "discard ahead", &Simulation::discard_ahead},
        {35, "rename", &Simulation::rename},
        {70, "create", &Simulation::create},
        {25, "destroy", &Simulation::destroy},
        {25, "offer", &Simulation::offer},
        {20, "reclaim", &Simulation::reclaim, true},
        {25, "membership", &Simulation::change_membership},
        {10, "hand over", &Simulation::hand_over},
        {15, "reprioritise", &Simulation::reprioritise},
        {10, "budget", &Simulation::change_budget},
        {45, "maintain", &Simulation::maintain},
        {5, "trim", &Simulation::trim},
        {10, "fault", &Simulation::arm_fault},
    }};
    static constexpr std::array<Choice, 14> kEngineChoices{{
        {100, "create raw", &Simulation::create_owned},
        {30, "destroy raw", &Simulation::destroy_owned},
        {190, "draw raw", &Simulation::draw_owned},
        {50, "answer", &Simulation::answer_proposals},
        {50, "end the engine's batch", &Simulation::end_engine_batch},
        {100, "submit together", &Simulation::submit_together},
        {50, "pin", &Simulation::pin},
        {70, "unpin", &Simulation::unpin},
        {50, "prefetch", &Simulation::prefetch},
        {40, "upload all", &Simulation::upload_all},
        {100, "stream", &Simulation::stream},
        {20, "overlap frames", &Simulation::overlap_frames, true},
        {30, "budget", &Simulation::change_budget},
        {120, "maintain", &Simulation::maintain},
    }};
    const Choice* choice =
        scenario_.is_engine && one_in(3) ? kEngineChoices.data() : kChoices.data();
    uint64_t roll = below(1000);
    while (roll >= choice->weight) roll -= choice++->weight;
    return *choice;
}

void Simulation::step() {
    const Choice* choice = &pick_choice();
    if (history_.size() == 60 && !scenario_.shows_all_steps) history_.pop_front();
    history_.push_back(std::to_string(++step_) + (blocked_ ? " meanwhile, " : " ") + choice->name);
    turn_ = {};
    if (blocked_ && choice->needs_every_batch) return;
    (this->*choice->action)();
    if (!turn_.is_skipped) ++tally_.operations;
}

void Simulation::check_findings() {
    for (const vidmm_event& event : rig.take_events()) {
        Entity* entity = find(event.resource);
        if (entity == nullptr) continue;
        constexpr std::array kKinds{"", " in>", " out>", " compacted>", " dropped>"};
        note("<" + entity->name + kKinds.at(event.kind));
        REQUIRE(event.tag == entity->spec.tag);
        require(entity->pins == 0, lapse::kPinnedMoves, entity->name);
        if (!entity->is_stable()) entity->key = 0;
        if (event.kind == VIDMM_EVENT_DISCARDED) {
            REQUIRE(entity->is_offered && open_access(*entity) == 0);
            entity->was_dropped = true;
        } else {
            REQUIRE(entity->spec.residence != VIDMM_PINNED);
            if (entity->is_stable()) ++tally_.page_moves;
        }
    }
    const std::vector<std::string> problems = rig.take_problems();
    if (!problems.empty()) throw Failure(problems.front());
}

vidmm_result Simulation::attempt(const Call& call) {
    const vidmm_result result = rig.attempt(call);
    if (result == VIDMM_ERROR_DEVICE_LOST) rig.check(VIDMM_OK, result, call, nullptr);
    return result;
}

Entity* Simulation::pick(const Filter& filter, bool may_share) {
    const size_t first = entities_.empty() ? 0 : below(entities_.size());
    for (size_t i = 0; i < entities_.size(); ++i) {
        Entity& entity = *entities_[(first + i) % entities_.size()];
        if (!filter(entity)) continue;
        if (blocked_ && !may_share && std::ranges::count(blocked_->entities, &entity) != 0)
            continue;
        turn_.entities.push_back(&entity);
        return &entity;
    }
    return nullptr;
}

Entity* Simulation::find(vidmm_resource handle) {
    const auto found = std::ranges::find(entities_, handle, &Entity::handle);
    return found != entities_.end() ? found->get() : nullptr;
}

vidmm_region Simulation::pick_region(const Spec& spec) {
    const std::vector<vidmm_region> parts = parts_of(spec);
    vidmm_region region = parts[below(parts.size())];
    if (spec.residence == VIDMM_STABLE && !one_in(30)) {
        // Mostly a few bytes near the edge of a page, since the model would be slow to copy more.
        const uint64_t edge = std::min(spec.size, below(spec.size / kPageBytes + 2) * kPageBytes);
        region.offset = edge - std::min(edge, 1 + below(4 * KiB));
        region.size = 1 + below(std::min(8 * KiB, spec.size - region.offset));
        return region;
    }
    if (one_in(2)) return region;
    if (!spec.is_image()) {
        region.offset = below(spec.size);
        region.size = 1 + below(spec.size - region.offset);
        return region;
    }
    const VkExtent3D& unit = rig.family_of(spec.queue).minImageTransferGranularity;
    const auto narrow = [&](uint32_t& start, uint32_t& length, uint32_t block) {
        if (block == 0) return;
        const uint32_t blocks = (length + block - 1) / block;
        const auto first = static_cast<uint32_t>(below(blocks));
        const auto count = static_cast<uint32_t>(1 + below(blocks - first));
        start = first * block;
        length = std::min(count * block, length - start);
    };
    const uint32_t side = packing_of(spec, region).block_side;
    narrow(region.x, region.width, side * unit.width);
    narrow(region.y, region.height, side * unit.height);
    narrow(region.z, region.depth, unit.depth);
    return region;
}

void Simulation::note(const std::string& text) {
    history_.back() += " " + text;
}

void Simulation::note(const Entity& entity, const vidmm_region& region) {
    note(entity.name + (entity.spec.is_image() ? " mip " + std::to_string(region.mip)
                                               : " " + std::to_string(region.offset) + "+" +
                                                     std::to_string(region.size)));
}

void Simulation::compare(const Known& expected, const uint8_t* actual, const std::string& what) {
    tally_.checked_bytes += expected.count();
    const std::string wrong = expected.differs_from(actual);
    if (!wrong.empty()) rig.report(what + ": " + wrong);
}

}  // namespace vidmm::test::simulation
