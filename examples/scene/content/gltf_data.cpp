#include "content/gltf_data.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <limits>

namespace scene::gltf {
namespace {

constexpr uint64_t kLargestFile = uint64_t{1} << 31;
constexpr size_t kMostElements = size_t{1} << 26;
constexpr int kDeepestJson = 128;
constexpr size_t kGlbJsonStart = 20;

std::string read_file(const std::string& path) {
    std::error_code error;
    const uint64_t size = std::filesystem::file_size(path, error);
    if (error) throw BadInput(error.message());
    if (size == 0) throw BadInput("the file is empty");
    if (size > kLargestFile) throw BadInput("the file is past the limit of 2 GiB");
    std::string bytes(size, '\0');
    if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
        throw BadInput(std::generic_category().message(errno));
    }
    return bytes;
}

// tinygltf recurses for each level. This stops where the first value ends.
void check_nesting(std::string_view json) {
    int depth = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < json.size(); ++i) {
        const char letter = json[i];
        if (letter == '\\') ++i;
        if (letter == '"') is_quoted = !is_quoted;
        if (is_quoted) continue;
        if ((letter == '[' || letter == '{') && ++depth > kDeepestJson) {
            throw BadInput("JSON is nested past the limit of 128 levels");
        }
        if ((letter == ']' || letter == '}') && --depth == 0) return;
    }
}

// The range of an image in a buffer view has not been checked yet, so it is read later.
bool keep_encoded(tinygltf::Image* image, int /*index*/, std::string* /*error*/,
                  std::string* /*warning*/, int /*width*/, int /*height*/,
                  const unsigned char* bytes, int size, void* /*user*/) {
    if (image->bufferView < 0 && size > 0) image->image.assign(bytes, bytes + size);
    return true;
}

// On one line, and cut short: it may quote a whole embedded buffer.
std::string summarise(std::string message) {
    constexpr size_t kLongest = 300;
    message.erase(message.find_last_not_of("\n. ") + 1);
    std::ranges::replace_if(
        message, [](unsigned char letter) { return letter < ' '; }, ' ');
    return message.size() > kLongest ? message.substr(0, kLongest) + "..." : message;
}

// Where the elements of an accessor, or of its sparse part, lie.
struct Elements {
    int view;
    size_t offset;
    size_t count;
    int component_type;
    int components = 1;
    bool is_normalized = false;
};

template <class Component, class Store>
void decode_as(const tinygltf::Model& document, const Elements& elements, Store store) {
    const std::span<const uint8_t> bytes = view_bytes(document, elements.view);
    const size_t size = sizeof(Component) * static_cast<size_t>(elements.components);
    const size_t stride =
        std::max(size, item(document.bufferViews, elements.view, "buffer view").byteStride);
    if (elements.offset > bytes.size() ||
        (elements.count - 1) * stride + size > bytes.size() - elements.offset) {
        throw BadInput("it ends outside " + label("buffer view", elements.view));
    }
    for (size_t i = 0; i < elements.count; ++i) {
        std::array<Component, 4> stored{};
        std::memcpy(stored.data(), &bytes[elements.offset + i * stride], size);
        glm::dvec4 value(0, 0, 0, 1);
        for (int k = 0; k < elements.components; ++k) {
            value[k] = static_cast<double>(stored[static_cast<size_t>(k)]);
            if (!std::isfinite(value[k])) throw BadInput("it holds a number that is not finite");
            if (elements.is_normalized && std::is_integral_v<Component>) {
                value[k] = std::max(value[k] / std::numeric_limits<Component>::max(), -1.0);
            }
        }
        store(i, value);
    }
}

using Store = std::function<void(size_t index, const glm::dvec4& value)>;

void decode(const tinygltf::Model& document, const Elements& elements, const Store& store) {
    switch (elements.component_type) {
        case TINYGLTF_COMPONENT_TYPE_BYTE: return decode_as<int8_t>(document, elements, store);
        case TINYGLTF_COMPONENT_TYPE_SHORT: return decode_as<int16_t>(document, elements, store);
        case TINYGLTF_COMPONENT_TYPE_FLOAT: return decode_as<float>(document, elements, store);
        case TINYGLTF_COMPONENT_TYPE_UNSIGNED_BYTE:
            return decode_as<uint8_t>(document, elements, store);
        case TINYGLTF_COMPONENT_TYPE_UNSIGNED_SHORT:
            return decode_as<uint16_t>(document, elements, store);
        case TINYGLTF_COMPONENT_TYPE_UNSIGNED_INT:
            return decode_as<uint32_t>(document, elements, store);
        default:
            throw BadInput("it has the unknown " +
                           label("component type", elements.component_type));
    }
}

