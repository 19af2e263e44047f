#include "content/gallery.hpp"

#include <algorithm>
#include <glm/ext/matrix_clip_space.hpp>
#include <glm/ext/matrix_transform.hpp>

#include "content/generated.hpp"

namespace scene {
namespace {

// With their pictures, a quarter of what even the barest scene needs holds the default targets.
constexpr size_t kFewestBays = 8;
// In a bay's own space the plinth stands at the origin, and the visitor towards +z.
constexpr float kBayWidth = 3;  // As in shaders/lit.frag.
constexpr float kSide = kBayWidth / 2;
constexpr float kWall = -1.1F;
constexpr float kFront = 3;
constexpr float kCeiling = 4.5F;
constexpr float kPlinthTop = 0.8F;
constexpr Bounds kCanvas{{-0.84F, 1.3F, kWall}, {0.84F, 2.42F, kWall + 0.04F}};

glm::mat4 moved(float x, float y = 0) {
    return glm::translate(glm::mat4(1), {x, y, 0});
}

Camera looking(glm::vec3 eye, glm::vec3 target, float degrees, float aspect) {
    glm::mat4 lens = glm::perspectiveRH_ZO(glm::radians(degrees), aspect, 0.3F, 20.0F);
    lens[1][1] *= -1;  // Vulkan's y points down.
    return {eye, lens * glm::lookAtRH(eye, target, {0, 1, 0})};
}

Finish floorboards(glm::vec2 uv) {
    const float plank = std::floor(uv.y * 10);
    const float along = uv.x + plank * 0.37F;
    const float tone = glm::fract(plank * 0.618F);
    const float grain = noise({along, uv.y * 14 + tone});
    const float joint = std::min(std::abs(glm::fract(uv.y * 10 + 0.5F) - 0.5F) * 30,
                                 std::abs(glm::fract(along) - 0.5F) * 300);
    const float face = std::min(joint, 1.0F);
    return {glm::mix(rgb(0x6e4a2c), rgb(0x94693f), tone + grain) * (0.5F + face / 2),
            0.4F + grain / 4, 0, face};
}

Finish plaster(glm::vec2 uv) {
    return {rgb(0x3d565c) * (1 + 0.07F * noise(uv) + 0.08F * noise(uv * 6.0F)), 0.9F};
}

Finish marble(glm::vec2 uv) {
    const float vein = std::abs(noise(uv + 0.2F * noise(uv * 2.0F)));
    return {glm::mix(rgb(0xa9a7a6), rgb(0xd2cec6), std::sqrt(std::min(vein * 9, 1.0F))), 0.35F};
}

// What every bay has. Its meshes and textures are shared.
struct Furniture {
    Model parts;
    Part end_wall;
    std::shared_ptr<const Mesh> canvas;
};

Furniture build_furniture() {
    const auto wood = make_material("floor", {768, 768}, Relief::embossed, floorboards);
    const auto paint = make_material("wall", {512, 512}, Relief::flat, plaster);
    const auto stone = make_material("marble", {1024, 1024}, Relief::flat, marble);
    const auto gilt = std::make_shared<const Material>(
        Material{.name = "gilt", .colour = {0.6, 0.38, 0.13, 1}, .roughness = 0.4F});
    const auto box = [](const char* name, glm::vec3 low, glm::vec3 high) {
        return make_box(name, {low, high}, kSide);
    };
    const glm::vec3 border(0.06F, 0.06F, 0);
    const auto pilaster = box("pilaster", {-0.06F, 0, kWall}, {0.06F, kCeiling, kWall + 0.12F});
    return {
        .parts = {{box("plinth", {-0.3F, 0, -0.3F}, {0.3F, kPlinthTop - 0.05F, 0.3F}), stone},
                  {box("slab", {-0.4F, kPlinthTop - 0.05F, -0.4F}, {0.4F, kPlinthTop, 0.4F}),
                   stone},
                  {box("foot", {-0.36F, 0, -0.36F}, {0.36F, 0.08F, 0.36F}), stone},
                  {pilaster, stone, moved(0.06F - kSide)},
                  {pilaster, stone, moved(kSide - 0.06F)},
                  {box("skirting", {-kSide, 0, kWall}, {kSide, 0.16F, kWall + 0.03F}), stone},
                  {box("frame", kCanvas.low - border,
                       kCanvas.high + border - glm::vec3(0, 0, 0.005F)),
                   gilt},
                  {box("floor", {-kSide, -0.1F, kWall}, {kSide, 0, kFront}), wood},
                  {box("wall", {-kSide, 0, kWall - 0.1F}, {kSide, kCeiling, kWall}), paint}},
        .end_wall = {box("end wall", {-0.01F, 0, kWall}, {0.01F, kCeiling, kFront}), paint},
        .canvas = make_surface("canvas", 1, 1,
                               [](glm::vec2 uv) {
                                   return glm::mix(kCanvas.low, kCanvas.high,
                                                   glm::vec3(uv.x, 1 - uv.y, 1));
                               }),
    };
}

// Scales a model to stand on the plinth, and turns it.
glm::mat4 onto_plinth(const Model& model, float radians) {
    const auto [low, high] = bounds_of(model);
    const glm::vec3 size = high - low;
    const float scale = 0.95F / std::max({size.x * 1.1F, size.y, size.z * 1.1F});
    const glm::vec3 foot(low.x + size.x / 2, low.y, low.z + size.z / 2);
    // Raised a little, so that a flat model does not lie in the plinth's top.
    const glm::mat4 turned = glm::rotate(moved(0, kPlinthTop + 0.002F), radians, {0, 1, 0});
    return glm::translate(glm::scale(turned, glm::vec3(scale)), -foot);
}

}  // namespace

Gallery build_gallery(const std::vector<Model>& exhibits) {
    const Furniture furniture = build_furniture();
    Gallery gallery(std::max(exhibits.size(), kFewestBays));
    for (size_t i = 0; i < gallery.size(); ++i) {
        Bay& bay = gallery[i];
        const float x = static_cast<float>(i) * kBayWidth;
        const auto add = [&bay, x](const Model& model, const glm::mat4& transform) {
            for (Part part : model) {
                part.transform = moved(x) * transform * part.transform;
                bay.parts.push_back(std::move(part));
            }
        };
        const Model& exhibit = exhibits[i % exhibits.size()];
        const size_t showing = i / exhibits.size();
        add(exhibit, onto_plinth(exhibit, 0.7F * std::sin(static_cast<float>(showing) * 2)));
        add({{furniture.canvas, paint_landscape(static_cast<uint32_t>(i))}}, moved(0));
        add(furniture.parts, moved(0));
        if (i == 0) add({furniture.end_wall}, moved(-kSide));
        if (i + 1 == gallery.size()) add({furniture.end_wall}, moved(kSide));
        std::stable_partition(bay.parts.begin(), bay.parts.end(), [](const Part& part) {
            return part.material->alpha != Alpha::blend;
        });

        bay.bounds = {{x - kSide, 0, kWall}, {x + kSide, kCeiling, kFront}};
        bay.lamp = looking({x - 0.55F, 3.9F, 1.9F}, {x, 1.25F, -0.3F}, 62, 1);
    }
    return gallery;
}

Camera camera_at(const Gallery& gallery, float time, float aspect) {
    constexpr float kOutward = 0.7F;  // Of the time.
    const auto last = static_cast<float>(gallery.size() - 1);
    const float back = std::max(time - kOutward, 0.0F) / (1 - kOutward);
    const float bay = last * (std::min(time / kOutward, 1.0F) - 0.9F * back);
    const float distance = glm::smoothstep(0.0F, 0.25F, back);
    // On the way out, the camera keeps its eye on each exhibit as it passes.
    const float linger = 0.14F * (1 - distance) * std::sin(bay * kTau);
    const glm::vec3 eye((bay - linger / 2) * kBayWidth, 1.65F, glm::mix(2.35F, 4.6F, distance));
    const glm::vec3 target((bay - linger) * kBayWidth, glm::mix(1.42F, 1.2F, distance), 0);
    return looking(eye, target, 42, aspect);
}

bool can_see(const Camera& camera, const Bounds& bounds) {
    bool reaches_left = false;
    bool reaches_right = false;
    for (int corner = 0; corner < 8; ++corner) {
        const glm::vec3 side(corner & 1, corner >> 1 & 1, corner >> 2);
        const glm::vec4 clip =
            camera.to_clip * glm::vec4(glm::mix(bounds.low, bounds.high, side), 1);
        reaches_left |= clip.x <= clip.w;
        reaches_right |= clip.x >= -clip.w;
    }
    return reaches_left && reaches_right;
}

}  // namespace scene
