// The simulation's steps that declare layouts, and that submit several batches together. The device
// checks each layout, and the model that no transition loses a texel.
#include <algorithm>

#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {

// `is_first` says that the batch has no commands for the image yet.
void Simulation::declare_layout(Batch& batch, const Entity& entity,
                                const vidmm_image_handles& image, bool is_first, bool writes) {
    if (entity.is_dynamic() || entity.is_member() || !entity.streams.empty() || one_in(2)) return;
    const std::array choices{image.layout, VK_IMAGE_LAYOUT_GENERAL,
                             VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                             VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL};
    const auto any = [&] { return choices[below(choices.size())]; };
    VkImageLayout found = image.layout;
    if (is_first) found = writes && one_in(6) ? VK_IMAGE_LAYOUT_UNDEFINED : any();
    Layouts& layouts =
        batch.layouts.try_emplace(entity.version, Layouts{found, found}).first->second;

    const VkImageLayout from = layouts.left;
    const VkImageLayout to = from != VK_IMAGE_LAYOUT_UNDEFINED && one_in(3) ? from : any();
    note("(layout " + std::to_string(from) + " to " + std::to_string(to) + ")");
    OK(calls_.declare_layout(batch.work->batch(), entity.handle, from, to));
    layouts.left = to;
    ++tally_.declared_layouts;
    for (const vidmm_region& part : parts_of(entity.spec)) {
        batch.footprint.regions.push_back({entity.version, part});
    }
    if (from == to) return;
    rig.test_commands->transition(batch.work->commands_for(true), image.image,
                                  aspects_of(entity.spec.format), from, to);
    if (from == VK_IMAGE_LAYOUT_UNDEFINED) {
        batch.effects.emplace_back([version = entity.version] { version->forget(); });
    }
}

bool Simulation::do_layouts_match(const std::vector<Batch*>& batches) {
    std::map<std::shared_ptr<Version>, VkImageLayout> resting;
    for (const Batch* batch : batches) resting.insert(batch->resting.begin(), batch->resting.end());
    for (const auto& [version, usual] : resting) {
        std::optional<VkImageLayout> left;
        for (const Batch* batch : batches) {
            if (!batch->references(version)) continue;
            const auto declared = batch->layouts.find(version);
            const Layouts layouts =
                declared != batch->layouts.end() ? declared->second : Layouts{usual, usual};
            if (left && layouts.found != *left && layouts.found != VK_IMAGE_LAYOUT_UNDEFINED) {
                return false;
            }
            left = layouts.left;
        }
    }
    return true;
}

void Simulation::submit_together() {
    const uint32_t queue = one_in(2) ? kGraphics : batches_[below(batches_.size())].queue;
    std::vector<Batch*> batches;
    for (size_t slot = 0; slot < batches_.size(); ++slot) {
        if (!batches_[slot].work || batches_[slot].queue != queue || is_blocked(slot)) continue;
        if (one_in(6)) continue;
        const auto place = static_cast<ptrdiff_t>(below(batches.size() + 1));
        note("batch " + std::to_string(slot) + " at " + std::to_string(place));
        batches.insert(batches.begin() + place, &batches_[slot]);
    }
    report_tickets();

    std::vector<vidmm_batch> handles;
    std::vector<VkSemaphore> semaphores;
    std::vector<uint64_t> values;
    std::vector<VkSubmitInfo> submits(1, {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO});
    for (Batch* batch : batches) {
        handles.push_back(batch->work->batch());
        for (const TimelinePoint& wait : waits_of(*batch)) {
            const auto at = static_cast<size_t>(std::ranges::find(semaphores, wait.semaphore) -
                                                semaphores.begin());
            if (at == semaphores.size()) {
                semaphores.push_back(wait.semaphore);
                values.push_back(0);
            }
            values[at] = std::max(values[at], wait.value);
        }
        const std::vector<VkCommandBuffer>& commands = batch->work->finish_commands();
        submits.push_back({.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .commandBufferCount = static_cast<uint32_t>(commands.size()),
                           .pCommandBuffers = commands.data()});
    }
    // A semaphore holds up only the commands of its own VkSubmitInfo.
    const auto wait_count = static_cast<uint32_t>(semaphores.size());
    const std::vector<VkPipelineStageFlags> stages(wait_count, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    const VkTimelineSemaphoreSubmitInfo timeline{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = wait_count,
        .pWaitSemaphoreValues = values.data()};
    for (VkSubmitInfo& submit : submits) {
        submit.pNext = &timeline;
        submit.waitSemaphoreCount = wait_count;
        submit.pWaitSemaphores = semaphores.data();
        submit.pWaitDstStageMask = stages.data();
    }
    if (one_in(2)) submits.erase(submits.begin());

    uint64_t value = 0;
    const auto call = [&] { return calls_.queue_submit(queue, handles, submits, &value); };
    if (!do_layouts_match(batches)) {
        note("(layouts differ)");
        REFUSED_WHEN_SERVED(VIDMM_ERROR_LAYOUT_MISMATCH, nullptr, call());
        ++tally_.layout_mismatches;
        return;
    }
    for (const Batch* batch : batches) let_uploads_pass(*batch);
    SERVED(call());
    note("(submitted " + std::to_string(value) + " on " + std::to_string(queue) + ")");
    if (batches.size() > 1) ++tally_.joint_submits;
    for (Batch* batch : batches) {
        batch->work->mark_submitted(value);
        end_submitted(*batch, value);
    }
    run_late_uploads();
}

}  // namespace vidmm::test::simulation
