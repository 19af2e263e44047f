#include "api/simulation/engine/planted_calls.hpp"

#include <algorithm>

namespace vidmm::test::simulation {
namespace {

// Submits a batch that the simulation does not know of. What cannot be done now is left undone.
template <class Fill>
vidmm_result in_hidden_batch(Rig& rig, Fill fill) {
    vidmm_batch batch{};
    OK(vidmm_begin(rig.mm, kGraphics, &batch));
    vidmm_result result = rig.attempt(CALL(fill(batch)));
    if (result == VIDMM_OK) result = rig.attempt(CALL(vidmm_submit(batch, nullptr, nullptr)));
    if (result != VIDMM_OK) OK(vidmm_abandon(batch));
    return result;
}

}  // namespace

PlantedCalls::Notices PlantedCalls::get_notices() {
    vidmm_notices given{.struct_size = sizeof given};
    OK(vidmm_get_notices(rig.mm, &given));
    Notices notices{{given.relocations, given.relocations + given.relocation_count},
                    {given.ended_keys, given.ended_keys + given.ended_key_count}};
    for (vidmm_relocation& proposal : notices.relocations) {
        if (plant_ == EnginePlant::occupied_range) proposal.to = proposal.from;
        if (plant_ == EnginePlant::shifted_range && proposal.to.offset >= 4 * KiB) {
            proposal.to.offset -= 4 * KiB;
        }
    }
    if (plant_ == EnginePlant::ignored_decline && declined_) {
        notices.relocations.push_back(*declined_);
    }
    std::vector<uint64_t>& ended = notices.ended_keys;
    if (plant_ == EnginePlant::early_ending && last_key_ != 0) ended = {last_key_};
    if (plant_ == EnginePlant::lost_ending) ended.clear();
    if (plant_ == EnginePlant::repeated_ending && !ended.empty()) ended.push_back(ended.front());
    return notices;
}

vidmm_result PlantedCalls::accept(vidmm_batch batch, vidmm_resource memory) {
    if (plant_ == EnginePlant::ignored_accept) return VIDMM_OK;
    const auto accept_in = [&](vidmm_batch hidden) { return vidmm_accept(hidden, memory); };
    if (plant_ == EnginePlant::early_free && in_hidden_batch(rig, accept_in) == VIDMM_OK) {
        return vidmm_wait(rig.mm, kGraphics, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT);
    }
    return vidmm_accept(batch, memory);
}

vidmm_result PlantedCalls::decline(const vidmm_relocation& proposal) {
    declined_ = proposal;
    return vidmm_decline(rig.mm, proposal.memory);
}

uint64_t PlantedCalls::get_key(vidmm_resource resource) {
    OK(vidmm_get_key(rig.mm, resource, &last_key_));
    if (plant_ == EnginePlant::reused_key) return 1 + last_key_ % 3;
    return plant_ == EnginePlant::unsteady_key ? ++keys_given_ : last_key_;
}

vidmm_result PlantedCalls::declare_layout(vidmm_batch batch, vidmm_resource image,
                                          VkImageLayout found, VkImageLayout left) const {
    if (plant_ == EnginePlant::ignored_layout) return VIDMM_OK;
    return vidmm_declare_layout(batch, image, found, left);
}

vidmm_result PlantedCalls::pin(vidmm_resource resource) {
    const vidmm_result result = vidmm_pin(rig.mm, resource);
    if (plant_ != EnginePlant::ignored_pin || result != VIDMM_OK) return result;
    ++ignored_pins_[resource];
    return vidmm_unpin(rig.mm, resource);
}

vidmm_result PlantedCalls::unpin(vidmm_resource resource) {
    if (plant_ != EnginePlant::ignored_pin) return vidmm_unpin(rig.mm, resource);
    --ignored_pins_[resource];
    return VIDMM_OK;
}

vidmm_resource_info PlantedCalls::query(vidmm_resource resource) {
    vidmm_resource_info info = rig.query(resource);
    if (plant_ == EnginePlant::ignored_pin) info.pin_count = ignored_pins_[resource];
    if (plant_ == EnginePlant::never_written) info.is_written = VK_FALSE;
    if (plant_ == EnginePlant::always_written) info.is_written = VK_TRUE;
    if (plant_ == EnginePlant::early_stream) info.streams = 0;
    return info;
}

vidmm_result PlantedCalls::upload(vidmm_resource resource, const vidmm_region& region,
                                  const Bytes& bytes) {
    if (plant_ == EnginePlant::rotated_mips && region.mip == VIDMM_ALL) {
        Bytes rotated(bytes.size());
        std::ranges::rotate_copy(bytes, bytes.end() - 4, rotated.begin());
        return vidmm_upload(rig.mm, resource, &region, rotated.data(), rotated.size());
    }
    if (plant_ == EnginePlant::no_overlap && rig.query(resource).busy != VK_FALSE) {
        // Only open batches are left to keep it busy.
        for (uint32_t queue = 0; queue < rig.queue_count(); ++queue) {
            OK(vidmm_wait(rig.mm, queue, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT));
        }
        if (rig.query(resource).busy != VK_FALSE) return VIDMM_SUBMIT_FIRST;
    }
    const vidmm_result result = vidmm_upload(rig.mm, resource, &region, bytes.data(), bytes.size());
    if (plant_ == EnginePlant::early_upload && result == VIDMM_OK) {
        const vidmm_use_item item{resource, VIDMM_READ};
        in_hidden_batch(rig,
                        [&](vidmm_batch batch) { return vidmm_use(batch, 1, &item, nullptr); });
    }
    return result;
}

vidmm_result PlantedCalls::queue_submit(uint32_t queue, std::span<const vidmm_batch> batches,
                                        std::vector<VkSubmitInfo> submits, uint64_t* value) {
    if (plant_ == EnginePlant::dropped_commands) {
        for (VkSubmitInfo& submit : submits) submit.commandBufferCount = 0;
    }
    return vidmm_queue_submit(rig.mm, queue, static_cast<uint32_t>(batches.size()), batches.data(),
                              static_cast<uint32_t>(submits.size()), submits.data(), VK_NULL_HANDLE,
                              value);
}

}  // namespace vidmm::test::simulation
