// How the simulation keeps caches by storage key, and what it requires of the keys.
#include <algorithm>

#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {

// 0 for a resource of which the program caches nothing.
uint64_t Simulation::ask_key(Entity& entity, const vidmm_binding& binding) {
    if (!entity.is_cached) return 0;
    check_findings();  // A move clears `entity.key`.
    const uint64_t key = calls_.get_key(entity.handle);
    REQUIRE(key != 0);
    require(entity.key == 0 || entity.key == key, lapse::kKeyChanges, entity.name);
    if (!entity.is_dynamic()) entity.key = key;

    Cached& cached = keys_[key];
    require(!cached.has_ended, lapse::kKeyReused, entity.name);
    if (!cached.binding) cached = {.resource = entity.handle, .binding = binding};
    // Versions of dynamic buffers may lie side by side in one VkBuffer.
    const bool is_same = entity.is_ring() ? cached.binding->buffer.buffer == binding.buffer.buffer
                                          : cached.resource == entity.handle &&
                                                same_storage(*cached.binding, binding);
    require(is_same, lapse::kKeyReused, entity.name);
    if (entity.has_texels()) check_texel_view(entity, cached);
    return key;
}

void Simulation::check_texel_view(const Entity& entity, Cached& cached) {
    const VkBufferViewCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO, .format = kRgba8, .range = 4};
    VkBufferView view = VK_NULL_HANDLE;
    OK(vidmm_get_buffer_view(rig.mm, entity.handle, &info, &view));
    REQUIRE(view != VK_NULL_HANDLE && (cached.view == VK_NULL_HANDLE || cached.view == view));
    cached.view = view;
}

void Simulation::end_keys(const std::vector<uint64_t>& ended) {
    retire_work();
    for (const uint64_t key : ended) {
        const std::string name = "key " + std::to_string(key);
        const auto found = keys_.find(key);
        require(found != keys_.end() && !found->second.has_ended, lapse::kKeyEndsAgain, name);
        found->second.has_ended = true;
        const auto uses = [&](const Footprint& work) {
            return std::ranges::count(work.keys, key) != 0;
        };
        require(!any_work(uses), lapse::kKeyEndsEarly, name);
        ++tally_.ended_keys;

        const Entity* entity = find(found->second.resource);
        if (entity == nullptr) continue;
        const uint64_t present = calls_.get_key(entity->handle);
        require(present != key, lapse::kKeyEndsEarly, name);
        // Asking has made it one that must end.
        if (present != 0) keys_.try_emplace(present, Cached{.resource = entity->handle});
    }
}

void Simulation::require_all_keys_ended() {
    rig.maintain();
    end_keys(calls_.get_notices().ended_keys);
    for (const auto& [key, cached] : keys_) {
        require(cached.has_ended, lapse::kKeyNeverEnds, "key " + std::to_string(key));
    }
}

}  // namespace vidmm::test::simulation
