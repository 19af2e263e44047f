// Vertex arrays, framebuffers, and the commands that reference what is bound.
#include <algorithm>
#include <array>

#include "trace/import/gl_state.hpp"
#include "trace/text.hpp"

namespace vidmm::trace::import::gl {
namespace {

VertexArray& subject_vertex_array(State& state, const Call& call) {
    const Value* name = call.find("vaobj");
    return state.vertex_array(name != nullptr ? name->number() : state.context->vertex_array);
}

void bind_vertex_array(State& state, const Call& call) {
    state.context->vertex_array = call.at(0).number();
}

void delete_vertex_arrays(State& state, const Call& call) {
    for (const Value& element : call.last().elements()) {
        const uint64_t name = element.number();
        if (name != 0) state.context->vertex_arrays.erase(name);
        if (state.context->vertex_array == name) state.context->vertex_array = 0;
    }
}

void attribute_pointer(State& state, const Call& call) {
    const Value* name = call.find("buffer");
    const uint32_t index = slot_number(call["index"].number());
    VertexArray& vertices = subject_vertex_array(state, call);
    vertices.bindings.erase(index);
    vertices.attributes[index].buffer =
        name != nullptr ? state.buffer(name->number()) : state.bound(BufferTarget::array);
}

void enable_attribute(State& state, const Call& call) {
    subject_vertex_array(state, call).attributes[slot_number(call["index"].number())].enabled =
        call.name.starts_with("glEnable");
}

// The fixed-function arrays, numbered after the generic attributes. `name` is that of a call such
// as glColorPointer, or of an array such as GL_COLOR_ARRAY.
VertexArray::Attribute* fixed_attribute(State& state, std::string_view name) {
    constexpr auto kArrays = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"glVertex", "GL_VERTEX_"},
        {"glNormal", "GL_NORMAL_"},
        {"glColor", "GL_COLOR_"},
        {"glSecondaryColor", "GL_SECONDARY_COLOR_"},
        {"glFogCoord", "GL_FOG_"},
        {"glTexCoord", "GL_TEXTURE_COORD_"},  // Last, since there is one for each unit.
    });
    for (uint32_t i = 0; i < kArrays.size(); ++i) {
        if (!name.starts_with(kArrays[i].first) && !name.starts_with(kArrays[i].second)) continue;
        const uint32_t unit = i + 1 == kArrays.size() ? state.context->client_unit : 0;
        return &state.vertex_array(state.context->vertex_array).attributes[kSlots + i + unit];
    }
    return nullptr;
}

void fixed_pointer(State& state, const Call& call) {
    if (VertexArray::Attribute* attribute = fixed_attribute(state, call.name)) {
        attribute->buffer = state.bound(BufferTarget::array);
    }
}

void enable_client_state(State& state, const Call& call) {
    if (VertexArray::Attribute* attribute = fixed_attribute(state, call.at(0).text())) {
        attribute->enabled = call.name.starts_with("glEnable");
    }
}

void client_active_texture(State& state, const Call& call) {
    state.context->client_unit = texture_unit(call.at(0));
}

void bind_to_vertex_array(State& state, VertexArray& vertices, uint32_t index, uint64_t name) {
    vertices.attributes[index].buffer.reset();
    vertices.bindings[index] = state.buffer(name);
}

void bind_vertex_buffer(State& state, const Call& call) {
    bind_to_vertex_array(state, subject_vertex_array(state, call),
                         slot_number(call["bindingindex"].number()), call["buffer"].number());
}

void bind_vertex_buffers(State& state, const Call& call) {
    VertexArray& vertices = subject_vertex_array(state, call);
    for_each_binding(call, "buffers", [&](uint32_t index, uint64_t name) {
        bind_to_vertex_array(state, vertices, index, name);
    });
}

void bind_element_buffer(State& state, const Call& call) {
    subject_vertex_array(state, call).elements = state.buffer(call["buffer"].number());
}

void bind_framebuffer(State& state, const Call& call) {
    const std::string_view target = call["target"].text();
    const uint64_t name = call["framebuffer"].number();
    if (!target.starts_with("GL_READ_")) state.context->draw_framebuffer = name;
    if (!target.starts_with("GL_DRAW_")) state.context->read_framebuffer = name;
}

void delete_framebuffers(State& state, const Call& call) {
    Context& context = *state.context;
    for (const Value& element : call.last().elements()) {
        const uint64_t name = element.number();
        context.framebuffers.erase(name);
        if (context.draw_framebuffer == name) context.draw_framebuffer = 0;
        if (context.read_framebuffer == name) context.read_framebuffer = 0;
    }
}

