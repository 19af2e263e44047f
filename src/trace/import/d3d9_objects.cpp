// How Direct3D 9's objects begin and end.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "trace/image.hpp"
#include "trace/import/d3d9_formats.hpp"
#include "trace/import/d3d9_state.hpp"
#include "trace/text.hpp"

namespace vidmm::trace::import::d3d9 {
namespace {

constexpr uint32_t kMaxBackBuffers = 30;

struct ImageTraits {
    bool target = false;
    bool dynamic = false;
    bool generates_mips = false;
};

bool is_dynamic(const Value& usage) {
    return usage.has("D3DUSAGE_DYNAMIC", 0x200);
}

bool is_system_pool(const Value& pool) {
    return pool.text() == "D3DPOOL_SYSTEMMEM" || pool.text() == "D3DPOOL_SCRATCH" ||
           pool.text() == "2" || pool.text() == "3";
}

// The trace format has no multisampling, so samples become layers of the same size.
uint32_t sample_count(const Value& type) {
    constexpr std::string_view kPrefix = "D3DMULTISAMPLE_";
    std::string_view digits = type.text();
    if (digits.starts_with(kPrefix)) digits.remove_prefix(kPrefix.size());
    const uint64_t samples = Value({}, digits.substr(0, digits.find('_'))).try_number().value_or(1);
    return static_cast<uint32_t>(std::clamp<uint64_t>(samples, 1, 16));
}

// A shape with 0 mips gets them all. Null for a format without storage.
ResourcePtr make_image(State& state, const Call& call, std::string name, const Value& format,
                       ImageShape shape, ImageTraits traits) {
    const std::optional<VkFormat> known = vulkan_format(format);
    if (!known) state.gaps.add(call.name, "format " + excerpt(format.text()) + " taken as RGBA8");
    shape.format = known.value_or(VK_FORMAT_R8G8B8A8_UNORM);
    if (shape.format == VK_FORMAT_UNDEFINED) return nullptr;
    if (shape.mips == 0 || shape.mips > max_mips(shape) || traits.generates_mips) {
        shape.mips = max_mips(shape);
    }
    ResourcePtr image = state.builder.make(std::move(name));
    image->target = traits.target;
    image->dynamic = traits.dynamic;
    state.builder.define_image(*image, shape);
    state.builder.create_deferred(*image);
    return image;
}

std::string name_at(std::string_view kind, uint64_t address) {
    return fmt::format("{} {:#x}", kind, address);
}

// (Length, Usage, FVF or Format, Pool, result)
void create_buffer(State& state, const Call& call) {
    const uint64_t address = call.at(5).number();
    const bool dynamic = is_dynamic(call.at(2));
    ResourcePtr storage;
    // Programs stream through dynamic buffers in system memory too.
    if (call.at(1).number() != 0 && (dynamic || !is_system_pool(call.at(4)))) {
        storage = state.builder.make(name_at("buffer", address));
        state.builder.define_buffer(*storage, call.at(1).number(), dynamic);
    }
    state.add(address, {Object::Kind::buffer, storage});
}

// From `first` on, the arguments are (Levels, Usage, Format, Pool, result).
void create_any_texture(State& state, const Call& call, size_t first, ImageShape shape,
                        Object::Kind kind) {
    shape.mips = call.at(first).number32();
    const Value& usage = call.at(first + 1);
    const uint64_t address = call.at(first + 4).number();
    const ImageTraits traits{
        usage.has("D3DUSAGE_RENDERTARGET", 0x1) || usage.has("D3DUSAGE_DEPTHSTENCIL", 0x2),
        is_dynamic(usage), usage.has("D3DUSAGE_AUTOGENMIPMAP", 0x400)};
    ResourcePtr storage;
    if (!is_system_pool(call.at(first + 3))) {
        storage =
            make_image(state, call, name_at("texture", address), call.at(first + 2), shape, traits);
    }
    state.add(address, {.kind = kind, .storage = storage, .extent = mip_box(shape, 0)});
}

ImageShape width_and_height(const Call& call) {
    return {.width = call.at(1).number32(), .height = call.at(2).number32()};
}

void create_texture(State& state, const Call& call) {
    create_any_texture(state, call, 3, width_and_height(call), Object::Kind::texture);
}

void create_volume_texture(State& state, const Call& call) {
    ImageShape shape = width_and_height(call);
    shape.depth = call.at(3).number32();
    create_any_texture(state, call, 4, shape, Object::Kind::texture);
}

void create_cube_texture(State& state, const Call& call) {
    const uint32_t edge = call.at(1).number32();
    create_any_texture(state, call, 2, {.width = edge, .height = edge, .layers = 6},
                       Object::Kind::cube);
}

// (Width, Height, Format, MultiSample, MultisampleQuality, Lockable or Discard, result)
void create_target(State& state, const Call& call) {
    ImageShape shape = width_and_height(call);
    shape.layers = sample_count(call.at(4));
    const uint64_t address = call.at(7).number();
    state.add(address, {.storage = make_image(state, call, name_at("surface", address), call.at(3),
                                              shape, {.target = true})});
}

// (Width, Height, Format, Pool, result)
void create_plain_surface(State& state, const Call& call) {
    const uint64_t address = call.at(5).number();
    ResourcePtr storage;
    if (!is_system_pool(call.at(4))) {
        storage = make_image(state, call, name_at("surface", address), call.at(3),
                             width_and_height(call), {});
    }
    state.add(address, {.storage = storage, .extent = mip_box(width_and_height(call), 0)});
}

// Of D3DPRESENT_PARAMETERS, where a member that is left out is 0.
Value parameter(const Value& parameters, std::string_view name) {
    return parameters.member(name).value_or(Value(name, "0"));
}

ResourcePtr make_window_image(State& state, const Call& call, const Value& parameters,
                              const char* name, std::string_view format) {
    const ImageShape shape{.width = parameter(parameters, "BackBufferWidth").number32(),
                           .height = parameter(parameters, "BackBufferHeight").number32(),
                           .layers = sample_count(parameter(parameters, "MultiSampleType"))};
    if (shape.width == 0 || shape.height == 0) {
        state.gaps.add(call.name, "the window's size is not known");
        return nullptr;
    }
    return make_image(state, call, name, parameter(parameters, format), shape, {.target = true});
}

std::vector<ResourcePtr> make_back_buffers(State& state, const Call& call,
                                           const Value& parameters) {
    std::vector<ResourcePtr> buffers(
        std::clamp(parameter(parameters, "BackBufferCount").number32(), 1U, kMaxBackBuffers));
    for (ResourcePtr& buffer : buffers) {
        buffer = make_window_image(state, call, parameters, "back buffer", "BackBufferFormat");
    }
    return buffers;
}

void set_up_device(State& state, const Call& call, Device& device, const Value& parameters) {
    device.back_buffers = make_back_buffers(state, call, parameters);
    device.targets[0] = device.back_buffers.front();
    const Value has_depth = parameter(parameters, "EnableAutoDepthStencil");
    if (has_depth.has("TRUE", UINT64_MAX) || has_depth.text() == "true") {
        device.depth = device.automatic_depth =
            make_window_image(state, call, parameters, "depth buffer", "AutoDepthStencilFormat");
    }
}

void create_device(State& state, const Call& call) {
    const auto device = std::make_shared<Device>();
    set_up_device(state, call, *device, call.at(5));
    state.add(call.last().number(), {.kind = Object::Kind::device, .device = device});
}

void reset_device(State& state, const Call& call) {
    Device& device = state.device(call);
    for (const uint64_t address : std::vector(state.self(call).dependents)) {
        const auto found = state.objects.find(address);
        if (found != state.objects.end() && found->second.storage) state.remove(address);
    }
    device = {};
    state.builder.end_call();  // The old buffers go before the new ones come.
    set_up_device(state, call, device, call.at(1));
}

void create_swap_chain(State& state, const Call& call) {
    state.add(call.last().number(), {.kind = Object::Kind::swap_chain,
                                     .back_buffers = make_back_buffers(state, call, call.at(1))});
}

// Records an object that the call's `this` handed out, unless it is already known.
void add_dependent(State& state, const Call& call, Object object) {
    Object* known = state.find(call.last());
    if (known != nullptr && known->kind == object.kind && known->storage == object.storage &&
        known->device == object.device && known->mip == object.mip &&
        known->layer == object.layer) {
        ++known->references;
        return;
    }
    object.owner = call.at(0).number();
    state.add(call.last().number(), std::move(object));
}

void get_level(State& state, const Call& call) {
    const Object& texture = state.self(call);
    const bool is_cube = texture.kind == Object::Kind::cube;
    const ImageShape shape{.width = texture.extent.width, .height = texture.extent.height};
    const uint32_t mip = call.at(is_cube ? 2 : 1).number32();
    if (mip >= 32) throw Skip{"no such level"};
    add_dependent(state, call,
                  {.storage = texture.storage,
                   .mip = mip,
                   .layer = is_cube ? cube_face(call.at(1)) : 0,
                   .extent = mip_box(shape, mip),
                   .shares_count = true});
}

void get_swap_chain(State& state, const Call& call) {
    state.device(call);
    add_dependent(state, call,
                  {.kind = Object::Kind::swap_chain, .device = state.self(call).device});
}

void get_back_buffer(State& state, const Call& call) {
    const Object& owner = state.self(call);
    const uint64_t index = call.at(owner.kind == Object::Kind::device ? 2 : 1).number();
    const std::vector<ResourcePtr>& buffers = owner.presented();
    add_dependent(state, call, {.storage = index < buffers.size() ? buffers[index] : nullptr});
}

// What is bound is already known, unless it belongs to the implicit swap chain.
void get_bound_surface(State& state, const Call& call, const ResourcePtr& storage) {
    const Object* known = state.find(call.last());
    if (known == nullptr || known->storage != storage)
        add_dependent(state, call, {.storage = storage});
}

void get_render_target(State& state, const Call& call) {
    get_bound_surface(state, call, ResourcePtr(state.device(call).targets[slot_of(call.at(1))]));
}

void get_depth_surface(State& state, const Call& call) {
    get_bound_surface(state, call, ResourcePtr(state.device(call).depth));
}

void query_interface(State& state, const Call& call) {
    const Object* original = state.find(call.at(0));
    if (original == nullptr) return;
    Object alias = *original;
    alias.dependents.clear();
    alias.shares_count = true;
    alias.references = 1;
    add_dependent(state, call, std::move(alias));
}

void add_reference(State& state, const Call& call) {
    if (Object* object = state.find(call.at(0))) ++object->references;
}

void release(State& state, const Call& call) {
    Object* object = state.find(call.at(0));
    if (object == nullptr) return;
    --object->references;
    if (call.result.try_number() != 0U) return;

    // A level shares its texture's count, so its release can be the texture's last.
    const auto owner = state.objects.find(object->owner);
    const bool ends_owner =
        object->shares_count && owner != state.objects.end() && owner->second.references <= 0;
    state.remove(ends_owner ? object->owner : call.at(0).number());
}

constexpr auto kObjectRules = std::to_array<Rule>({
    {"Release", release},
    {"AddRef", add_reference},
    {"QueryInterface", query_interface},
    {"CreateDevice", create_device},
    {"Reset", reset_device},
    {"CreateAdditionalSwapChain", create_swap_chain},
    {"CreateVertexBuffer", create_buffer},
    {"CreateIndexBuffer", create_buffer},
    {"CreateTexture", create_texture},
    {"CreateVolumeTexture", create_volume_texture},
    {"CreateCubeTexture", create_cube_texture},
    {"CreateRenderTarget", create_target},
    {"CreateDepthStencilSurface", create_target},
    {"CreateOffscreenPlainSurface", create_plain_surface},
    {"GetSurfaceLevel", get_level},
    {"GetCubeMapSurface", get_level},
    {"GetVolumeLevel", get_level},
    {"GetSwapChain", get_swap_chain},
    {"GetBackBuffer", get_back_buffer},
    {"GetRenderTarget", get_render_target},
    {"GetDepthStencilSurface", get_depth_surface},
});

}  // namespace

std::span<const Rule> object_rules() {
    return kObjectRules;
}

}  // namespace vidmm::trace::import::d3d9
