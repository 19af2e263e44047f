// Direct3D 9's locks, bindings, copies, draws and presents.
#include <algorithm>
#include <array>
#include <optional>

#include "trace/import/d3d9_state.hpp"
#include "trace/text.hpp"

namespace vidmm::trace::import::d3d9 {
namespace {

// Nothing for a read-only lock. The runtime ignores both hints on a resource that is not dynamic,
// and no-overwrite wins where both are given.
std::optional<WriteMode> lock_mode(const Resource& resource, const Value& flags) {
    if (flags.has("D3DLOCK_READONLY", 0x10)) return std::nullopt;
    if (!resource.dynamic) return WriteMode::sync;
    if (flags.has("D3DLOCK_NOOVERWRITE", 0x1000)) return WriteMode::no_overwrite;
    return flags.has("D3DLOCK_DISCARD", 0x2000) ? WriteMode::discard : WriteMode::sync;
}

// (OffsetToLock, SizeToLock, data, Flags)
void lock_buffer(State& state, const Call& call) {
    const ResourcePtr& buffer = state.self(call).storage;
    const std::optional<WriteMode> mode = buffer ? lock_mode(*buffer, call.at(4)) : std::nullopt;
    if (!mode) return;
    const uint64_t offset = call.at(1).number();
    const uint64_t size = call.at(2).number();
    // Drivers let a lock run past the end, and programs rely on it.
    const uint64_t rest = buffer->size - std::min(offset, buffer->size);
    state.builder.write(
        *buffer,
        {.mode = *mode, .offset = offset, .size = size == 0 ? rest : std::min(size, rest)});
}

// From a RECT or a D3DBOX. NULL is the whole level.
Box box_of(const Value& bounds) {
    if (bounds.is_null()) return {};
    const auto edge = [&](std::string_view of_rect, std::string_view of_box) {
        std::optional<Value> value = bounds.member(of_rect);
        if (!value) value = bounds.member(of_box);
        return value ? value->number32() : 0;
    };
    const uint32_t x = edge("left", "Left");
    const uint32_t y = edge("top", "Top");
    const uint32_t z = edge("front", "Front");
    return {x,
            y,
            z,
            edge("right", "Right") - x,
            edge("bottom", "Bottom") - y,
            std::max(edge("back", "Back") - z, 1U)};
}

// ([FaceType,] [Level,] locked, bounds, Flags)
void lock_image(State& state, const Call& call) {
    const Object& object = state.self(call);
    const std::optional<WriteMode> mode =
        object.storage ? lock_mode(*object.storage, call.last()) : std::nullopt;
    if (!mode) return;
    Write write{.mode = *mode, .mip = object.mip, .layer = object.layer};
    write.box = box_of(call.at(call.arguments.size() - 2));
    if (object.kind == Object::Kind::texture) write.mip = call.at(1).number32();
    if (object.kind == Object::Kind::cube) {
        write.layer = cube_face(call.at(1));
        write.mip = call.at(2).number32();
    }
    state.builder.write(*object.storage, write);
}

// (source, source rectangle, destination, point), from system memory.
void update_surface(State& state, const Call& call) {
    const Object* destination = state.find(call.at(3));
    if (destination == nullptr || !destination->storage) throw Skip{"unknown object"};
    Box box = box_of(call.at(2));
    if (const Object* source = state.find(call.at(1)); source != nullptr && call.at(2).is_null()) {
        box = source->extent;
    }
    const auto coordinate = [&](std::string_view name) {
        const std::optional<Value> value = call.at(4).member(name);
        return value ? value->number32() : 0;
    };
    box.x = coordinate("x");
    box.y = coordinate("y");
    state.builder.write(*destination->storage,
                        {.mip = destination->mip, .layer = destination->layer, .box = box});
}

// Dirty regions are not followed, so all of the destination is written.
void update_texture(State& state, const Call& call) {
    const ResourcePtr destination = state.storage(call.at(2));
    if (!destination || !destination->image) throw Skip{"unknown object"};
    for (uint32_t layer = 0; layer < destination->image->layers; ++layer) {
        for (uint32_t mip = 0; mip < destination->image->mips; ++mip) {
            state.builder.write(*destination, {.mip = mip, .layer = layer});
        }
    }
}

void stretch_rect(State& state, const Call& call) {
    state.builder.use(state.storage(call.at(1)), Access::read);
    state.builder.use(state.storage(call.at(3)), Access::write);
}

void color_fill(State& state, const Call& call) {
    state.builder.use(state.storage(call.at(1)), Access::write);
}

void read_target(State& state, const Call& call) {
    state.builder.use(state.storage(call.at(1)), Access::read);
    state.builder.submit();
}

void generate_mips(State& state, const Call& call) {
    state.builder.use(state.self(call).storage, Access::write);
}

void preload(State& state, const Call& call) {
    state.builder.use(state.self(call).storage, Access::read);
}

void set_texture(State& state, const Call& call) {
    state.device(call).textures[slot_of(call.at(1))] = state.storage(call.at(2));
}

void set_stream(State& state, const Call& call) {
    state.device(call).streams[slot_of(call.at(1))] = state.storage(call.at(2));
}

void set_render_target(State& state, const Call& call) {
    state.device(call).targets[slot_of(call.at(1))] = state.storage(call.at(2));
}

void set_indices(State& state, const Call& call) {
    state.device(call).indices = state.storage(call.at(1));
}

void set_depth_surface(State& state, const Call& call) {
    state.device(call).depth = state.storage(call.at(1));
}

void use_all(State& state, const std::map<uint32_t, ResourcePtr>& bound, Access access) {
    for (const auto& [slot, resource] : bound) state.builder.use(resource, access);
}

// (Count, rectangles, Flags, ...)
void clear(State& state, const Call& call) {
    const Device& device = state.device(call);
    const Value& flags = call.at(3);
    if (flags.has("D3DCLEAR_TARGET", 0x1)) use_all(state, device.targets, Access::write);
    if (flags.has("D3DCLEAR_ZBUFFER", 0x2) || flags.has("D3DCLEAR_STENCIL", 0x4)) {
        state.builder.use(device.depth, Access::write);
    }
}

void draw(State& state, const Call& call) {
    Device& device = state.device(call);
    const bool is_indexed = contains(call.name, "Indexed");
    if (call.name.ends_with("UP")) {
        // Data from the program's memory takes the place of these bindings, and clears them.
        device.streams.erase(0);
        if (is_indexed) device.indices.reset();
    } else {
        use_all(state, device.streams, Access::read);
        if (is_indexed) state.builder.use(device.indices, Access::read);
    }
    use_all(state, device.targets, Access::write);
    state.builder.use(device.depth, Access::write);
    use_all(state, device.textures, Access::read);
    state.builder.draw();
}

void present(State& state, const Call& call) {
    if (const Object* chain = state.find(call.at(0))) {
        for (const ResourcePtr& buffer : chain->presented())
            state.builder.use(buffer, Access::read);
    }
    state.builder.frame();
}

constexpr auto kCommandRules = std::to_array<Rule>({
    {"SetTexture", set_texture},
    {"SetStreamSource", set_stream},
    {"SetIndices", set_indices},
    {"SetRenderTarget", set_render_target},
    {"SetDepthStencilSurface", set_depth_surface},
    {"DrawPrimitive", draw},
    {"DrawIndexedPrimitive", draw},
    {"DrawPrimitiveUP", draw},
    {"DrawIndexedPrimitiveUP", draw},
    {"Clear", clear},
    {"Present", present},
    {"Lock", lock_buffer},
    {"LockRect", lock_image},
    {"LockBox", lock_image},
    {"UpdateSurface", update_surface},
    {"UpdateTexture", update_texture},
    {"StretchRect", stretch_rect},
    {"ColorFill", color_fill},
    {"GetRenderTargetData", read_target},
    {"GenerateMipSubLevels", generate_mips},
    {"PreLoad", preload},
});

}  // namespace

std::span<const Rule> command_rules() {
    return kCommandRules;
}

}  // namespace vidmm::trace::import::d3d9
