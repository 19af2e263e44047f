// Textures and renderbuffers: storage, uploads, copies and bindings.
#include <algorithm>
#include <array>

#include "trace/image.hpp"
#include "trace/import/gl_formats.hpp"
#include "trace/import/gl_state.hpp"
#include "trace/limits.hpp"
#include "trace/text.hpp"

namespace vidmm::trace::import::gl {
namespace {

constexpr uint32_t kCubeFaces = 6;
constexpr uint32_t kMaxLevel = 16;

struct TextureTarget {
    TextureKind kind;
    uint32_t face = 0;
};

TextureTarget texture_target(const Value& target) {
    static constexpr auto kTargets = std::to_array<std::pair<std::string_view, TextureTarget>>({
        {"GL_TEXTURE_2D", {TextureKind::t2d}},
        {"GL_TEXTURE_1D", {TextureKind::t1d}},
        {"GL_TEXTURE_3D", {TextureKind::t3d}},
        {"GL_TEXTURE_1D_ARRAY", {TextureKind::t1d_array}},
        {"GL_TEXTURE_2D_ARRAY", {TextureKind::t2d_array}},
        {"GL_TEXTURE_RECTANGLE", {TextureKind::rectangle}},
        {"GL_TEXTURE_CUBE_MAP", {TextureKind::cube}},
        {"GL_TEXTURE_CUBE_MAP_POSITIVE_X", {TextureKind::cube, 0}},
        {"GL_TEXTURE_CUBE_MAP_NEGATIVE_X", {TextureKind::cube, 1}},
        {"GL_TEXTURE_CUBE_MAP_POSITIVE_Y", {TextureKind::cube, 2}},
        {"GL_TEXTURE_CUBE_MAP_NEGATIVE_Y", {TextureKind::cube, 3}},
        {"GL_TEXTURE_CUBE_MAP_POSITIVE_Z", {TextureKind::cube, 4}},
        {"GL_TEXTURE_CUBE_MAP_NEGATIVE_Z", {TextureKind::cube, 5}},
        {"GL_TEXTURE_CUBE_MAP_ARRAY", {TextureKind::cube_array}},
        {"GL_TEXTURE_2D_MULTISAMPLE", {TextureKind::multisample}},
        {"GL_TEXTURE_2D_MULTISAMPLE_ARRAY", {TextureKind::multisample_array}},
        {"GL_TEXTURE_BUFFER", {TextureKind::buffer}},
        {"GL_TEXTURE_EXTERNAL", {TextureKind::external}},
    });
    const std::string_view name = without_vendor(target.text());
    for (const auto& [known, result] : kTargets) {
        if (name == known) return result;
    }
    throw Skip{"unknown texture target"};
}

// A proxy only asks whether an image would fit.
bool is_proxy(const Call& call) {
    const Value* target = call.find("target");
    return target != nullptr && target->text().starts_with("GL_PROXY_");
}

uint32_t choose_unit(State& state, uint32_t unit) {
    state.context->chosen_units.insert(unit);
    return unit;
}

uint32_t unit_of(State& state, const Call& call) {
    const Value* unit = call.find("texunit");
    return unit != nullptr ? choose_unit(state, texture_unit(*unit)) : state.context->active_unit;
}

// The texture that a call is about: named directly, or bound to its target on some unit.
TexturePtr subject_texture(State& state, const Call& call) {
    if (const Value* name = call.find("texture")) {
        TexturePtr texture = state.texture(name->number());
        if (const Value* target = call.find("target")) {
            const TextureKind kind = texture_target(*target).kind;
            if (!texture) return state.default_texture(kind);
            texture->kind = kind;
        }
        if (!texture) throw Skip{"no texture is named"};
        return texture;
    }
    const TextureKind kind = texture_target(call["target"]).kind;
    const auto& bound = state.context->textures;
    const auto found = bound.find({unit_of(state, call), kind});
    return found != bound.end() ? found->second : state.default_texture(kind);
}

// For the calls that OpenGL refuses on a default texture.
TexturePtr subject_other_than_default(State& state, const Call& call) {
    TexturePtr texture = subject_texture(state, call);
    const auto& defaults = state.context->default_textures;
    const auto found = defaults.find(texture->kind);
    if (found != defaults.end() && found->second == texture) throw Skip{"not allowed on texture 0"};
    return texture;
}

// The texels and layers that a call's offsets and extents stand for.
struct Region {
    Box box;
    uint32_t first_layer = 0;
    uint32_t layers = 1;

