#include "trace/import/gl_state.hpp"

#include <fmt/core.h>

#include <array>

#include "trace/error.hpp"
#include "trace/limits.hpp"

namespace vidmm::trace::import::gl {
namespace {

template <class Object, class Make>
const std::shared_ptr<Object>& find_or_make(Names<Object>& names, uint64_t name, Make make) {
    if (const auto found = names.find(name); found != names.end()) return found->second;
    if (names.size() == kMaxLiveResources) {
        throw Fault(fmt::format("past the limit of {} live objects", kMaxLiveResources));
    }
    return names.emplace(name, make()).first->second;
}

}  // namespace

BufferPtr State::buffer(uint64_t name) {
    if (name == 0) return nullptr;
    return find_or_make(context->shared->buffers, name, [&] {
        return std::make_shared<Buffer>(Buffer{builder.make(fmt::format("buffer {}", name))});
    });
}

TexturePtr State::texture(uint64_t name) {
    if (name == 0) return nullptr;
    return find_or_make(context->shared->textures, name, [&] {
        return std::make_shared<Texture>(Texture{builder.make(fmt::format("texture {}", name))});
    });
}

TexturePtr State::default_texture(TextureKind kind) {
    TexturePtr& texture = context->default_textures[kind];
    if (!texture) {
        texture =
            std::make_shared<Texture>(Texture{.storage = builder.make("texture 0"), .kind = kind});
    }
    return texture;
}

ResourcePtr State::renderbuffer(uint64_t name) {
    if (name == 0) return nullptr;
    return find_or_make(context->shared->renderbuffers, name,
                        [&] { return builder.make(fmt::format("renderbuffer {}", name)); });
}

VertexArray& State::vertex_array(uint64_t name) {
    return *find_or_make(context->vertex_arrays, name,
                         [] { return std::make_shared<VertexArray>(); });
}

Framebuffer& State::framebuffer(uint64_t name) {
    return *find_or_make(context->framebuffers, name,
                         [] { return std::make_shared<Framebuffer>(); });
}

BufferPtr& State::bound(BufferTarget target) {
    if (target == BufferTarget::element_array) return vertex_array(context->vertex_array).elements;
    return context->buffers[target];
}

void State::use(const BufferPtr& buffer, Access access) {
    if (!buffer) return;
    builder.use(buffer->storage, access);
    buffer->discarded_at.reset();
}

void State::use(const TexturePtr& texture, Access access) {
    if (!texture) return;
    builder.use(texture->storage, access);
    use(texture->buffer, access);
}

void State::use_framebuffer(uint64_t name, uint32_t aspects, Access access) {
    for (const auto& [point, image] : framebuffer(name).attachments) {
        if ((aspects & point.first) != 0) builder.use(image, access);
    }
}

uint32_t slot_number(uint64_t number) {
    if (number >= kSlots) throw Skip{"no such unit or binding point"};
    return static_cast<uint32_t>(number);
}

uint32_t texture_unit(const Value& unit) {
    constexpr std::string_view kPrefix = "GL_TEXTURE";
    constexpr uint64_t kTexture0 = 0x84C0;
    constexpr uint32_t kNamedUnits = 32;
    if (const std::optional<uint64_t> value = unit.try_number()) {
        return slot_number(*value - kTexture0);
    }
    const std::string_view name = without_vendor(unit.text());
    if (name.starts_with(kPrefix)) {
        const std::optional<uint64_t> number = Value({}, name.substr(kPrefix.size())).try_number();
        if (number) return slot_number(*number);
    }
    // Later units are printed as whichever enumerator shares their value. They need only be told
    // apart.
    return kNamedUnits +
           static_cast<uint32_t>(std::hash<std::string_view>()(name) % (kSlots - kNamedUnits));
}

std::string_view without_vendor(std::string_view name) {
    constexpr std::array<std::string_view, 13> kVendors{
        "ARB",   "EXT",   "OES",  "KHR", "NV",  "AMD", "ATI",
        "APPLE", "ANGLE", "SGIS", "IMG", "OVR", "OML",
    };
    for (const std::string_view vendor : kVendors) {
        if (!name.ends_with(vendor)) continue;
        name.remove_suffix(vendor.size());
        if (name.ends_with('_')) name.remove_suffix(1);
        break;
    }
    return name;
}

}  // namespace vidmm::trace::import::gl
