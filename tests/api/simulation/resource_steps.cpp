// The simulation's steps that make, end and manage resources.
#include <algorithm>
#include <bit>

#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {
namespace {

constexpr size_t kMostEntities = 60;
constexpr int64_t kMostStable = 3;

bool is_any(const Entity& /*entity*/) {
    return true;
}

std::string traits_of(const Entity& entity) {
    std::string text = entity.spec.is_image() ? "image" : entity.is_slice() ? "slice" : "buffer";
    text += std::array{"/pinned", "/preferred", "/required", "/stable"}.at(entity.spec.residence);
    text += std::array{"", "/upload", "/readback", "/stream"}.at(entity.spec.intent);
    return text + (entity.is_dynamic() ? "/dynamic" : "");
}

}  // namespace

Spec Simulation::draw_spec(bool gpu_writes) {
    const auto up_to = [&](uint64_t most) { return static_cast<uint32_t>(1 + below(most)); };
    Spec spec{
        .residence = one_in(2) ? VIDMM_REQUIRED : VIDMM_PREFERRED,
        .priority = static_cast<vidmm_priority>(one_in(4) ? static_cast<int>(up_to(3)) - 2 : 0),
        .queue = one_in(2) ? kGraphics : pick_queue(),
        .tag = step_};
    const bool is_dynamic = has_immovables_ && !gpu_writes && one_in(3);
    if (has_immovables_ && one_in(10)) spec.residence = VIDMM_PINNED;
    const bool is_small = spec.residence == VIDMM_PINNED || one_in(3);
    if (is_dynamic) {
        spec.flags = VIDMM_CREATE_DYNAMIC;
        spec.max_versions = one_in(4) ? 4 + up_to(3) : 0;
    }

    if (one_in(2)) {
        spec.size = up_to(is_small ? 3 * KiB : scaled(is_dynamic ? 90 * KiB : 240 * KiB));
        spec.usage = gpu_writes ? VK_BUFFER_USAGE_STORAGE_BUFFER_BIT : 0;
        if (one_in(3)) spec.intent = static_cast<vidmm_intent>(up_to(3));
        // Some devices have no video memory for these.
        if (spec.intent != VIDMM_INTENT_GPU && !is_dynamic && spec.residence == VIDMM_REQUIRED) {
            spec.residence = VIDMM_PREFERRED;
        }
        if (one_in(6)) spec.alignment = 1U << up_to(12);
        if (!is_dynamic && one_in(3)) spec.flags = VIDMM_CREATE_SLICE;
    } else {
        constexpr std::array kFormats{kRgba8, VK_FORMAT_R8_UNORM, VK_FORMAT_BC1_RGBA_UNORM_BLOCK,
                                      VK_FORMAT_BC7_UNORM_BLOCK};
        spec.format = gpu_writes ? kRgba8 : kFormats[below(kFormats.size())];
        spec.usage = gpu_writes ? VK_IMAGE_USAGE_STORAGE_BIT : 0;
        if (gpu_writes && one_in(4)) {
            spec.format = one_in(2) ? VK_FORMAT_D16_UNORM : VK_FORMAT_D32_SFLOAT_S8_UINT;
            spec.usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
            spec.queue = kGraphics;
        }
        const uint32_t planes = one_in(3) ? 3 : 1;
        const bool is_volume = spec.format == kRgba8 && one_in(2);
        (is_volume ? spec.depth : spec.layers) = planes;
        const uint32_t large_side = (spec.format == kRgba8 ? 200 : 140) / (shrink_ == 1 ? 1 : 3);
        const uint32_t most_side = is_small ? 20 : large_side;
        spec.width = 4 + up_to(most_side);
        spec.height = 4 + up_to(most_side / planes);
        spec.mips = up_to(3);
    }
    if (spec.flags == 0 && one_in(12)) spec.flags = VIDMM_CREATE_DEDICATED;
    return spec;
}

// Leaves it as it is on a device that cannot bind.
void Simulation::make_stable(Spec& spec) {
    const auto can_bind = [&](uint32_t queue) {
        return (rig.family_of(queue).queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) != 0;
    };
    if ((rig.gpu.manager_desc().features & VIDMM_FEATURE_SPARSE_BINDING) == 0) return;
    spec = {.size = 1 + below(one_in(4) ? 200 * KiB : 4 * kPageBytes),
            .usage = spec.usage != 0 ? VkFlags{VK_BUFFER_USAGE_STORAGE_BUFFER_BIT} : 0,
            .residence = VIDMM_STABLE,
            .priority = spec.priority,
            .queue = can_bind(spec.queue) || !can_bind(kGraphics) ? spec.queue : kGraphics,
            .tag = spec.tag};
}

