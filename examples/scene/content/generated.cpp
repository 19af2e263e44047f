#include "content/generated.hpp"

#include <stb/stb_perlin.h>

#include <glm/geometric.hpp>

namespace scene {
namespace {

constexpr uint32_t kNoiseSide = 512;

std::vector<float> make_noise_table() {
    std::vector<float> table;
    for (uint32_t row = 0; row < kNoiseSide; ++row) {
        for (uint32_t column = 0; column < kNoiseSide; ++column) {
            float sum = 0;
            for (int cells = 4; cells <= 128; cells *= 2) {
                const glm::vec2 at = glm::vec2(column, row) * static_cast<float>(cells) / 512.0F;
                sum += stb_perlin_noise3_seed(at.x, at.y, 0.4F, cells, cells, 0, cells) * 3 /
                       static_cast<float>(cells);
            }
            table.push_back(sum);
        }
    }
    return table;
}

void put(Bitmap& bitmap, size_t texel, glm::vec3 value) {
    for (int k = 0; k < 3; ++k) {
        bitmap.rgba[texel * 4 + static_cast<size_t>(k)] =
            static_cast<uint8_t>(glm::clamp(value[k] * 256, 0.0F, 255.0F));
    }
}

Bitmap blank(glm::uvec2 size) {
    return {size.x, size.y, std::vector<uint8_t>(size_t{size.x} * size.y * 4, 255)};
}

Bitmap normals_of(const std::vector<float>& heights, glm::uvec2 size) {
    Bitmap normals = blank(size);
    for (size_t texel = 0; texel < heights.size(); ++texel) {
        const size_t right = texel % size.x + 1 == size.x ? texel + 1 - size.x : texel + 1;
        const size_t below = texel + size.x < heights.size() ? texel + size.x : texel;
        const glm::vec3 normal(heights[texel] - heights[right], heights[below] - heights[texel], 1);
        put(normals, texel, glm::normalize(normal) * 0.5F + 0.5F);
    }
    return normals;
}

}  // namespace

float noise(glm::vec2 at) {
    static const std::vector<float> table = make_noise_table();
    // The offset makes truncation round down.
    const glm::vec2 place = (at + 64.0F) * static_cast<float>(kNoiseSide);
    const glm::uvec2 cell(place);
    const glm::vec2 within = place - glm::vec2(cell);
    const auto along_row = [&](uint32_t row) {
        const float* line = &table[size_t{row % kNoiseSide} * kNoiseSide];
        return glm::mix(line[cell.x % kNoiseSide], line[(cell.x + 1) % kNoiseSide], within.x);
    };
    return glm::mix(along_row(cell.y), along_row(cell.y + 1), within.y);
}

glm::vec3 rgb(uint32_t hex) {
    return glm::vec3(hex >> 16, hex >> 8 & 255, hex & 255) / 255.0F;
}

std::shared_ptr<const Mesh> make_surface(std::string name, uint32_t columns, uint32_t rows,
                                         const std::function<glm::vec3(glm::vec2)>& at) {
    constexpr glm::vec2 kAcross(1e-3F, 0);
    constexpr glm::vec2 kDown(0, 1e-3F);
    Mesh mesh{std::move(name)};
    for (uint32_t row = 0; row <= rows; ++row) {
        for (uint32_t column = 0; column <= columns; ++column) {
            const glm::vec2 uv = glm::vec2(column, row) / glm::vec2(columns, rows);
            // A pole has no tangent, so the normal is taken beside it.
            const glm::vec2 near(uv.x, glm::clamp(uv.y, 2 * kDown.y, 1 - 2 * kDown.y));
            const glm::vec3 normal = glm::cross(at(near + kDown) - at(near - kDown),
                                                at(near + kAcross) - at(near - kAcross));
            const auto here = static_cast<uint32_t>(mesh.vertices.size());
            mesh.vertices.push_back({at(uv), glm::normalize(normal), {uv}});
            if (row == rows || column == columns) continue;
            const uint32_t below = here + columns + 1;
            mesh.indices.insert(mesh.indices.end(),
                                {here, below, here + 1, here + 1, below, below + 1});
        }
    }
    return std::make_shared<const Mesh>(std::move(mesh));
}

std::shared_ptr<const Mesh> make_box(std::string name, const Bounds& box, float tile) {
    Mesh mesh{std::move(name)};
    for (int face = 0; face < 6; ++face) {
        glm::vec3 normal(0);
        normal[face / 2] = face % 2 == 0 ? 1 : -1;
        const glm::vec3 down = normal.y == 0 ? glm::vec3(0, -1, 0) : glm::vec3(0, 0, 1);
        const glm::vec3 right = glm::cross(normal, down);
        const auto first = static_cast<uint32_t>(mesh.vertices.size());
        for (const glm::vec3& corner : {-right - down, right - down, down - right, right + down}) {
            const glm::vec3 point = glm::mix(box.low, box.high, (normal + corner + 1.0F) / 2.0F);
            const glm::vec2 uv(glm::dot(point, right), glm::dot(point, down));
            mesh.vertices.push_back({point, normal, {uv / tile}});
        }
        for (const uint32_t corner : {0U, 2U, 1U, 1U, 2U, 3U})
            mesh.indices.push_back(first + corner);
    }
    return std::make_shared<const Mesh>(std::move(mesh));
}

std::shared_ptr<const Material> make_material(const std::string& name, glm::uvec2 size,
                                              Relief relief,
                                              const std::function<Finish(glm::vec2)>& at) {
    const bool is_embossed = relief == Relief::embossed;
    Bitmap colours = blank(size);
    Bitmap rough_metal = blank(is_embossed ? size : glm::uvec2(0));
    std::vector<float> heights;
    for (uint32_t row = 0; row < size.y; ++row) {
        for (uint32_t column = 0; column < size.x; ++column) {
            const Finish finish = at((glm::vec2(column, row) + 0.5F) / glm::vec2(size));
            const size_t texel = size_t{row} * size.x + column;
            put(colours, texel, finish.colour);
            if (!is_embossed) continue;
            put(rough_metal, texel, {1, finish.roughness, finish.metallic});
            heights.push_back(finish.height);
        }
    }

    Material material{name};
    auto& maps = material.maps;
    maps[kColourMap].texture = make_texture(name + " colour", std::move(colours), true);
    if (is_embossed) {
        maps[kNormalMap].texture =
            make_texture(name + " normals", normals_of(heights, size), false);
        maps[kRoughMetalMap].texture =
            make_texture(name + " finish", std::move(rough_metal), false);
    } else {
        const Finish finish = at({0, 0});
        material.roughness = finish.roughness;
        material.metallic = finish.metallic;
    }
    return std::make_shared<const Material>(std::move(material));
}

}  // namespace scene
