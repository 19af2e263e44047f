// What the gallery shows when it is given no models, and the pictures on its wall.
#include <glm/geometric.hpp>
#include <span>

#include "content/generated.hpp"

namespace scene {
namespace {

using glm::mix;
using glm::smoothstep;
using glm::vec2;
using glm::vec3;
using Shape = std::function<vec3(vec2)>;

float wave(float turns) {
    return std::sin(turns * kTau);
}

// 1 within `width` of 0, else 0, with a soft edge.
float stripe(float distance, float width) {
    return 1 - smoothstep(width * 0.75F, width * 1.25F, std::abs(distance));
}

Finish blend(const Finish& under, const Finish& over, float amount) {
    return {mix(under.colour, over.colour, amount), mix(under.roughness, over.roughness, amount),
            mix(under.metallic, over.metallic, amount), mix(under.height, over.height, amount)};
}

// ---- Shapes

vec3 around(float u, float radius, float height) {
    return {-radius * wave(u), height, -radius * wave(u + 0.25F)};
}

// A B-spline through radii and heights, turned on a wheel.
vec3 turned(std::span<const vec2> profile, vec2 uv) {
    const float place = uv.y * static_cast<float>(profile.size() - 1);
    const float t = glm::fract(place);
    const auto point = [&](int step) {
        const int last = static_cast<int>(profile.size()) - 1;
        return profile[static_cast<size_t>(glm::clamp(static_cast<int>(place) + step, 0, last))];
    };
    const auto outer = [](float s) { return s * s * s / 6; };
    const auto inner = [](float s) { return (3 * s * s * s - 6 * s * s + 4) / 6; };
    const vec2 at = outer(1 - t) * point(-1) + inner(t) * point(0) + inner(1 - t) * point(1) +
                    outer(t) * point(2);
    return around(uv.x, at.x, at.y);
}

vec3 vase(vec2 uv) {
    constexpr std::array<vec2, 12> kProfile{{{0.02, 8},
                                             {1.1, 9.8},
                                             {2.1, 10.2},
                                             {0.9, 9},
                                             {0.9, 7.8},
                                             {2.7, 7},
                                             {3.4, 5.7},
                                             {3.1, 4.2},
                                             {2.3, 2.7},
                                             {1.5, 1.2},
                                             {1.6, 0.2},
                                             {2, 0}}};
    return turned(kProfile, uv);
}

vec3 jar(vec2 uv) {
    constexpr std::array<vec2, 11> kProfile{{{0.02, 6},
                                             {1.9, 7.8},
                                             {3, 8.3},
                                             {1.9, 7.4},
                                             {3.2, 6.6},
                                             {4.2, 5.4},
                                             {4.3, 4},
                                             {3.6, 2.6},
                                             {2.4, 1.3},
                                             {1.5, 0.5},
                                             {2.4, 0}}};
    return turned(kProfile, uv);
}

vec3 gourd(vec2 uv) {
    constexpr std::array<vec2, 11> kProfile{{{0.02, 10},
                                             {0.6, 9.8},
                                             {0.5, 8.6},
                                             {2.2, 7.8},
                                             {2.2, 6.4},
                                             {0.9, 5.5},
                                             {2.9, 4.6},
                                             {3.7, 3.1},
                                             {3.2, 1.4},
                                             {2, 0.2},
                                             {1.6, 0}}};
    const float ribs = 1 + 0.05F * wave(uv.x * 12 + uv.y * 2);
    return turned(kProfile, uv) * vec3(ribs, 1, ribs);
}

vec3 ball(vec2 uv) {
    return around(uv.x, wave(uv.y / 2), wave(uv.y / 2 + 0.25F));
}

vec3 egg(vec2 uv) {
    const vec3 point = ball(uv);
    const float girth = 0.74F - 0.12F * point.y;
    return point * vec3(girth, 1, girth);
}

vec3 flame(vec2 uv) {
    const float radius = 0.34F * wave(uv.y * 0.44F) * std::sqrt(uv.y);
    return around(uv.x + uv.y * 0.6F, radius * (1 + 0.28F * wave(uv.x * 4)), 1.2F * (1 - uv.y));
}

// A tube that winds `turns` times round an upright ring, and `loops` times through it.
Shape knot(float turns, float loops, float winding, float thickness) {
    return [=](vec2 uv) {
        const auto ring = [=](float u) {
            return vec3(wave(u * turns), wave(u * turns + 0.25F), 0);
        };
        const auto outward = [=](float u) {
            return ring(u) * wave(u * loops + 0.25F) + vec3(0, 0, wave(u * loops));
        };
        const auto path = [=](float u) { return ring(u) + winding * outward(u); };
        const vec3 out = outward(uv.x);
        const vec3 side =
            glm::normalize(glm::cross(path(uv.x + 0.004F) - path(uv.x - 0.004F), out));
        return path(uv.x) + thickness * (out * wave(uv.y + 0.25F) + side * wave(uv.y));
    };
}

// ---- Finishes

Finish porcelain(vec2 uv) {
    const float row = std::floor(uv.y * 7.5F + 0.3F);
    const vec2 cell = glm::fract(vec2(uv.x * 10 + row / 2, uv.y * 7.5F + 0.3F)) - 0.5F;
    const float petals = 0.31F + 0.09F * std::cos(6 * std::atan2(cell.y, cell.x));
    const float flower = stripe(glm::length(cell) - petals * 0.65F, petals * 0.35F);
    const float bands = stripe(uv.y - 0.19F, 0.04F) + stripe(uv.y - 0.895F, 0.006F) +
                        stripe(uv.y - 0.36F, 0.006F) + stripe(uv.y - 0.95F, 0.03F);
    const float ink = std::max(uv.y > 0.36F && uv.y < 0.893F ? flower : 0, bands);
    return blend({rgb(0xe8e6dc), 0.15F}, {rgb(0x1c3a94) * (1 + noise(uv * 8.0F)), 0.2F, 0, 0.4F},
                 ink);
}

Finish terracotta(vec2 uv) {
    const float zigzag = std::abs(glm::fract(uv.x * 18) - 0.5F) * 0.12F;
    const vec2 cell = glm::fract(vec2(uv.x * 24, uv.y * 20 + 0.5F)) - 0.5F;
    const float slip = stripe(uv.y - 0.52F - zigzag, 0.016F) + stripe(uv.y - 0.48F, 0.008F) +
                       stripe(uv.y - 0.62F, 0.008F) + stripe(uv.y - 0.2F, 0.14F) +
                       stripe(uv.y - 0.88F, 0.14F) +
                       stripe(uv.y - 0.4F, 0.022F) * stripe(glm::length(cell), 0.25F);
    const float grain = noise(uv * vec2(4, 12));
    return blend({rgb(0xb5572a) * (1 + 0.3F * grain), 0.75F, 0, 4 * grain},
                 {rgb(0x241a16), 0.3F, 0, 2 * grain}, std::min(slip, 1.0F));
}

Finish hammered_gold(vec2 uv) {
    const float dents = wave(uv.x * 110) * wave(uv.y * 9 + uv.x * 20);
    return {rgb(0xffd27a), 0.3F + 0.2F * noise(uv * vec2(8, 1)), 1, 0.4F * dents};
}

Finish old_copper(vec2 uv) {
    const float wear =
        noise(uv * 2.0F) + 0.4F * noise(uv * 7.0F) - 0.1F * wave(uv.x * 12 + uv.y * 2);
    return blend({rgb(0xe8946a), 0.3F, 1}, {rgb(0x3f9482) * (0.85F + wear), 0.8F, 0, 3 * wear},
                 smoothstep(0.0F, 0.16F, wear));
}

Finish planet(vec2 uv) {
    const float ground = noise(uv * vec2(1, 0.6F) + 0.3F) + 0.12F * noise(uv * vec2(5, 3)) - 0.02F;
    const vec3 soil = mix(rgb(0x4f7a35), rgb(0xc2a568), smoothstep(0.03F, 0.22F, ground));
    const Finish sea{mix(rgb(0x0e2c66), rgb(0x2a7fa8), smoothstep(-0.12F, 0.0F, ground)), 0.25F};
    const Finish world = blend(sea, {soil, 0.8F, 0, 30 * ground}, smoothstep(0.0F, 0.008F, ground));
    const float ice = smoothstep(0.38F, 0.39F, std::abs(uv.y - 0.5F) + 0.2F * ground);
    return blend(world, {rgb(0xe8eef2), 0.5F, 0, world.height}, ice);
}

Finish jade(vec2 uv) {
    const float veins = wave(uv.y * 2 + 2.5F * noise(uv * vec2(5, 1)));
    return {mix(rgb(0x14573a), rgb(0x7fc49a), smoothstep(-0.6F, 1.4F, veins)), 0.18F, 0,
            0.3F * veins};
}

Finish enamel(vec2 uv) {
    const vec2 lattice = glm::fract(vec2(uv.x * 12 + uv.y * 7, uv.x * 12 - uv.y * 7)) - 0.5F;
    const float wire = std::max(stripe(lattice.x, 0.05F), stripe(lattice.y, 0.05F));
    const float stud = stripe(glm::length(lattice), 0.15F);
    return blend({rgb(0x8e1220), 0.15F, 0, 0.15F * wave(uv.y * 70)}, {rgb(0xffd27a), 0.35F, 1, 2},
                 std::max(wire, stud));
}

Finish olive_wood(vec2 uv) {
    const float rings = glm::fract(uv.x * 22 + 3 * noise(uv * vec2(1, 0.5F)));
    const float fibres = noise(uv * vec2(24, 1));
    return {mix(rgb(0xc48f52), rgb(0x5e3518), rings * rings) * (1 + 0.3F * fibres), 0.38F, 0,
            fibres};
}

Model exhibit(const std::string& name, glm::uvec2 grid, const Shape& shape,
              Finish (*finish)(vec2)) {
    return {{make_surface(name, grid.x, grid.y, shape),
             make_material(name, {1024, 512}, Relief::embossed, finish)}};
}

}  // namespace

std::vector<Model> generate_exhibits() {
    return {exhibit("vase", {64, 96}, vase, porcelain),
            exhibit("trefoil", {256, 24}, knot(2, 3, 0.45F, 0.24F), hammered_gold),
            exhibit("jar", {64, 96}, jar, terracotta),
            exhibit("globe", {96, 48}, ball, planet),
            exhibit("gourd", {144, 80}, gourd, old_copper),
            exhibit("cinquefoil", {384, 16}, knot(2, 5, 0.36F, 0.17F), jade),
            exhibit("egg", {64, 48}, egg, enamel),
            exhibit("flame", {96, 80}, flame, olive_wood)};
}

std::shared_ptr<const Material> paint_landscape(uint32_t seed) {
    struct Palette {
        uint32_t sky, haze, hills;
    };
    constexpr std::array<Palette, 6> kPalettes{{{0xc2503c, 0xf8cf8a, 0x3a1c38},
                                                {0x1c3560, 0x9cc4d4, 0x0c1c30},
                                                {0x6aa39a, 0xf0e6b8, 0x1c3a2a},
                                                {0x8a5a9c, 0xf7b7a3, 0x262050},
                                                {0xd99a3c, 0xf7e6c0, 0x5a2814},
                                                {0x3a78b0, 0xe4eef0, 0x1a3a4a}}};
    constexpr int kRidges = 5;
    const Palette& palette = kPalettes[seed % kPalettes.size()];
    const float shift = glm::fract(static_cast<float>(seed) * 0.618F);
    const vec2 sun(0.15F + 0.7F * glm::fract(shift + 0.1F), 0.24F);
    const auto paint = [&, sky = rgb(palette.sky), haze = rgb(palette.haze),
                        hills = rgb(palette.hills)](vec2 uv) -> Finish {
        for (int ridge = kRidges; ridge > 0; --ridge) {
            const float nearness = static_cast<float>(ridge) / kRidges;
            const float below =
                uv.y - 0.3F - 0.52F * nearness -
                0.3F * noise({uv.x * (0.9F - nearness / 2) + shift, shift + nearness});
            if (below < 0) continue;
            const vec3 rock = mix(mix(haze, sky, 0.4F), hills, nearness);
            return {mix(rock, haze, std::min(below * 2.2F, 0.6F) * (1.1F - nearness)), 0.9F};
        }
        const vec3 air = mix(sky, haze, uv.y * 2 + 0.3F * noise(uv * vec2(0.6F, 3) + shift));
        const float disc = smoothstep(0.075F, 0.08F, glm::length((uv - sun) * vec2(1.5F, 1)));
        return {mix(rgb(0xfff4dc), air, disc), 0.9F};
    };
    return make_material("picture " + std::to_string(seed + 1), {1200, 800}, Relief::flat, paint);
}

}  // namespace scene
