// What the shaders are told of one draw. shaders/constants.glsl mirrors it.
#pragma once

#include "content/gallery.hpp"

namespace scene {

struct Constants {
    Constants(const Part& part, const Camera& camera, const Camera& bay_lamp)
        : to_world(part.transform),
          to_clip(camera.to_clip),
          to_lamp(bay_lamp.to_clip),
          eye(camera.eye, 1),
          lamp(bay_lamp.eye, 1),
          colour(part.material->colour),
          emission(part.material->emission, 0),
          metallic(part.material->metallic),
          roughness(part.material->roughness),
          normal_scale(part.material->normal_scale),
          occlusion_strength(part.material->occlusion_strength),
          alpha_cutoff(part.material->alpha == Alpha::mask ? part.material->alpha_cutoff : 0) {
        for (size_t kind = 0; kind < kMapCount; ++kind) {
            const Map& map = part.material->maps[kind];
            const glm::mat3x2& matrix = map.transform;
            map_rows[2 * kind] = {matrix[0].x, matrix[1].x, matrix[2].x, map.uv_set};
            map_rows[2 * kind + 1] = {matrix[0].y, matrix[1].y, matrix[2].y, map.uv_set};
            if (map.texture) maps |= 1U << kind;
        }
    }

    glm::mat4 to_world;
    glm::mat4 to_clip;
    glm::mat4 to_lamp;
    glm::vec4 eye;
    glm::vec4 lamp;
    glm::vec4 colour;
    glm::vec4 emission;
    std::array<glm::vec4, size_t{2} * kMapCount> map_rows{};
    float metallic;
    float roughness;
    float normal_scale;
    float occlusion_strength;
    float alpha_cutoff;
    uint32_t maps = 0;
};

}  // namespace scene
