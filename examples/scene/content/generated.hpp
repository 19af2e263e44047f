// Shapes and materials made from formulas, so that the example needs no files.
#pragma once

#include <functional>

#include "content/model.hpp"

namespace scene {

inline constexpr float kTau = 6.2831853F;

// `at` maps the unit square, which is also the texture's, to points. Seen from outside, u runs to
// the right and v downwards.
std::shared_ptr<const Mesh> make_surface(std::string name, uint32_t columns, uint32_t rows,
                                         const std::function<glm::vec3(glm::vec2)>& at);
// Textures repeat every `tile` metres.
std::shared_ptr<const Mesh> make_box(std::string name, const Bounds& box, float tile);

struct Finish {
    glm::vec3 colour;  // sRGB
    float roughness = 0.5F;
    float metallic = 0;
    float height = 0;  // In texels.
};

enum class Relief { flat, embossed };

// Paints a colour map. An embossed material also gets maps of normals, roughness and metal; a flat
// one takes those of its first texel.
std::shared_ptr<const Material> make_material(const std::string& name, glm::uvec2 size,
                                              Relief relief,
                                              const std::function<Finish(glm::vec2)>& at);

// Fractal noise within about 0.5 of zero, which repeats with a period of 1.
float noise(glm::vec2 at);
// A colour written as 0xRRGGBB.
glm::vec3 rgb(uint32_t hex);

std::vector<Model> generate_exhibits();
// A different picture for each seed.
std::shared_ptr<const Material> paint_landscape(uint32_t seed);

}  // namespace scene