    [[nodiscard]] bool is_empty() const {
        return box.width == 0 || box.height == 0 || box.depth == 0 || layers == 0;
    }
};

Region region_of(TextureKind kind, const Call& call) {
    Region region{{call.number_or("xoffset", 0), call.number_or("yoffset", 0),
                   call.number_or("zoffset", 0), call["width"].number32(),
                   call.number_or("height", 1), call.number_or("depth", 1)}};
    if (kind == TextureKind::t1d_array) {
        region.first_layer = std::exchange(region.box.y, 0);
        region.layers = std::exchange(region.box.height, 1);
    } else if (kind != TextureKind::t3d) {
        region.first_layer = std::exchange(region.box.z, 0);
        region.layers = std::exchange(region.box.depth, 1);
    }
    if (const Value* target = call.find("target"))
        region.first_layer += texture_target(*target).face;
    return region;
}

// Of one level. The trace format has no multisampling, so samples become layers of the same size.
ImageShape shape_of(State& state, TextureKind kind, const Region& region, const Call& call) {
    const Value& internal_format = call["internalformat"];
    const Value* type = call.find("type");
    const std::optional<VkFormat> format =
        vulkan_format(internal_format.text(), type != nullptr ? type->text() : "");
    if (!format) {
        state.gaps.add(call.name, "format " + excerpt(internal_format.text()) + " taken as RGBA8");
    }
    const uint64_t samples = std::max(call.number_or("samples", 1), 1U);
    const uint64_t layers = samples * (kind == TextureKind::cube ? kCubeFaces : region.layers);
    return {format.value_or(VK_FORMAT_R8G8B8A8_UNORM),
            region.box.width,
            region.box.height,
            region.box.depth,
            1,
            static_cast<uint32_t>(std::min<uint64_t>(layers, UINT32_MAX))};
}

void require_mips(State& state, Resource& storage, uint32_t mips) {
    if (storage.image->mips >= mips) return;
    ImageShape shape = *storage.image;
    shape.mips = mips;
    state.builder.define_image(storage, shape);
}

// Makes the texture's image one that has this level, keeping the present one if it can.
void define_level(State& state, Texture& texture, uint32_t level, ImageShape shape) {
    Resource& storage = *texture.storage;
    const std::optional<ImageShape> old = storage.image;
    const bool fits = old && level < max_mips(*old) && old->format == shape.format &&
                      old->layers == shape.layers && mip_box(*old, level) == mip_box(shape, 0);
    if (!fits) {
        if (old && level > texture.lowest_level) throw Skip{"the level does not fit its texture"};
        const bool refines_guess = old && level < texture.lowest_level;
        check_shape(shape);
        if (level > kMaxLevel ||
            std::max({shape.width, shape.height, shape.depth}) > kMaxExtent >> level) {
            throw Skip{"no such level"};
        }
        shape.width <<= level;
        if (shape.height > 1 || texture.kind == TextureKind::cube) shape.height <<= level;
        if (shape.depth > 1) shape.depth <<= level;
        shape.mips = std::min(refines_guess ? old->mips : 1, max_mips(shape));
        state.builder.define_image(storage, shape);
        texture.lowest_level = level;
    }
    texture.lowest_level = std::min(texture.lowest_level, level);
    require_mips(state, storage, texture.generates_mips ? max_mips(*storage.image) : level + 1);
}

// A GPU write to an image that is still deferred is part of its first filling.
void fill_on_gpu(State& state, const Texture& texture) {
    if (texture.storage->state == Resource::State::deferred) return;
    state.builder.use(texture.storage, Access::write);
}

// Brings a call's texels from a framebuffer, an unpack buffer or the program's memory.
void upload(State& state, const Texture& texture, const Region& region, const Call& call) {
    if (call.name.starts_with("glCopy")) {
        const std::optional<ImageShape>& image = texture.storage->image;
        const uint32_t aspects = image && is_depth_or_stencil(image->format) ? kDepth : kColor;
        state.use_framebuffer(state.context->read_framebuffer, aspects, Access::read);
        return fill_on_gpu(state, texture);
    }
    if (const BufferPtr& source = state.bound(BufferTarget::pixel_unpack)) {
        state.use(source, Access::read);
        return fill_on_gpu(state, texture);
    }
    if (call.last().is_null()) return;
    if (texture.is_view) throw Skip{"an upload through a view"};
    if (region.layers > kMaxExtent) throw Skip{"outside the object's storage"};
    for (uint32_t i = 0; i < region.layers; ++i) {
        state.builder.write(
            *texture.storage,
            {.mip = call["level"].number32(), .layer = region.first_layer + i, .box = region.box});
    }
}

void tex_image(State& state, const Call& call) {
    if (is_proxy(call)) return;
    const TexturePtr texture = subject_texture(state, call);
    const Region region = region_of(texture->kind, call);
    const uint32_t level = call["level"].number32();
    if (region.is_empty()) {
        if (level == 0) state.builder.undefine(*texture->storage);
        return;
    }
    define_level(state, *texture, level, shape_of(state, texture->kind, region, call));
    upload(state, *texture, region, call);
}

void tex_sub_image(State& state, const Call& call) {
    const TexturePtr texture = subject_texture(state, call);
    const Region region = region_of(texture->kind, call);
    if (!region.is_empty()) upload(state, *texture, region, call);
}

void define_whole(State& state, Resource& storage, TextureKind kind, const Region& region,
                  const Call& call) {
    if (region.is_empty()) return state.builder.undefine(storage);
    ImageShape shape = shape_of(state, kind, region, call);
    shape.mips = call.number_or("levels", 1);
    if (shape.mips == 0 || shape.mips > max_mips(shape)) throw Skip{"no such level"};
    state.builder.define_image(storage, shape);
}

void tex_storage(State& state, const Call& call) {
    if (is_proxy(call)) return;
    const TexturePtr texture = contains(call.name, "Storage")
                                   ? subject_other_than_default(state, call)
                                   : subject_texture(state, call);
    define_whole(state, *texture->storage, texture->kind, region_of(texture->kind, call), call);
    texture->lowest_level = 0;
    texture->is_immutable = true;
}

void generate_mipmap(State& state, const Call& call) {
    const TexturePtr texture = subject_texture(state, call);
    if (!texture->storage->image) throw Skip{"the object has no storage"};
    if (!texture->is_immutable) {
        require_mips(state, *texture->storage, max_mips(*texture->storage->image));
    }
    fill_on_gpu(state, *texture);
}

void tex_parameter(State& state, const Call& call) {
    if (without_vendor(call["pname"].text()) != "GL_GENERATE_MIPMAP") return;
    const Value& value = call.last();
    subject_texture(state, call)->generates_mips = value.try_number() != 0 &&
                                                   !contains(value.text(), "FALSE") &&
                                                   !contains(value.text(), "ZERO");
}

void tex_buffer(State& state, const Call& call) {
    subject_texture(state, call)->buffer = state.buffer(call["buffer"].number());
}

void texture_view(State& state, const Call& call) {
    const TexturePtr original = state.texture(call["origtexture"].number());
    if (!original) throw Skip{"no texture is named"};
    const TexturePtr view = subject_other_than_default(state, call);
    view->storage = original->storage;
    view->is_view = view->is_immutable = true;
}

void clear_texture(State& state, const Call& call) {
    fill_on_gpu(state, *subject_texture(state, call));
}

void get_tex_image(State& state, const Call& call) {
    state.use(subject_texture(state, call), Access::read);
    state.use(state.bound(BufferTarget::pixel_pack), Access::write);
}

void copy_image(State& state, const Call& call) {
    const auto use = [&](std::string_view name, std::string_view target, Access access) {
        if (call[target].text().starts_with("GL_RENDERBUFFER")) {
            state.builder.use(state.renderbuffer(call[name].number()), access);
        } else {
            state.use(state.texture(call[name].number()), access);
        }
    };
    use("srcName", "srcTarget", Access::read);
    use("dstName", "dstTarget", Access::write);
}

void active_texture(State& state, const Call& call) {
    state.context->active_unit = choose_unit(state, texture_unit(call.at(0)));
}

void bind_texture(State& state, const Call& call) {
    const std::pair point(unit_of(state, call), texture_target(call["target"]).kind);
    if (const TexturePtr texture = state.texture(call["texture"].number())) {
        texture->kind = point.second;
        state.context->textures[point] = texture;
    } else {
        state.context->textures.erase(point);
    }
}

void bind_to_unit(State& state, uint32_t unit, uint64_t name) {
    choose_unit(state, unit);
    if (const TexturePtr texture = state.texture(name)) {
        state.context->textures[{unit, texture->kind}] = texture;
    } else {
        std::erase_if(state.context->textures,
                      [unit](const auto& entry) { return entry.first.first == unit; });
    }
}

void bind_texture_unit(State& state, const Call& call) {
    bind_to_unit(state, slot_number(call["unit"].number()), call["texture"].number());
}

void bind_textures(State& state, const Call& call) {
    for_each_binding(call, "textures",
                     [&](uint32_t unit, uint64_t name) { bind_to_unit(state, unit, name); });
}

void bind_image_texture(State& state, const Call& call) {
    const bool only_reads = call["access"].text().starts_with("GL_READ_ONLY");
    state.context->images[slot_number(call.at(0).number())] = {
        state.texture(call["texture"].number()), only_reads ? Access::read : Access::write};
}

void bind_image_textures(State& state, const Call& call) {
    for_each_binding(call, "textures", [&](uint32_t unit, uint64_t name) {
        state.context->images[unit] = {state.texture(name), Access::write};
    });
}

// Only the framebuffers that are bound let go of a deleted image.
void detach(State& state, const ResourcePtr& image) {
    for (const uint64_t name : {state.context->draw_framebuffer, state.context->read_framebuffer}) {
        std::erase_if(state.framebuffer(name).attachments,
                      [&](const auto& entry) { return entry.second == image; });
    }
}

void delete_textures(State& state, const Call& call) {
    Context& context = *state.context;
    for (const Value& name : call.last().elements()) {
        const auto deleted = context.shared->textures.extract(name.number());
        if (deleted.empty()) continue;
        const TexturePtr& texture = deleted.mapped();
        std::erase_if(context.textures, [&](const auto& entry) { return entry.second == texture; });
        std::erase_if(context.images,
                      [&](const auto& entry) { return entry.second.texture == texture; });
        if (!texture->is_view) detach(state, texture->storage);
    }
}

void create_textures(State& state, const Call& call) {
    delete_textures(state, call);
    const TextureKind kind = texture_target(call["target"]).kind;
    for (const Value& name : call.last().elements()) {
        if (const TexturePtr texture = state.texture(name.number())) texture->kind = kind;
    }
}

void bind_renderbuffer(State& state, const Call& call) {
    state.context->renderbuffer = state.renderbuffer(call["renderbuffer"].number());
}

void renderbuffer_storage(State& state, const Call& call) {
    const Value* name = call.find("renderbuffer");
    const ResourcePtr storage =
        name != nullptr ? state.renderbuffer(name->number()) : state.context->renderbuffer;
    if (!storage) throw Skip{"no renderbuffer is bound"};
    state.builder.make_target(*storage);
    const Region region{{0, 0, 0, call["width"].number32(), call["height"].number32(), 1}};
    define_whole(state, *storage, TextureKind::t2d, region, call);
}

void delete_renderbuffers(State& state, const Call& call) {
    for (const Value& name : call.last().elements()) {
        const auto deleted = state.context->shared->renderbuffers.extract(name.number());
        if (deleted.empty()) continue;
        if (state.context->renderbuffer == deleted.mapped()) state.context->renderbuffer.reset();
        detach(state, deleted.mapped());
    }
}

constexpr auto kTextureRules = std::to_array<Rule>({
    {"GenTexs", delete_textures},
    {"CreateTexs", create_textures},
    {"DeleteTexs", delete_textures},
    {"ActiveTex", active_texture},
    {"BindTex", bind_texture},
    {"BindTexUnit", bind_texture_unit},
    {"BindTexs", bind_textures},
    {"BindImageTex", bind_image_texture},
    {"BindImageTexs", bind_image_textures},
    {"TexImage", tex_image},
    {"CompressedTexImage", tex_image},
    {"CopyTexImage", tex_image},
    {"TexSubImage", tex_sub_image},
    {"CompressedTexSubImage", tex_sub_image},
    {"CopyTexSubImage", tex_sub_image},
    {"TexImageMultisample", tex_storage},
    {"TexStorage", tex_storage},
    {"TexStorageMultisample", tex_storage},
    {"GenerateMipmap", generate_mipmap},
    {"GenerateTexMipmap", generate_mipmap},
    {"TexParameter*", tex_parameter},
    {"TexBuffer", tex_buffer},
    {"TexBufferRange", tex_buffer},
    {"TexView", texture_view},
    {"ClearTexImage", clear_texture},
    {"ClearTexSubImage", clear_texture},
    {"GetTexImage", get_tex_image},
    {"GetTexSubImage", get_tex_image},
    {"GetCompressedTexImage", get_tex_image},
    {"CopyImageSubData", copy_image},
    {"GenRenderbuffers", delete_renderbuffers},
    {"CreateRenderbuffers", delete_renderbuffers},
    {"DeleteRenderbuffers", delete_renderbuffers},
    {"BindRenderbuffer", bind_renderbuffer},
    {"RenderbufferStorage*", renderbuffer_storage},
});

}  // namespace

std::span<const Rule> texture_rules() {
    return kTextureRules;
}

}  // namespace vidmm::trace::import::gl