void Simulation::give_engine_habits(Entity& entity) {
    Spec& spec = entity.spec;
    entity.is_cached = !one_in(3);
    if (entity.is_dynamic() || entity.is_stable()) return;
    entity.is_streamed =
        !entity.is_mapped() && std::has_single_bit(aspects_of(spec.format)) && one_in(2);
    if (!spec.is_image() && spec.size >= 4 && one_in(3)) {
        spec.usage |= VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT;
    }
}

void Simulation::create() {
    if (entities_.size() == kMostEntities) return destroy();
    auto entity = std::make_unique<Entity>();
    entity->gpu_writes = one_in(2);
    entity->spec = draw_spec(entity->gpu_writes);
    if (scenario_.has_stable && one_in(3) &&
        std::ranges::count_if(entities_, &Entity::is_stable) < kMostStable) {
        make_stable(entity->spec);
    }
    if (scenario_.is_engine) give_engine_habits(*entity);
    entity->name = "#" + std::to_string(step_) + "/" + traits_of(*entity);
    entity->spec.name = entity->name.c_str();
    entity->version = std::make_shared<Version>(entity->spec);
    note(entity->name + " queue " + std::to_string(entity->spec.queue));
    if (!serve(CALL(create_resource(rig.mm, entity->spec, &entity->handle)),
               {.entities = {entity.get()}, .video_bytes = kMostNewBytes}))
        return;

    Entity& made = *entities_.emplace_back(std::move(entity));
    turn_.entities.push_back(&made);
    note("size " + std::to_string(rig.query(made.handle).size));
    if (made.is_stable()) OK(vidmm_get_buffer(rig.mm, made.handle, &made.lasting.emplace().buffer));
    if (made.is_dynamic() || one_in(5)) return;
    for (const vidmm_region& part : parts_of(made.spec)) upload_to(made, part);
}

void Simulation::destroy() {
    const Entity* entity = pick(is_any);
    if (entity == nullptr) return skip();
    note(entity->name);
    rig.destroy(entity->handle);
    std::erase_if(entities_, [&](const auto& one) { return one.get() == entity; });
}

void Simulation::offer() {
    Entity* entity = pick([](const Entity& one) {
        return one.is_available() && !one.is_member() && !one.is_stable() && one.renames.empty() &&
               one.pins == 0;
    });
    if (entity == nullptr) return skip();
    note(entity->name);
    rig.offer({entity->handle}, static_cast<vidmm_offer_priority>(below(4)));
    entity->is_offered = true;
}

void Simulation::take_back(Entity& entity) {
    check_findings();
    const bool is_lost = rig.reclaim(entity.handle) == VIDMM_DISCARDED;
    check_findings();
    note(entity.name + (is_lost ? " discarded" : " intact"));
    REQUIRE(is_lost || !entity.was_dropped);
    // Testing recovery, the manager calls even a pending offer discarded.
    REQUIRE(!is_lost || open_access(entity) == 0 || rig.options.flags != 0);
    entity.is_offered = entity.was_dropped = false;
    if (!is_lost) return;
    const bool is_referenced = open_access(entity) != 0;
    const bool has_unreported =
        std::ranges::any_of(unreported_, [](const auto& one) { return one.has_value(); });
    if (is_referenced || has_late_upload(entity)) submit_all();
    entity.version->forget();
    entity.version->written = is_referenced || has_unreported ? Written::either : Written::no;
    entity.key = 0;
    entity.lasting.reset();
}

void Simulation::reclaim() {
    Entity* entity = pick([](const Entity& one) { return one.is_offered; });
    if (entity == nullptr) return skip();
    take_back(*entity);
}

void Simulation::change_membership() {
    if (!has_immovables_) return skip();
    const uint64_t set = below(sets_.size());
    const bool leaves = one_in(2);
    Entity* entity = pick([&](const Entity& one) {
        return one.is_available() && !one.is_dynamic() && ((one.sets >> set & 1) != 0) == leaves &&
               family(one.spec.queue) == family(kGraphics);
    });
    if (entity == nullptr) return skip();
    note(entity->name + (leaves ? " leaves " : " joins ") + std::to_string(set));
    if (leaves) {
        OK(vidmm_set_remove(rig.mm, sets_[set], entity->handle));
    } else {
        vidmm_binding binding{};
        if (!serve(CALL(vidmm_set_add(rig.mm, sets_[set], entity->handle, &binding)),
                   {{entity}, need_to_reference, rig.query(entity->handle).size})) {
            return;
        }
        check_binding(*entity, binding);
        entity->lasting = binding;
        ask_key(*entity, binding);
    }
    entity->sets ^= 1U << set;
    ++entity->revision;
    for (Batch& batch : batches_) reference_member(batch, *entity, set);
    if (!entity->has_lasting_handles()) entity->lasting.reset();
}

