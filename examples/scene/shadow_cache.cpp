#include "shadow_cache.hpp"

#include "formats.hpp"
#include "pipelines.hpp"

namespace scene {

ShadowCache::ShadowCache(const Memory& memory, size_t bays) : memory_(memory), maps_(bays) {
    const VkImageCreateInfo info =
        image_info(kShadowFormat, kShadowExtent,
                   VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT);
    for (size_t bay = 0; bay < bays; ++bay) {
        const std::string name = "shadow map " + std::to_string(bay + 1);
        // Every pixel of a bay reads it, so it is among the last to leave video memory.
        maps_[bay].image = memory.check(memory->create_image({.info = &info,
                                                              .residence = VIDMM_PREFERRED,
                                                              .priority = VIDMM_PRIORITY_HIGH,
                                                              .name = name.c_str()}));
    }
}

void ShadowCache::set_visible(size_t bay, bool is_visible) {
    ShadowMap& map = maps_[bay];
    if (is_visible && map.is_offered) {
        map.is_offered = false;
        map.is_drawn = memory_.check(memory_->reclaim(map.image)) == VIDMM_INTACT;
        ++(map.is_drawn ? found_intact : found_discarded);
    } else if (!is_visible && map.is_drawn && !map.is_offered) {
        // The previous frame may still be reading it. The offer takes effect when that has run.
        memory_.check(memory_->offer(map.image, VIDMM_OFFER_LOW));
        map.is_offered = true;
    }
}

}  // namespace scene
