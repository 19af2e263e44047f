// The part of OpenGL's state that decides which memory a call touches.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "trace/import/dump.hpp"
#include "trace/import/gaps.hpp"
#include "trace/import/trace_builder.hpp"

namespace vidmm::trace::import::gl {

struct Buffer {
    struct Mapping {
        uint64_t address = 0;  // Of a persistent mapping whose writes appear as memcpy calls.
        uint64_t offset = 0;
        uint64_t size = 0;
        WriteMode mode = WriteMode::sync;  // Of the next write that is flushed.
    };

    ResourcePtr storage;
    std::optional<uint64_t> discarded_at;  // The draws before its discard, if unused since.
    std::optional<Mapping> mapping;        // Only while writes are still to be seen.
};
using BufferPtr = std::shared_ptr<Buffer>;

enum class TextureKind : uint8_t {
    t1d,
    t2d,
    t3d,
    t1d_array,
    t2d_array,
    rectangle,
    cube,
    cube_array,
    multisample,
    multisample_array,
    buffer,
    external,
};

struct Texture {
    ResourcePtr storage;  // Views share it.
    BufferPtr buffer;     // Of a buffer texture.
    TextureKind kind = TextureKind::t2d;
    uint32_t lowest_level = 0;  // Until level 0 is defined, the image's size is a guess.
    bool generates_mips = false;
    bool is_immutable = false;  // Its number of mips is final.
    bool is_view = false;
};
using TexturePtr = std::shared_ptr<Texture>;

struct VertexArray {
    struct Attribute {
        BufferPtr buffer;
        bool enabled = true;  // Until told otherwise, since dumps are often cut down.
    };

    std::map<uint32_t, Attribute> attributes;
    std::map<uint32_t, BufferPtr> bindings;  // From glBindVertexBuffer.
    BufferPtr elements;
};

// Bits of the mask of glClear and glBlitFramebuffer.
enum Aspect : uint32_t { kDepth = 0x100, kStencil = 0x400, kColor = 0x4000, kAllAspects = 0x4500 };

struct Framebuffer {
    // By aspect, and for colour the attachment's number.
    std::map<std::pair<Aspect, uint32_t>, ResourcePtr> attachments;
};

enum class BufferTarget : uint8_t {
    array,
    element_array,
    pixel_pack,
    pixel_unpack,
    uniform,
    shader_storage,
    atomic_counter,
    transform_feedback,
    draw_indirect,
    dispatch_indirect,
    parameter,
    copy_read,
    copy_write,
    texture,
    query,
};

template <class Object>
using Names = std::unordered_map<uint64_t, std::shared_ptr<Object>>;

struct ShareGroup {
    Names<Buffer> buffers;
    Names<Texture> textures;
    Names<Resource> renderbuffers;
};

struct Context {
    struct ImageUnit {
        TexturePtr texture;
        Access access = Access::read;
    };

    std::shared_ptr<ShareGroup> shared;
    Names<VertexArray> vertex_arrays;
    Names<Framebuffer> framebuffers;

    std::map<BufferTarget, BufferPtr> buffers;
    std::map<std::pair<BufferTarget, uint32_t>, BufferPtr> indexed_buffers;
    std::map<std::pair<uint32_t, TextureKind>, TexturePtr> textures;  // By unit.
    // Texture 0 of each kind. It is bound wherever `textures` has no entry, and is never shared.
    std::map<TextureKind, TexturePtr> default_textures;
    std::set<uint32_t> chosen_units{0};  // Those that the program has ever addressed.
    std::map<uint32_t, ImageUnit> images;
    ResourcePtr renderbuffer;
    uint64_t vertex_array = 0;
    uint64_t draw_framebuffer = 0;
    uint64_t read_framebuffer = 0;
    uint32_t active_unit = 0;
    uint32_t client_unit = 0;
    bool capturing = false;  // Transform feedback.
};

// Objects come into being when they are first named, and name 0 gives null.
struct State {
    TraceBuilder& builder;
    Gaps& gaps;
    Context* context = nullptr;                                       // The calling thread's.
    std::map<uint64_t, std::weak_ptr<Buffer>> persistent_mappings{};  // By address.

    BufferPtr buffer(uint64_t name);
    TexturePtr texture(uint64_t name);
    TexturePtr default_texture(TextureKind kind);
    ResourcePtr renderbuffer(uint64_t name);
    VertexArray& vertex_array(uint64_t name);
    Framebuffer& framebuffer(uint64_t name);

    BufferPtr& bound(BufferTarget target);
    void use(const BufferPtr& buffer, Access access);
    void use(const TexturePtr& texture, Access access);
    void use_framebuffer(uint64_t name, uint32_t aspects, Access access);
};

// More texture units, attributes or binding points of one kind than drivers have.
inline constexpr uint32_t kSlots = 256;

// Throws Skip from kSlots on.
uint32_t slot_number(uint64_t number);

// Calls `bind(slot, name)` for each slot of a call such as glBindTextures, whose list may be NULL.
template <class Bind>
void for_each_binding(const Call& call, std::string_view list, Bind bind) {
    const std::vector<Value> names = call[list].elements();
    const uint64_t first = call["first"].number32();
    for (uint32_t i = 0, count = call["count"].number32(); i < count; ++i) {
        bind(slot_number(first + i), i < names.size() ? names[i].number() : 0);
    }
}

// From GL_TEXTURE0 and the like.
uint32_t texture_unit(const Value& unit);
// Without _ARB, EXT and the like.
std::string_view without_vendor(std::string_view name);

// One handler serves all the variants of a call, so names are reduced first: without "gl", a
// vendor, "Named" or a dimension such as "2D", and with "Tex" for "Texture" and "MultiTex". Which
// variant it is shows in the arguments. A pattern that ends in '*' matches any ending.
struct Rule {
    std::string_view pattern;
    void (*handler)(State&, const Call&);
};

std::span<const Rule> buffer_rules();
std::span<const Rule> texture_rules();
std::span<const Rule> drawing_rules();

}  // namespace vidmm::trace::import::gl
