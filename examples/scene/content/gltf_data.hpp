// Checked access to a glTF document: tinygltf parses one, and trusts its indices and sizes.
#pragma once

#include <tiny_gltf.h>

#include <glm/vec4.hpp>
#include <span>
#include <string>
#include <vector>

#include "content/gltf.hpp"

namespace scene::gltf {

// Images are left encoded.
tinygltf::Model parse(const std::string& path);

// Such as "accessor 3".
std::string label(const char* kind, int64_t index);

template <class Item>
const Item& item(const std::vector<Item>& items, int index, const char* kind) {
    if (index < 0 || static_cast<size_t>(index) >= items.size()) {
        throw BadInput("there is no " + label(kind, index));
    }
    return items[static_cast<size_t>(index)];
}

std::span<const uint8_t> view_bytes(const tinygltf::Model& document, int view);

// An accessor's elements, each with `least` to 4 components. A missing fourth one is 1.
std::vector<glm::vec4> read_vectors(const tinygltf::Model& document, int accessor, int least);
std::vector<uint32_t> read_indices(const tinygltf::Model& document, int accessor);

}  // namespace scene::gltf
