#include "trace/import/d3d9.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "trace/error.hpp"
#include "trace/limits.hpp"
#include "trace/text.hpp"

namespace vidmm::trace::import::d3d9 {
namespace {

// These change which memory is used, or where it lies, in ways that the import does not follow.
constexpr auto kUnsupportedMethods = std::to_array<std::string_view>({
    "Apply",
    "BeginStateBlock",
    "ComposeRects",
    "DrawRectPatch",
    "DrawTriPatch",
    "EvictManagedResources",
    "GetDC",
    "ProcessVertices",
    "SetLOD",
    "SetPriority",
});

bool has_failed(const Value& result) {
    const std::string_view text = result.text();
    if (text.starts_with("D3DERR_") || text.starts_with("E_") || text.starts_with('-')) return true;
    return (result.try_number().value_or(0) & 0x80000000) != 0;
}

}  // namespace

Object* State::find(const Value& address) {
    const auto found = objects.find(address.number());
    return found != objects.end() ? &found->second : nullptr;
}

ResourcePtr State::storage(const Value& address) {
    const Object* object = find(address);
    return object != nullptr ? object->storage : nullptr;
}

Object& State::self(const Call& call) {
    Object* object = find(call.at(0));
    if (object == nullptr) throw Skip{"unknown object"};
    return *object;
}

Device& State::device(const Call& call) {
    if (const Object* known = find(call.at(0)); known == nullptr || !known->device) {
        add(call.at(0).number(),
            {.kind = Object::Kind::device, .device = std::make_shared<Device>()});
    }
    return *self(call).device;
}

void State::add(uint64_t address, Object object) {
    if (address == 0 || address == object.owner) return;
    remove(address);
    if (objects.size() == kMaxLiveResources) {
        throw Fault(fmt::format("past the limit of {} live objects", kMaxLiveResources));
    }
    if (const auto owner = objects.find(object.owner); owner != objects.end()) {
        owner->second.dependents.push_back(address);
    }
    objects.emplace(address, std::move(object));
}

void State::remove(uint64_t address) {
    for (std::vector<uint64_t> doomed{address}; !doomed.empty();) {
        const auto removed = objects.extract(doomed.back());
        doomed.pop_back();
        if (removed.empty()) continue;
        const Object& object = removed.mapped();
        doomed.insert(doomed.end(), object.dependents.begin(), object.dependents.end());
        if (const auto owner = objects.find(object.owner); owner != objects.end()) {
            std::erase(owner->second.dependents, removed.key());
        }
    }
}

uint32_t slot_of(const Value& slot) {
    // In the order of their values, which follow those of the pixel samplers.
    constexpr uint32_t kDisplacementSampler = 256;
    constexpr auto kNamedSamplers = std::to_array<std::string_view>({
        "D3DDMAPSAMPLER",
        "D3DVERTEXTEXTURESAMPLER0",
        "D3DVERTEXTEXTURESAMPLER1",
        "D3DVERTEXTEXTURESAMPLER2",
        "D3DVERTEXTEXTURESAMPLER3",
    });
    for (uint32_t i = 0; i < kNamedSamplers.size(); ++i) {
        if (slot.text() == kNamedSamplers[i]) return kDisplacementSampler + i;
    }
    if (slot.number() >= kDisplacementSampler + kNamedSamplers.size()) throw Skip{"no such slot"};
    return slot.number32();
}

uint32_t cube_face(const Value& face) {
    constexpr auto kFaces = std::to_array<std::string_view>(
        {"POSITIVE_X", "NEGATIVE_X", "POSITIVE_Y", "NEGATIVE_Y", "POSITIVE_Z", "NEGATIVE_Z"});
    for (uint32_t i = 0; i < kFaces.size(); ++i) {
        if (face.text().ends_with(kFaces[i])) return i;
    }
    return face.number32();
}

bool Importer::follow(const Call& call) {
    const size_t colons = call.name.find("::");
    const std::string_view interface = call.name.substr(0, colons);
    const bool is_ours = interface.starts_with("IDirect3D") && contains(interface, "9");
    if (colons == std::string_view::npos) return interface.starts_with("Direct3DCreate9");
    if (!is_ours && interface != "IUnknown") return false;

    // A method is printed with whichever interface the program called it through.
    std::string_view method = call.name.substr(colons + 2);
    if (method.ends_with("Ex")) method.remove_suffix(2);
    if (has_failed(call.result)) return is_ours;
    for (const std::span<const Rule> rules : {command_rules(), object_rules()}) {
        if (const auto rule = std::ranges::find(rules, method, &Rule::method);
            rule != rules.end()) {
            rule->handler(state_, call);
            return is_ours;
        }
    }
    if (std::ranges::count(kUnsupportedMethods, method) != 0) {
        state_.gaps.add(call.name, kNotSupported);
    }
    return is_ours;
}

}  // namespace vidmm::trace::import::d3d9
