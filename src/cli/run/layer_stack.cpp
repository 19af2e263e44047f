// Current loaders stack layers in the order in which VK_INSTANCE_LAYERS names them. Older ones,
// such as 1.3.239, go by the order in which they find the manifests, and of two copies they take
// the last. So the search path has the same order as the names, and no second copy of ours.
#include "cli/run/layer_stack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace vidmm::cli {
namespace {

namespace fs = std::filesystem;
using List = std::vector<std::string>;

constexpr const char* kLayerPrefix = "VK_LAYER_VIDMM_";
constexpr const char* kManifestPrefix = "VkLayer_vidmm_";

bool is_set(const char* variable) {
    return std::getenv(variable) != nullptr;
}

List read_list(const char* variable, const std::string& fallback = "", char separator = ':') {
    const char* value = std::getenv(variable);
    std::istringstream text(value != nullptr && *value != '\0' ? value : fallback);
    List list;
    for (std::string item; std::getline(text, item, separator);) {
        if (!item.empty()) list.push_back(item);
    }
    return list;
}

// An empty `last` is left out.
void write_list(const char* variable, const std::string& first, List list, const std::string& last,
                const char* separator = ":") {
    list.insert(list.begin(), first);
    if (!last.empty()) list.push_back(last);
    setenv(variable, fmt::format("{}", fmt::join(list, separator)).c_str(), 1);
}

List others_layers(const char* variable, char separator) {
    List names = read_list(variable, "", separator);
    std::erase_if(names, [](const std::string& name) { return name.starts_with(kLayerPrefix); });
    return names;
}

// The loader would skip a broken layer in silence.
void check_manifest(const fs::path& manifest) {
    if (manifest.string().find(':') != std::string::npos) {
        throw std::runtime_error("the Vulkan loader cannot use a path with a colon: " +
                                 manifest.string());
    }
    const auto json = nlohmann::json::parse(std::ifstream(manifest), nullptr, false);
    const nlohmann::json::json_pointer key("/layer/library_path");
    if (!json.contains(key) || !json[key].is_string()) {
        throw std::runtime_error(manifest.string() + " cannot be read as a layer's manifest");
    }
    const fs::path library = manifest.parent_path() / json[key].get<std::string>();
    if (!exists(library)) {
        throw std::runtime_error("the layer " + library.lexically_normal().string() +
                                 " is missing");
    }
}

std::string find_manifest(const std::string& name) {
    const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
    const std::string file = kManifestPrefix + name + ".json";
    const fs::path built = folder / "layers" / name / file;
    const fs::path installed = (folder / VIDMM_MANIFESTS_FROM_TOOL / file).lexically_normal();
    for (const fs::path& manifest : {built, installed}) {
        if (!exists(manifest)) continue;
        check_manifest(manifest);
        return manifest;
    }
    throw std::runtime_error(fmt::format("the layer {}{} is missing: there is neither {} nor {}",
                                         kLayerPrefix, name, installed.string(), built.string()));
}

// Where the loader looks for explicit layers, in its order.
List loader_search_path() {
    if (is_set("VK_LAYER_PATH")) return read_list("VK_LAYER_PATH");
    const char* given_home = std::getenv("HOME");
    const std::string home = given_home != nullptr ? given_home : "";
    List path = read_list("VK_ADD_LAYER_PATH");
    for (const List& roots :
         {read_list("XDG_CONFIG_HOME", home + "/.config"), read_list("XDG_CONFIG_DIRS", "/etc/xdg"),
          List{"/etc"}, read_list("XDG_DATA_HOME", home + "/.local/share"),
          read_list("XDG_DATA_DIRS", "/usr/local/share:/usr/share")}) {
        for (const std::string& root : roots) path.push_back(root + "/vulkan/explicit_layer.d");
    }
    return path;
}

bool is_our_manifest(const fs::path& path) {
    return path.filename().string().starts_with(kManifestPrefix);
}

// A folder that holds a manifest of ours is replaced by the other manifests in it.
List without_our_manifests(const List& path) {
    List result;
    for (const std::string& entry : path) {
        std::error_code ignored;
        List files;
        for (const auto& file : fs::directory_iterator(entry, ignored)) {
            if (file.path().extension() == ".json") files.push_back(file.path());
        }
        if (std::ranges::none_of(files, is_our_manifest)) files = {entry};
        std::erase_if(files, is_our_manifest);
        result.insert(result.end(), files.begin(), files.end());
    }
    return result;
}

}  // namespace

void enable_layers(bool with_emulation) {
    const std::string memory = find_manifest("memory");
    const std::string emulation = with_emulation ? find_manifest("emulate") : "";
    const List path = loader_search_path();
    const List others = without_our_manifests(path);
    // Adding is gentler: the loader keeps the places that only it knows.
    if (!with_emulation && !is_set("VK_LAYER_PATH") && others == path) {
        write_list("VK_ADD_LAYER_PATH", memory, read_list("VK_ADD_LAYER_PATH"), "");
    } else {
        write_list("VK_LAYER_PATH", memory, others, emulation);
    }

    const std::string top = std::string(kLayerPrefix) + "memory";
    std::string bottom = with_emulation ? std::string(kLayerPrefix) + "emulate" : "";
    // Layers that this filter enables come below the named ones, and cannot be disabled.
    constexpr const char* kFilter = "VK_LOADER_LAYERS_ENABLE";
    if (is_set(kFilter) || is_set("VK_LOADER_LAYERS_DISABLE")) {
        write_list(kFilter, top, others_layers(kFilter, ','), bottom, ",");
        bottom.clear();
    }
    write_list("VK_INSTANCE_LAYERS", top, others_layers("VK_INSTANCE_LAYERS", ':'), bottom);
}

}  // namespace vidmm::cli