uint32_t to_index(double value) {
    if (value < 0 || value > UINT32_MAX) throw BadInput("it holds an index that is out of range");
    return static_cast<uint32_t>(value);
}

void decode_sparse(const tinygltf::Model& document, const tinygltf::Accessor& accessor,
                   Elements elements, const Store& store) {
    const auto& sparse = accessor.sparse;
    elements.count = static_cast<size_t>(sparse.count);
    if (elements.count == 0 || elements.count > accessor.count) {
        throw BadInput("its sparse count is out of range");
    }
    std::vector<uint32_t> places(elements.count);
    decode(document,
           {sparse.indices.bufferView, static_cast<size_t>(sparse.indices.byteOffset),
            elements.count, sparse.indices.componentType},
           [&](size_t i, const glm::dvec4& value) { places[i] = to_index(value.x); });
    if (std::ranges::max(places) >= accessor.count) {
        throw BadInput("a sparse index is past its end");
    }
    elements.view = sparse.values.bufferView;
    elements.offset = static_cast<size_t>(sparse.values.byteOffset);
    decode(document, elements, [&](size_t i, const glm::dvec4& value) { store(places[i], value); });
}

template <class Element, class Convert>
std::vector<Element> read(const tinygltf::Model& document, int index, int least, int most,
                          Convert convert) {
    const tinygltf::Accessor& accessor = item(document.accessors, index, "accessor");
    try {
        const int components =
            tinygltf::GetNumComponentsInType(static_cast<uint32_t>(accessor.type));
        if (components < least || components > most) throw BadInput("it has the wrong type");
        if (accessor.count > kMostElements) {
            throw BadInput("it is past the limit of " + std::to_string(kMostElements) +
                           " elements");
        }
        std::vector<Element> out(accessor.count);
        const Store store = [&](size_t i, const glm::dvec4& value) { out[i] = convert(value); };
        const Elements elements{accessor.bufferView,    accessor.byteOffset, accessor.count,
                                accessor.componentType, components,          accessor.normalized};
        if (accessor.bufferView >= 0 && accessor.count != 0) decode(document, elements, store);
        if (accessor.sparse.isSparse) decode_sparse(document, accessor, elements, store);
        return out;
    } catch (const BadInput& error) {
        throw BadInput(label("accessor", index) + ": " + error.what());
    }
}

}  // namespace

tinygltf::Model parse(const std::string& path) {
    const std::string bytes = read_file(path);
    const bool is_binary = bytes.starts_with("glTF");
    check_nesting(
        std::string_view(bytes).substr(is_binary ? std::min(kGlbJsonStart, bytes.size()) : 0));

    tinygltf::TinyGLTF loader;
    loader.SetImageLoader(keep_encoded, nullptr);
    tinygltf::Model document;
    std::string error;
    std::string warning;
    const std::string folder = std::filesystem::absolute(path).parent_path();
    const auto size = static_cast<unsigned>(bytes.size());
    const bool is_loaded =
        is_binary
            ? loader.LoadBinaryFromMemory(&document, &error, &warning,
                                          reinterpret_cast<const uint8_t*>(bytes.data()), size,
                                          folder)
            : loader.LoadASCIIFromString(&document, &error, &warning, bytes.data(), size, folder);
    if (!is_loaded) throw BadInput("cannot be read as glTF 2: " + summarise(error));
    return document;
}

std::string label(const char* kind, int64_t index) {
    return kind + (' ' + std::to_string(index));
}

std::span<const uint8_t> view_bytes(const tinygltf::Model& document, int view) {
    const tinygltf::BufferView& range = item(document.bufferViews, view, "buffer view");
    const std::span<const uint8_t> all = item(document.buffers, range.buffer, "buffer").data;
    if (range.byteOffset > all.size() || range.byteLength > all.size() - range.byteOffset) {
        throw BadInput(label("buffer view", view) + " ends outside its buffer");
    }
    return all.subspan(range.byteOffset, range.byteLength);
}

std::vector<glm::vec4> read_vectors(const tinygltf::Model& document, int accessor, int least) {
    return read<glm::vec4>(document, accessor, least, 4,
                           [](const glm::dvec4& value) { return glm::vec4(value); });
}

std::vector<uint32_t> read_indices(const tinygltf::Model& document, int accessor) {
    return read<uint32_t>(document, accessor, 1, 1,
                          [](const glm::dvec4& value) { return to_index(value.x); });
}

}  // namespace scene::gltf