void Simulation::hand_over() {
    Entity* entity = pick([](const Entity& one) {
        return one.is_available() && !one.is_member() && one.renames.empty() &&
               (aspects_of(one.spec.format) & VK_IMAGE_ASPECT_COLOR_BIT) != 0;
    });
    if (entity == nullptr) return skip();
    const uint32_t queue = pick_queue();
    note(entity->name + " to " + std::to_string(queue));
    await_late_uploads(*entity);
    const bool is_done = serve(CALL(vidmm_hand_over(rig.mm, entity->handle, queue)), {});
    REQUIRE(is_done || blocked_);
    if (is_done && !entity->is_stable()) entity->spec.queue = queue;
}

void Simulation::reprioritise() {
    const Entity* entity = pick([](const Entity& one) { return !one.is_offered; });
    if (entity == nullptr) return skip();
    note(entity->name);
    const auto priority = static_cast<vidmm_priority>(static_cast<int>(below(5)) - 2);
    if (one_in(2)) {
        OK(vidmm_set_priority(rig.mm, entity->handle, priority));
    } else {
        OK(vidmm_touch(rig.mm, 1, &entity->handle));
    }
}

void Simulation::change_driver_budget() {
    devices::Emulation& emulation = rig.emulation();
    const uint32_t heap = emulation.video_heap();
    const uint64_t size = emulation.memory_properties().memoryHeaps[heap].size;
    const uint64_t left = one_in(2) ? size : std::min(size, capacity(below(3 * MiB)));
    note("others leave " + std::to_string(left));
    emulation.set_other_processes(heap, size - left);
    video_left_ = left;
    // The other drivers let a program exceed its budget.
    if (scenario_.profile == Profile::nvidia_linux) video_wall_ = left;
}

void Simulation::change_budget() {
    if (one_in(3)) return change_driver_budget();
    if (has_room_for_all()) return skip();
    budget_ = capacity(MiB + below(one_in(4) ? 8 * MiB : 2 * MiB));
    largest_budget_ = std::max(largest_budget_, budget_);
    note(std::to_string(budget_));
    rig.set_budget(budget_);
}

void Simulation::follow_change(const vidmm_change& change) {
    Entity* entity = find(change.resource);
    REQUIRE(entity != nullptr && entity->is_member() && change.tag == entity->spec.tag);
    REQUIRE(!entity->is_stable() && (open_access(*entity) & VIDMM_WRITE) == 0);
    if (entity->remains.use_count() > 1) entity->remains->emplace(*entity->version);
    entity->remains = std::make_shared<Remains>();
    entity->lasting.reset();
    entity->key = 0;
    check_binding(*entity, change.binding);
    if (!rig.emulation().is_lost()) ask_key(*entity, change.binding);
}

void Simulation::count_frames() {
    // For a program that is slow to maintain, so many stand for a frame.
    constexpr uint64_t kSubmissionsPerFrame = 64;
    vidmm_frame_stats ended{.struct_size = sizeof ended};
    OK(vidmm_get_frame_stats(rig.mm, &ended));
    frame_ += 1 + ended.submissions / kSubmissionsPerFrame;
}

void Simulation::maintain() {
    const auto queue = static_cast<uint32_t>(one_in(4) ? below(rig.queue_count()) : kGraphics);
    if (scenario_.is_engine) leave_unanswered();
    const auto maintain_and_rewrite = [&] {
        uint32_t count = 0;
        const vidmm_change* changes = nullptr;
        const vidmm_result result = vidmm_maintain(rig.mm, queue, &count, &changes);
        count_frames();
        for (const vidmm_change& change : std::span(changes, count)) follow_change(change);
        if (scenario_.is_engine && !rig.emulation().is_lost())
            end_keys(calls_.get_notices().ended_keys);
        return result;
    };
    const vidmm_result result = attempt(CALL(maintain_and_rewrite()));
    REQUIRE(result == VIDMM_OK || is_rightly_refused(result, {}));
    // Otherwise other steps come first, or the next frame does.
    if (scenario_.is_engine && !one_in(3)) answer_proposals();
}

void Simulation::trim() {
    const auto queue = static_cast<uint32_t>(below(rig.queue_count()));
    const uint32_t flags = one_in(2) ? VIDMM_TRIM_NO_WAIT : 0;
    note("flags " + std::to_string(flags));
    REQUIRE(serve(CALL(vidmm_trim(rig.mm, queue, flags)), {}) || blocked_);
}

void Simulation::arm_fault() {
    if (scenario_.corrupts_copies) rig.emulation().corrupt_copy(1 + below(5));
    if (!rig.options.retries_faults) return skip();
    // One at a time, so that each retry is owed to one fault.
    rig.emulation().fail_call(0);
    rig.allocator.fail_request(0);
    if (one_in(2)) {
        rig.emulation().fail_call(1 + below(30));
    } else {
        rig.allocator.fail_request(1 + below(4));
    }
}

}  // namespace vidmm::test::simulation
