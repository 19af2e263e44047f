#include "content/gltf.hpp"

#include <stb/stb_image.h>

#include <algorithm>
#include <filesystem>
#include <glm/gtc/quaternion.hpp>
#include <map>
#include <numeric>

#include "content/gltf_data.hpp"

namespace scene {
namespace gltf {
namespace {

constexpr int kLargestImageSide = 16384;
constexpr uint64_t kMostModelBytes = uint64_t{4} << 30;
constexpr size_t kMostParts = 65536;
constexpr uint64_t kMostTriangles = uint64_t{1} << 26;

// Those that only change the shading are ignored.
bool can_draw_with(const std::string& extension) {
    return extension == "KHR_mesh_quantization" || extension == "KHR_texture_transform" ||
           extension == "KHR_lights_punctual" || extension.starts_with("KHR_materials_");
}

// `vector` keeps its value unless the file gives all of its components.
template <class Vector>
Vector overridden(Vector vector, const std::vector<double>& numbers) {
    if (std::ssize(numbers) != Vector::length()) return vector;
    for (int i = 0; i < Vector::length(); ++i) {
        vector[i] = static_cast<float>(numbers[static_cast<size_t>(i)]);
    }
    return vector;
}

std::vector<double> numbers_of(const tinygltf::Value& object, const char* key) {
    const tinygltf::Value& value = object.Get(key);
    if (value.IsNumber()) return {value.GetNumberAsDouble()};
    std::vector<double> numbers(value.ArrayLen());
    for (size_t i = 0; i < numbers.size(); ++i) {
        numbers[i] = value.Get(static_cast<int>(i)).GetNumberAsDouble();
    }
    return numbers;
}

void apply_texture_transform(const tinygltf::ExtensionMap& extensions, Map& map) {
    const auto found = extensions.find("KHR_texture_transform");
    if (found == extensions.end() || !found->second.IsObject()) return;
    const tinygltf::Value& given = found->second;
    const glm::vec2 scale = overridden(glm::vec2(1), numbers_of(given, "scale"));
    const float angle = overridden(glm::vec<1, float>(0), numbers_of(given, "rotation")).x;
    map.transform = {scale.x * glm::vec2(std::cos(angle), -std::sin(angle)),
                     scale.y * glm::vec2(std::sin(angle), std::cos(angle)),
                     overridden(glm::vec2(0), numbers_of(given, "offset"))};
    if (given.Has("texCoord")) map.uv_set = given.Get("texCoord").GetNumberAsInt() == 1 ? 1 : 0;
}

glm::mat4 transform_of(const tinygltf::Node& node) {
    glm::mat4 matrix(1);
    if (node.matrix.size() == 16) {
        for (size_t i = 0; i < 16; ++i) {
            matrix[static_cast<int>(i / 4)][static_cast<int>(i % 4)] =
                static_cast<float>(node.matrix[i]);
        }
        return matrix;
    }
    const glm::vec4 turn = overridden(glm::vec4(0, 0, 0, 1), node.rotation);
    matrix = glm::translate(matrix, overridden(glm::vec3(0), node.translation)) *
             glm::mat4_cast(glm::normalize(glm::quat(turn.w, turn.x, turn.y, turn.z)));
    return glm::scale(matrix, overridden(glm::vec3(1), node.scale));
}

VkSamplerAddressMode address_mode(int wrap) {
    if (wrap == TINYGLTF_TEXTURE_WRAP_CLAMP_TO_EDGE) return VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
    return wrap == TINYGLTF_TEXTURE_WRAP_MIRRORED_REPEAT ? VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT
                                                         : VK_SAMPLER_ADDRESS_MODE_REPEAT;
}

// Points and lines give none.
std::vector<uint32_t> triangles_of(int mode, std::vector<uint32_t> corners) {
    if (mode == TINYGLTF_MODE_TRIANGLES) {
        corners.resize(corners.size() / 3 * 3);
        return corners;
    }
    std::vector<uint32_t> list;
    for (size_t i = 0; i + 2 < corners.size(); ++i) {
        if (mode == TINYGLTF_MODE_TRIANGLE_STRIP) {
            list.insert(list.end(), {corners[i], corners[i + 1 + i % 2], corners[i + 2 - i % 2]});
        } else if (mode == TINYGLTF_MODE_TRIANGLE_FAN) {
            list.insert(list.end(), {corners[i + 1], corners[i + 2], corners[0]});
        }
    }
    return list;
}

// Converts what the document's scene reaches, each thing once.
class Loader {
public:
    explicit Loader(const std::string& path)
        : document_(parse(path)), prefix_(std::filesystem::path(path).filename().string() + ": ") {}

