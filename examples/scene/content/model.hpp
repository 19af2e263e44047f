// Models as they lie in ordinary memory, before the GPU sees them.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdint>
#include <glm/mat3x2.hpp>
#include <glm/mat4x4.hpp>
#include <memory>
#include <string>
#include <vector>

namespace scene {

struct Vertex {
    glm::vec3 position{};
    glm::vec3 normal{};  // Zero for flat shading.
    std::array<glm::vec2, 2> uv{};
    std::array<uint8_t, 4> colour{255, 255, 255, 255};
};

// A list of triangles.
struct Mesh {
    std::string name;
    std::vector<Vertex> vertices;
    std::vector<uint32_t> indices;
};

struct Bitmap {
    uint32_t width = 0;
    uint32_t height = 0;
    std::vector<uint8_t> rgba;
};

struct Texture {
    std::string name;
    bool is_srgb = false;
    std::vector<Bitmap> mips;
};

// With a full chain of mips.
std::shared_ptr<const Texture> make_texture(std::string name, Bitmap bitmap, bool is_srgb);

struct Sampling {
    VkFilter filter = VK_FILTER_LINEAR;
    VkSamplerAddressMode wrap_u = VK_SAMPLER_ADDRESS_MODE_REPEAT;
    VkSamplerAddressMode wrap_v = VK_SAMPLER_ADDRESS_MODE_REPEAT;
};

struct Map {
    std::shared_ptr<const Texture> texture;  // May be null.
    Sampling sampling;
    uint32_t uv_set = 0;
    glm::mat3x2 transform{1};
};

enum MapKind { kColourMap, kNormalMap, kRoughMetalMap, kOcclusionMap, kEmissionMap, kMapCount };
enum class Alpha { opaque, mask, blend };

// glTF's metallic-roughness material.
struct Material {
    std::string name;
    std::array<Map, kMapCount> maps;
    glm::vec4 colour{1};
    glm::vec3 emission{0};
    float metallic = 1;
    float roughness = 1;
    float normal_scale = 1;
    float occlusion_strength = 1;
    Alpha alpha = Alpha::opaque;
    float alpha_cutoff = 0.5F;
    bool is_double_sided = false;
};

// One draw.
struct Part {
    std::shared_ptr<const Mesh> mesh;
    std::shared_ptr<const Material> material;
    glm::mat4 transform{1};
};

using Model = std::vector<Part>;

struct Bounds {
    glm::vec3 low;
    glm::vec3 high;
};

Bounds bounds_of(const Model& model);

}  // namespace scene
