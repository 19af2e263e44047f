// A shadow map for each bay. Nothing moves, so a map is drawn once. While its bay is out of sight
// it is offered, and it is drawn again only if the manager has needed the room.
#pragma once

#include "memory.hpp"

namespace scene {

class ShadowCache {
public:
    ShadowCache(const Memory& memory, size_t bays);

    // Offers or reclaims the map when this changes.
    void set_visible(size_t bay, bool is_visible);

    [[nodiscard]] vidmm_resource map(size_t bay) const { return maps_[bay].image; }
    [[nodiscard]] bool is_drawn(size_t bay) const { return maps_[bay].is_drawn; }
    // Call once the commands that draw it have been submitted.
    void mark_drawn(size_t bay) { maps_[bay].is_drawn = true; }

    uint64_t found_intact = 0;
    uint64_t found_discarded = 0;

private:
    struct ShadowMap {
        vidmm::Resource image;
        bool is_drawn = false;
        bool is_offered = false;
    };

    const Memory& memory_;
    std::vector<ShadowMap> maps_;
};

}  // namespace scene
