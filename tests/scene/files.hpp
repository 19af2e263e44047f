// Small glTF files in a folder of their own.
#pragma once

#include <gtest/gtest.h>
#include <stb/stb_image_write.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

namespace scene::test {

namespace fs = std::filesystem;

class Folder {
public:
    Folder() { fs::create_directory(root_); }
    ~Folder() { fs::remove_all(root_); }
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;

    [[nodiscard]] std::string path(const std::string& name) const { return root_ / name; }
    std::string write(const std::string& name, const std::string& bytes) const {
        std::ofstream(path(name), std::ios::binary) << bytes;
        return path(name);
    }
    [[nodiscard]] std::string read(const std::string& name) const {
        std::ifstream file(path(name), std::ios::binary);
        return {std::istreambuf_iterator<char>(file), {}};
    }

private:
    fs::path root_ = testing::TempDir() + "vidmm-scene-" + std::to_string(getpid());
};

template <class Number>
std::string bytes_of(const std::vector<Number>& numbers) {
    return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

// 3 by 5 texels of pure magenta, without alpha.
inline std::string magenta_png() {
    std::string texels;
    for (int i = 0; i < 15; ++i) texels += {'\xFF', 0, '\xFF'};
    std::string png;
    const auto append = [](void* to, void* bytes, int size) {
        static_cast<std::string*>(to)->append(static_cast<char*>(bytes), static_cast<size_t>(size));
    };
    stbi_write_png_to_func(append, &png, 3, 5, 3, texels.data(), 0);
    return png;
}

// The members of a document, with ' for ". Those not given describe an upright square as a strip,
// with no indices, normals or material.
using Members = std::map<std::string, std::string>;

// Views: 0 four corners, 1 three short indices, 2 four pairs of bytes 4 apart, 3 the PNG.
inline std::string square_data() {
    return bytes_of<float>({0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0}) +
           bytes_of<uint16_t>({3, 2, 1, 9}) +
           bytes_of<uint8_t>({0, 255, 7, 7, 255, 255, 7, 7, 0, 0, 7, 7, 255, 0, 7, 7}) +
           magenta_png();
}

inline const std::string kCorners = "{'bufferView':0,'componentType':5126,'count':4,'type':'VEC3'}";

inline std::string square_json(Members members, const std::string& buffer_uri) {
    members.insert({
        {"asset", "{'version':'2.0'}"},
        {"scenes", "[{'nodes':[0]}]"},
        {"nodes", "[{'mesh':0}]"},
        {"meshes", "[{'primitives':[{'mode':5,'attributes':{'POSITION':0}}]}]"},
        {"accessors", "[" + kCorners + "]"},
        {"bufferViews",
         "[{'buffer':0,'byteLength':48},{'buffer':0,'byteOffset':48,'byteLength':8},"
         "{'buffer':0,'byteOffset':56,'byteLength':16,'byteStride':4},"
         "{'buffer':0,'byteOffset':72,'byteLength':" +
             std::to_string(magenta_png().size()) + "}]"},
        {"buffers",
         "[{" + buffer_uri + "'byteLength':" + std::to_string(square_data().size()) + "}]"},
    });
    std::string json;
    for (const auto& [key, value] : members) {
        json.append(json.empty() ? "{'" : ",\r\n'").append(key).append("':").append(value);
    }
    std::ranges::replace(json, '\'', '"');
    return json + "}";
}

inline std::string square_glb(const Members& members = {}) {
    const auto chunk = [](std::string bytes, const char* type, char padding) {
        bytes.resize((bytes.size() + 3) / 4 * 4, padding);
        return bytes_of<uint32_t>({static_cast<uint32_t>(bytes.size())}).append(type, 4) + bytes;
    };
    const std::string chunks =
        chunk(square_json(members, ""), "JSON", ' ') + chunk(square_data(), "BIN", 0);
    return "glTF" + bytes_of<uint32_t>({2, static_cast<uint32_t>(chunks.size() + 12)}) + chunks;
}

// The square with this material, whose texture 0 is the image.
inline Members painted(const std::string& material, const std::string& image = "'bufferView':3") {
    return {{"meshes", "[{'primitives':[{'mode':5,'material':0,'attributes':{'POSITION':0}}]}]"},
            {"materials", "[{" + material + "}]"},
            {"textures", "[{'source':0,'sampler':0}]"},
            {"samplers", "[{'magFilter':9728,'wrapT':33071}]"},
            {"images", "[{'mimeType':'image/png'," + image + "}]"}};
}

inline const std::string kColourTexture = "'pbrMetallicRoughness':{'baseColorTexture':{'index':0}}";

inline testing::AssertionResult says(const std::string& text, const std::string& part) {
    return testing::AssertionResult(text.find(part) != std::string::npos)
           << "'" << text << "' lacks '" << part << "'";
}

}  // namespace scene::test
