#include "api/simulation/large/large_simulation.hpp"

#include <algorithm>
#include <cstdio>

#include "api/simulation/engine/lapses.hpp"

namespace vidmm::test::simulation {
namespace {

constexpr size_t kHistoryLines = 80;
constexpr uint64_t kMostFirstCreations = 250;

uint64_t largest_resource_of(const devices::Gpu& gpu) {
    VkPhysicalDeviceMaintenance4Properties buffers{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, nullptr, UINT64_MAX};
    VkPhysicalDeviceMaintenance3Properties allocations{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, &buffers};
    VkPhysicalDeviceProperties2 device{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       &allocations};
    gpu.vk().vkGetPhysicalDeviceProperties2(gpu.physical_device(), &device);
    return std::min(buffers.maxBufferSize, allocations.maxMemoryAllocationSize) / MiB * MiB;
}

}  // namespace

LargeSimulation::LargeSimulation(const LargeScenario& scenario, LargeTally& tally)
    : scenario_(scenario),
      tally_(tally),
      dice_(scenario.seed),
      setting_(scenario.seed, dice_),
      rig(planted_options()),
      largest_resource_(largest_resource_of(rig.gpu)),
      set_(rig.create_set()),
      submitted_(rig.queue_count()),
      budget_(setting_.budget) {
    const std::vector<vidmm_queue_desc>& queues = rig.gpu.queues();
    for (uint32_t queue = 0; queue < rig.queue_count(); ++queue) {
        if (queues[queue].family == queues[kGraphics].family) queues_.push_back(queue);
    }
}

LargeSimulation::~LargeSimulation() {
    for (const Batch& batch : batches_) {
        if (batch.open) vidmm_abandon(*batch.open);
    }
}

void LargeSimulation::run() {
    const std::string title = "Seed " + std::to_string(scenario_.seed) + ": " + setting_.describe();
    try {
        log(title);
        while (serial_ < kMostFirstCreations && live_bytes_ < setting_.live_goal / 10 * 9) {
            checked("create", &LargeSimulation::create);
            if (dice_.one_in(4)) checked("end batch", &LargeSimulation::end_batch);
        }
        for (uint64_t count = 0; count < scenario_.steps; ++count) step();
    } catch (const Failure& failure) {
        std::string text;
        for (const std::string& line : history_) text += line + "\n";
        for (const std::string& problem : rig.take_problems()) text += problem + "\n";
        throw Failure(text + title + "\nStep " + std::to_string(step_) + ": " + failure.what());
    }
}

void LargeSimulation::step() {
    struct Choice {
        uint64_t weight;
        const char* name;
        void (LargeSimulation::*action)();
    };
    const auto when = [](bool is_on, uint64_t weight) { return is_on ? weight : 0; };
    const std::array<Choice, 26> choices{{
        {setting_.sizes == Sizes::tensors ? 600U : 180U, "create", &LargeSimulation::create},
        {when(setting_.sizes != Sizes::tensors, 20), "destroy", &LargeSimulation::destroy},
        {8, "overreach", &LargeSimulation::overreach},
        {300, "draw", &LargeSimulation::draw},
        {when(setting_.has_stable, 100), "draw a range", &LargeSimulation::draw_range},
        {when(setting_.has_sets, 30), "draw the set", &LargeSimulation::draw_set},
        {when(setting_.has_sets, 50), "membership", &LargeSimulation::change_membership},
        {when(setting_.has_mapped, 50), "discard", &LargeSimulation::discard},
        {when(setting_.has_mapped, 15), "rename", &LargeSimulation::discard_ahead},
        {when(setting_.has_offers, 30), "offer", &LargeSimulation::offer},
        {when(setting_.has_offers, 25), "reclaim", &LargeSimulation::reclaim},
        {when(setting_.has_locks, 20), "lock", &LargeSimulation::lock},
        {when(setting_.has_locks, 30), "unlock", &LargeSimulation::unlock},
        {when(setting_.has_budget_changes, 10), "budget", &LargeSimulation::change_budget},
        {40, "upload", &LargeSimulation::upload},
        {15, "download", &LargeSimulation::download},
        {30, "switch batch", &LargeSimulation::switch_batch},
        {70, "end batch", &LargeSimulation::end_batch},
        {50, "end frame", &LargeSimulation::end_frame},
        {20, "advance", &LargeSimulation::advance_gpu},
        {2, "trim", &LargeSimulation::trim},
        {when(setting_.is_engine, 60), "touch", &LargeSimulation::touch},
        {when(setting_.is_engine, 15), "pin", &LargeSimulation::pin},
        {when(setting_.is_engine, 20), "unpin", &LargeSimulation::unpin},
        {when(setting_.is_engine, 15), "prefetch", &LargeSimulation::prefetch},
        {when(setting_.is_engine, 15), "stream", &LargeSimulation::stream},
    }};
    uint64_t total = 0;
    for (const Choice& choice : choices) total += choice.weight;
    uint64_t roll = dice_.below(total);
    const Choice* choice = choices.data();
    while (roll >= choice->weight) roll -= choice++->weight;
    checked(choice->name, choice->action);
}

void LargeSimulation::checked(const char* name, void (LargeSimulation::*action)()) {
    committed_before_step_ = rig.emulation().local_usage().committed;
    rig.emulation().reset_peaks();
    log(std::to_string(++step_) + " " + name + ", with " + size_text(committed_before_step_) +
        " committed and " + size_text(live_bytes_) + " live");
    (this->*action)();
    check_after_step();
}

void LargeSimulation::check_after_step() {
    log_moves();
    rig.validate();
    const uint64_t peak = rig.emulation().local_usage().peak;
    if (peak > std::max(budget_, committed_before_step_)) {
        throw Failure(std::string(breach::kOverBudget) + ": " + size_text(peak));
    }
    for (const Item& item : items_) {
        if (item.pinned_at)
            require(extent_of(item) == item.pinned_at, lapse::kPinnedMoves, item.name());
        const bool is_needed = item.batches != 0 || item.is_member || item.pinned_at;
        if (is_needed && need_to_reference(item.spec) == Need::video &&
            !rig.in_video(item.handle)) {
            throw Failure(std::string(breach::kOutside) + ": " + item.name());
        }
    }
    const std::vector<std::string> problems = rig.take_problems();
    if (!problems.empty()) throw Failure(problems.front());
}

void LargeSimulation::log(const std::string& line) {
    if (scenario_.prints_steps) std::fprintf(stderr, "%s\n", line.c_str());
    if (history_.size() == kHistoryLines) history_.pop_front();
    history_.push_back(line);
}

// The events are only shown. No check rests on them.
void LargeSimulation::log_moves() {
    std::array<uint64_t, VIDMM_EVENT_DISCARDED + 1> bytes{};
    std::array<std::string, VIDMM_EVENT_DISCARDED + 1> names;
    for (const vidmm_event& event : rig.take_events()) {
        bytes.at(event.kind) += event.bytes;
        if (scenario_.prints_steps) names.at(event.kind) += " #" + std::to_string(event.tag);
    }
    for (size_t kind = VIDMM_EVENT_PAGED_IN; kind < bytes.size(); ++kind) {
        if (bytes[kind] == 0) continue;
        log(std::string("      ") + vidmm_event_name(static_cast<vidmm_event_kind>(kind)) + " " +
            size_text(bytes[kind]) + names[kind]);
    }
}

LargeSimulation::Item* LargeSimulation::pick(const Filter& filter) {
    Items matching;
    for (Item& item : items_) {
        if (filter(item)) matching.push_back(&item);
    }
    return matching.empty() ? nullptr : matching[dice_.below(matching.size())];
}

vidmm_batch LargeSimulation::batch() {
    Batch& current = batches_[slot_];
    if (current.open) return *current.open;
    vidmm_batch begun{};
    current.queue = slot_ == 0 ? kGraphics : queues_[dice_.below(queues_.size())];
    OK(vidmm_begin(rig.mm, current.queue, &begun));
    current.open = begun;
    return begun;
}

void LargeSimulation::submit(size_t slot) {
    Batch& ending = batches_[slot];
    if (!ending.open) return;
    const vidmm_batch handle = *ending.open;
    uint64_t& value = submitted_[ending.queue];
    if (setting_.is_engine) {
        SERVED(vidmm_queue_submit(rig.mm, ending.queue, 1, &handle, 0, nullptr, VK_NULL_HANDLE,
                                  &value));
    } else {
        SERVED(vidmm_submit(handle, VK_NULL_HANDLE, &value));
    }
    ending = {};
    for (Item& item : items_) item.batches &= ~(1U << slot);
}

void LargeSimulation::submit_all() {
    for (size_t slot = 0; slot < kBatches; ++slot) submit(slot);
}

bool LargeSimulation::is_referenced(const Item& item, size_t slot) const {
    return (item.batches >> slot & 1) != 0 || (item.is_member && batches_[slot].references_set);
}

uint64_t LargeSimulation::required_member_bytes() const {
    uint64_t bytes = 0;
    for (const Item& item : items_) {
        if (item.is_member && need_to_reference(item.spec) == Need::video) bytes += item.size;
    }
    return bytes;
}

}  // namespace vidmm::test::simulation