    Model load() {
        for (const std::string& extension : document_.extensionsRequired) {
            if (!can_draw_with(extension)) {
                throw BadInput("it requires " + extension + ", which is not supported");
            }
        }
        // With a stack of its own, as a hierarchy can be very deep.
        std::vector<std::pair<int, glm::mat4>> waiting;
        for (const int root : roots()) waiting.emplace_back(root, glm::mat4(1));
        std::vector<bool> is_reached(document_.nodes.size());
        while (!waiting.empty()) {
            const auto [index, outer] = waiting.back();
            waiting.pop_back();
            const tinygltf::Node& node = item(document_.nodes, index, "node");
            if (is_reached[static_cast<size_t>(index)]) {
                throw BadInput(label("node", index) + " is its own ancestor, or has two parents");
            }
            is_reached[static_cast<size_t>(index)] = true;
            const glm::mat4 transform = outer * transform_of(node);
            if (node.mesh >= 0) add_mesh(node.mesh, transform);
            for (const int child : node.children) waiting.emplace_back(child, transform);
        }
        if (document_.nodes.empty()) {
            for (int i = 0; i < std::ssize(document_.meshes); ++i) add_mesh(i, glm::mat4(1));
        }
        if (model_.empty()) throw BadInput("it has no triangles to draw");
        const auto [low, high] = bounds_of(model_);
        if (!std::isnormal(glm::length(high - low))) {
            throw BadInput("its size is zero or not finite");
        }
        return std::move(model_);
    }

private:
    [[nodiscard]] std::vector<int> roots() const {
        if (!document_.scenes.empty()) {
            return item(document_.scenes, std::max(document_.defaultScene, 0), "scene").nodes;
        }
        std::vector<int> nodes(document_.nodes.size());
        std::iota(nodes.begin(), nodes.end(), 0);
        for (const tinygltf::Node& node : document_.nodes) {
            for (const int child : node.children) {
                item(document_.nodes, child, "node");
                nodes[static_cast<size_t>(child)] = -1;
            }
        }
        std::erase(nodes, -1);
        return nodes;
    }

    void add_mesh(int index, const glm::mat4& transform) {
        for (const tinygltf::Primitive& primitive :
             item(document_.meshes, index, "mesh").primitives) {
            std::shared_ptr<const Mesh>& mesh = meshes_[&primitive];
            if (!mesh) mesh = read_mesh(primitive, label("mesh", index));
            if (mesh->indices.empty()) continue;
            triangles_ += mesh->indices.size() / 3;
            if (model_.size() == kMostParts || triangles_ > kMostTriangles) {
                throw BadInput("it is past the limit of " + std::to_string(kMostParts) +
                               " draws or " + std::to_string(kMostTriangles) + " triangles");
            }
            model_.push_back({mesh, material(primitive.material), transform});
        }
    }

    void count_bytes(uint64_t bytes) {
        bytes_ += bytes;
        if (bytes_ > kMostModelBytes) throw BadInput("it is past the limit of 4 GiB when decoded");
    }

    std::shared_ptr<const Mesh> read_mesh(const tinygltf::Primitive& primitive,
                                          const std::string& name) {
        auto mesh = std::make_shared<Mesh>(Mesh{prefix_ + name});
        std::vector<Vertex>& vertices = mesh->vertices;
        const auto attribute = [&](const char* key, int components) {
            const auto found = primitive.attributes.find(key);
            if (found == primitive.attributes.end()) return std::vector<glm::vec4>();
            std::vector<glm::vec4> values = read_vectors(document_, found->second, components);
            if (!vertices.empty() && values.size() != vertices.size()) {
                throw BadInput(name + ": " + key + " and POSITION have different counts");
            }
            return values;
        };
        const std::vector<glm::vec4> positions = attribute("POSITION", 3);
        if (positions.empty()) return mesh;
        count_bytes(positions.size() * sizeof(Vertex));
        vertices.reserve(positions.size());
        for (const glm::vec4& position : positions) vertices.push_back({position});
        for (size_t i = 0; const glm::vec4& normal : attribute("NORMAL", 3)) {
            vertices[i++].normal = normal;
        }
        for (size_t i = 0; const glm::vec4& uv : attribute("TEXCOORD_0", 2))
            vertices[i++].uv[0] = uv;
        for (size_t i = 0; const glm::vec4& uv : attribute("TEXCOORD_1", 2))
            vertices[i++].uv[1] = uv;
        for (size_t i = 0; const glm::vec4& colour : attribute("COLOR_0", 3)) {
            const glm::u8vec4 bytes(glm::round(glm::clamp(colour, 0.0F, 1.0F) * 255.0F));
            vertices[i++].colour = {bytes.r, bytes.g, bytes.b, bytes.a};
        }

        std::vector<uint32_t> corners(vertices.size());
        std::iota(corners.begin(), corners.end(), 0U);
        if (primitive.indices >= 0) corners = read_indices(document_, primitive.indices);
        if (!corners.empty() && std::ranges::max(corners) >= vertices.size()) {
            throw BadInput(name + ": " + label("index", std::ranges::max(corners)) +
                           " is past the last vertex");
        }
        mesh->indices = triangles_of(primitive.mode, std::move(corners));
        count_bytes(mesh->indices.size() * sizeof(uint32_t));
        return mesh;
    }