uint64_t named_or(const Call& call, std::string_view argument, uint64_t bound) {
    const Value* name = call.find(argument);
    return name != nullptr ? name->number() : bound;
}

void attach(State& state, const Call& call, const ResourcePtr& image) {
    const Value* target = call.find("target");
    const bool is_read = target != nullptr && target->text().starts_with("GL_READ_");
    const uint64_t name =
        named_or(call, "framebuffer",
                 is_read ? state.context->read_framebuffer : state.context->draw_framebuffer);
    if (name == 0) throw Skip{"no framebuffer is bound"};
    if (image) state.builder.make_target(*image);

    auto& attachments = state.framebuffer(name).attachments;
    constexpr std::string_view kColorPoint = "GL_COLOR_ATTACHMENT";
    const std::string_view point = without_vendor(call["attachment"].text());
    if (point.starts_with(kColorPoint)) {
        const uint64_t index = Value("attachment", point.substr(kColorPoint.size())).number();
        attachments[{kColor, slot_number(index)}] = image;
    }
    if (contains(point, "DEPTH")) attachments[{kDepth, 0}] = image;
    if (contains(point, "STENCIL")) attachments[{kStencil, 0}] = image;
}

void attach_texture(State& state, const Call& call) {
    const TexturePtr texture = state.texture(call["texture"].number());
    attach(state, call, texture ? texture->storage : nullptr);
}

void attach_renderbuffer(State& state, const Call& call) {
    attach(state, call, state.renderbuffer(call["renderbuffer"].number()));
}

uint32_t aspects_in(const Value& mask) {
    return (mask.has("GL_COLOR_BUFFER_BIT", kColor) ? kColor : 0U) |
           (mask.has("GL_DEPTH_BUFFER_BIT", kDepth) ? kDepth : 0U) |
           (mask.has("GL_STENCIL_BUFFER_BIT", kStencil) ? kStencil : 0U);
}

// From an enumerator such as GL_COLOR, GL_DEPTH_STENCIL or GL_RGBA.
uint32_t aspects_named(const Value& name) {
    const uint32_t aspects = (contains(name.text(), "DEPTH") ? kDepth : 0U) |
                             (contains(name.text(), "STENCIL") ? kStencil : 0U);
    return aspects != 0 ? aspects : kColor;
}

void clear(State& state, const Call& call) {
    state.use_framebuffer(state.context->draw_framebuffer, aspects_in(call.at(0)), Access::write);
}

void clear_attachment(State& state, const Call& call) {
    state.use_framebuffer(named_or(call, "framebuffer", state.context->draw_framebuffer),
                          aspects_named(call["buffer"]), Access::write);
}

void blit(State& state, const Call& call) {
    const uint32_t aspects = aspects_in(call["mask"]);
    state.use_framebuffer(named_or(call, "readFramebuffer", state.context->read_framebuffer),
                          aspects, Access::read);
    state.use_framebuffer(named_or(call, "drawFramebuffer", state.context->draw_framebuffer),
                          aspects, Access::write);
}

void read_pixels(State& state, const Call& call) {
    state.use_framebuffer(state.context->read_framebuffer, aspects_named(call["format"]),
                          Access::read);
    const BufferPtr& destination = state.bound(BufferTarget::pixel_pack);
    state.use(destination, Access::write);
    if (!destination) state.builder.submit();
}

// Shaders are not parsed, so whatever is bound counts as used.
void use_shader_resources(State& state) {
    const Context& context = *state.context;
    for (const auto& [point, texture] : context.textures) state.use(texture, Access::read);
    for (const auto& entry : context.default_textures) {
        // It is also bound on every unit that the program has never addressed, and so never
        // samples.
        const auto has_it = [&](uint32_t unit) {
            return !context.textures.contains({unit, entry.first});
        };
        if (std::ranges::any_of(context.chosen_units, has_it))
            state.use(entry.second, Access::read);
    }
    for (const auto& [unit, image] : context.images) state.use(image.texture, image.access);
    for (const auto& [point, buffer] : context.indexed_buffers) {
        if (point.first == BufferTarget::transform_feedback && !context.capturing) continue;
        state.use(buffer, point.first == BufferTarget::uniform ? Access::read : Access::write);
    }
}

void draw_immediate(State& state, const Call& /*unused*/) {
    state.use_framebuffer(state.context->draw_framebuffer, kAllAspects, Access::write);
    use_shader_resources(state);
    state.builder.draw();
}

