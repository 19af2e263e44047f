#include "content/model.hpp"

#include <stb/stb_image_resize.h>

#include <algorithm>
#include <glm/common.hpp>
#include <limits>
#include <new>

namespace scene {
namespace {

Bitmap halve(const Bitmap& from, bool is_srgb) {
    Bitmap to{std::max(from.width / 2, 1U), std::max(from.height / 2, 1U)};
    to.rgba.resize(size_t{to.width} * to.height * 4);
    // Alpha does not weight the colour, since an opaque material ignores it.
    if (stbir_resize_uint8_generic(
            from.rgba.data(), static_cast<int>(from.width), static_cast<int>(from.height), 0,
            to.rgba.data(), static_cast<int>(to.width), static_cast<int>(to.height), 0, 4, 3,
            STBIR_FLAG_ALPHA_PREMULTIPLIED, STBIR_EDGE_CLAMP, STBIR_FILTER_BOX,
            is_srgb ? STBIR_COLORSPACE_SRGB : STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
        throw std::bad_alloc();
    }
    return to;
}

}  // namespace

std::shared_ptr<const Texture> make_texture(std::string name, Bitmap bitmap, bool is_srgb) {
    Texture texture{std::move(name), is_srgb};
    texture.mips.push_back(std::move(bitmap));
    while (texture.mips.back().width > 1 || texture.mips.back().height > 1) {
        texture.mips.push_back(halve(texture.mips.back(), is_srgb));
    }
    return std::make_shared<const Texture>(std::move(texture));
}

Bounds bounds_of(const Model& model) {
    constexpr float kFar = std::numeric_limits<float>::infinity();
    Bounds bounds{glm::vec3(kFar), glm::vec3(-kFar)};
    for (const Part& part : model) {
        for (const uint32_t index : part.mesh->indices) {
            const glm::vec3 point(part.transform *
                                  glm::vec4(part.mesh->vertices[index].position, 1));
            bounds = {glm::min(bounds.low, point), glm::max(bounds.high, point)};
        }
    }
    return bounds;
}

}  // namespace scene