    std::shared_ptr<const Material> material(int index) {
        std::shared_ptr<const Material>& known = materials_[index];
        if (!known) {
            // glTF's default is rough metal, in which a bare model is hard to make out.
            Material made = index < 0 ? Material{.colour = {0.6, 0.6, 0.6, 1},
                                                 .metallic = 0,
                                                 .roughness = 0.5,
                                                 .is_double_sided = true}
                                      : read_material(item(document_.materials, index, "material"));
            made.name = prefix_ + (index < 0 ? "default material" : label("material", index));
            known = std::make_shared<const Material>(std::move(made));
        }
        return known;
    }

    Material read_material(const tinygltf::Material& given) {
        const tinygltf::PbrMetallicRoughness& pbr = given.pbrMetallicRoughness;
        return {
            .maps = {read_map(pbr.baseColorTexture, true), read_map(given.normalTexture, false),
                     read_map(pbr.metallicRoughnessTexture, false),
                     read_map(given.occlusionTexture, false),
                     read_map(given.emissiveTexture, true)},
            .colour = overridden(glm::vec4(1), pbr.baseColorFactor),
            .emission = overridden(glm::vec3(0), given.emissiveFactor),
            .metallic = static_cast<float>(pbr.metallicFactor),
            .roughness = static_cast<float>(pbr.roughnessFactor),
            .normal_scale = static_cast<float>(given.normalTexture.scale),
            .occlusion_strength = static_cast<float>(given.occlusionTexture.strength),
            .alpha = given.alphaMode == "BLEND"  ? Alpha::blend
                     : given.alphaMode == "MASK" ? Alpha::mask
                                                 : Alpha::opaque,
            .alpha_cutoff = static_cast<float>(given.alphaCutoff),
            .is_double_sided = given.doubleSided,
        };
    }

    template <class TextureInfo>
    Map read_map(const TextureInfo& info, bool is_srgb) {
        if (info.index < 0) return {};
        const tinygltf::Texture& given = item(document_.textures, info.index, "texture");
        if (given.source < 0) return {};
        std::shared_ptr<const Texture>& texture = textures_[{given.source, is_srgb}];
        if (!texture) texture = read_texture(given.source, is_srgb);
        Map map{.texture = texture, .uv_set = info.texCoord == 1 ? 1U : 0U};
        if (given.sampler >= 0) {
            const tinygltf::Sampler& sampler = item(document_.samplers, given.sampler, "sampler");
            const bool is_nearest = sampler.magFilter == TINYGLTF_TEXTURE_FILTER_NEAREST;
            map.sampling = {is_nearest ? VK_FILTER_NEAREST : VK_FILTER_LINEAR,
                            address_mode(sampler.wrapS), address_mode(sampler.wrapT)};
        }
        apply_texture_transform(info.extensions, map);
        return map;
    }

    std::shared_ptr<const Texture> read_texture(int index, bool is_srgb) {
        const tinygltf::Image& image = item(document_.images, index, "image");
        const std::string name = image.uri.empty() ? label("image", index) : image.uri;
        const std::span<const uint8_t> encoded =
            image.bufferView >= 0 ? view_bytes(document_, image.bufferView) : image.image;
        if (encoded.empty()) throw BadInput(name + " is missing or empty");
        const int size = static_cast<int>(std::min<size_t>(encoded.size(), INT32_MAX));
        int width = 0;
        int height = 0;
        int channels = 0;
        stbi_info_from_memory(encoded.data(), size, &width, &height, &channels);
        if (std::max(width, height) > kLargestImageSide) {
            throw BadInput(name + " is past the limit of 16384 pixels a side");
        }
        Bitmap bitmap{static_cast<uint32_t>(width), static_cast<uint32_t>(height)};
        const uint64_t bytes = uint64_t{bitmap.width} * bitmap.height * 4;
        count_bytes(bytes);
        const std::unique_ptr<uint8_t, void (*)(void*)> pixels(
            bytes != 0 ? stbi_load_from_memory(encoded.data(), size, &width, &height, &channels, 4)
                       : nullptr,
            stbi_image_free);
        if (!pixels) throw BadInput(name + " is not a sound PNG or JPEG image");
        bitmap.rgba.assign(pixels.get(), pixels.get() + bytes);
        return make_texture(prefix_ + name, std::move(bitmap), is_srgb);
    }

    const tinygltf::Model document_;
    const std::string prefix_;  // Of resources' names.
    std::map<const tinygltf::Primitive*, std::shared_ptr<const Mesh>> meshes_;
    std::map<int, std::shared_ptr<const Material>> materials_;
    std::map<std::pair<int, bool>, std::shared_ptr<const Texture>> textures_;
    Model model_;
    uint64_t bytes_ = 0;
    uint64_t triangles_ = 0;
};

}  // namespace
}  // namespace gltf

Model load_gltf(const std::string& path) {
    try {
        return gltf::Loader(path).load();
    } catch (const std::exception& error) {
        throw BadInput(path + ": " + error.what());
    }
}

}  // namespace scene