void draw(State& state, const Call& call) {
    const VertexArray& vertices = state.vertex_array(state.context->vertex_array);
    bool has_pointers = !vertices.bindings.empty();
    for (const auto& [index, attribute] : vertices.attributes) {
        if (attribute.enabled) state.use(attribute.buffer, Access::read);
        has_pointers = has_pointers || attribute.buffer;
    }
    for (const auto& [index, buffer] : vertices.bindings) state.use(buffer, Access::read);
    // A dump may have been cut down to less than the attribute pointers.
    if (!has_pointers) state.use(state.bound(BufferTarget::array), Access::read);

    if (contains(call.name, "Elements")) state.use(vertices.elements, Access::read);
    if (contains(call.name, "Indirect")) {
        state.use(state.bound(BufferTarget::draw_indirect), Access::read);
    }
    if (contains(call.name, "IndirectCount")) {
        state.use(state.bound(BufferTarget::parameter), Access::read);
    }
    draw_immediate(state, call);
}

void dispatch(State& state, const Call& call) {
    if (contains(call.name, "Indirect")) {
        state.use(state.bound(BufferTarget::dispatch_indirect), Access::read);
    }
    use_shader_resources(state);
    state.builder.draw();
}

void set_capturing(State& state, const Call& call) {
    state.context->capturing =
        call.name.starts_with("glBegin") || call.name.starts_with("glResume");
}

void flush(State& state, const Call& /*unused*/) {
    state.builder.submit();
}
void swap_buffers(State& state, const Call& /*unused*/) {
    state.builder.frame();
}

constexpr auto kDrawingRules = std::to_array<Rule>({
    {"GenVertexArrays", delete_vertex_arrays},
    {"CreateVertexArrays", delete_vertex_arrays},
    {"DeleteVertexArrays", delete_vertex_arrays},
    {"BindVertexArray", bind_vertex_array},
    {"VertexAttribPointer", attribute_pointer},
    {"VertexAttribIPointer", attribute_pointer},
    {"VertexAttribLPointer", attribute_pointer},
    {"VertexArrayVertexAttribOffset", attribute_pointer},
    {"VertexArrayVertexAttribIOffset", attribute_pointer},
    {"EnableVertexAttribArray", enable_attribute},
    {"DisableVertexAttribArray", enable_attribute},
    {"EnableVertexArrayAttrib", enable_attribute},
    {"DisableVertexArrayAttrib", enable_attribute},
    {"VertexPointer", fixed_pointer},
    {"NormalPointer", fixed_pointer},
    {"ColorPointer", fixed_pointer},
    {"SecondaryColorPointer", fixed_pointer},
    {"FogCoordPointer", fixed_pointer},
    {"TexCoordPointer", fixed_pointer},
    {"EnableClientState", enable_client_state},
    {"DisableClientState", enable_client_state},
    {"ClientActiveTex", client_active_texture},
    {"BindVertexBuffer", bind_vertex_buffer},
    {"VertexArrayVertexBuffer", bind_vertex_buffer},
    {"VertexArrayBindVertexBuffer", bind_vertex_buffer},
    {"BindVertexBuffers", bind_vertex_buffers},
    {"VertexArrayVertexBuffers", bind_vertex_buffers},
    {"VertexArrayElementBuffer", bind_element_buffer},
    {"GenFramebuffers", delete_framebuffers},
    {"CreateFramebuffers", delete_framebuffers},
    {"DeleteFramebuffers", delete_framebuffers},
    {"BindFramebuffer", bind_framebuffer},
    {"FramebufferTex*", attach_texture},
    {"FramebufferRenderbuffer", attach_renderbuffer},
    {"Clear", clear},
    {"ClearBufferf*", clear_attachment},
    {"ClearBufferiv", clear_attachment},
    {"ClearBufferuiv", clear_attachment},
    {"ClearFramebuffer*", clear_attachment},
    {"BlitFramebuffer", blit},
    {"ReadPixels", read_pixels},
    {"ReadnPixels", read_pixels},
    {"DrawArrays*", draw},
    {"DrawElements*", draw},
    {"DrawRangeElements*", draw},
    {"DrawTransformFeedback*", draw},
    {"MultiDraw*", draw},
    {"End", draw_immediate},
    {"CallList*", draw_immediate},
    {"DispatchCompute*", dispatch},
    {"BeginTransformFeedback", set_capturing},
    {"EndTransformFeedback", set_capturing},
    {"PauseTransformFeedback", set_capturing},
    {"ResumeTransformFeedback", set_capturing},
    {"Flush", flush},
    {"Finish", flush},
    {"SwapBuffers*", swap_buffers},
    {"SwapLayerBuffers", swap_buffers},
    {"FlushDrawable", swap_buffers},
    {"FrameTerminatorGREMEDY", swap_buffers},
});

}  // namespace

std::span<const Rule> drawing_rules() {
    return kDrawingRules;
}

}  // namespace vidmm::trace::import::gl
