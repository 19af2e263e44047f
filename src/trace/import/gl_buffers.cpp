// Buffer objects: storage, writes, mappings and bindings.
#include <algorithm>
#include <array>

#include "trace/import/gl_state.hpp"

namespace vidmm::trace::import::gl {
namespace {

BufferTarget buffer_target(const Value& target) {
    // In the order of BufferTarget.
    constexpr std::array<std::string_view, 15> kNames{
        "GL_ARRAY_BUFFER",          "GL_ELEMENT_ARRAY_BUFFER",
        "GL_PIXEL_PACK_BUFFER",     "GL_PIXEL_UNPACK_BUFFER",
        "GL_UNIFORM_BUFFER",        "GL_SHADER_STORAGE_BUFFER",
        "GL_ATOMIC_COUNTER_BUFFER", "GL_TRANSFORM_FEEDBACK_BUFFER",
        "GL_DRAW_INDIRECT_BUFFER",  "GL_DISPATCH_INDIRECT_BUFFER",
        "GL_PARAMETER_BUFFER",      "GL_COPY_READ_BUFFER",
        "GL_COPY_WRITE_BUFFER",     "GL_TEXTURE_BUFFER",
        "GL_QUERY_BUFFER",
    };
    // By prefix, since some are printed with a vendor or as their _BINDING twins.
    for (size_t i = 0; i < kNames.size(); ++i) {
        if (target.text().starts_with(kNames[i])) return static_cast<BufferTarget>(i);
    }
    throw Skip{"unknown buffer target"};
}

// The buffer that a call is about: bound to its target, or named directly.
BufferPtr subject_buffer(State& state, const Call& call, std::string_view target = "target",
                         std::string_view name = "buffer") {
    const Value* direct = call.find(name);
    BufferPtr buffer = direct != nullptr ? state.buffer(direct->number())
                                         : state.bound(buffer_target(call[target]));
    if (!buffer) throw Skip{"no buffer is bound"};
    return buffer;
}

void write_range(State& state, Buffer& buffer, WriteMode mode, uint64_t offset, uint64_t size) {
    if (size == 0 && mode != WriteMode::discard) return;
    state.builder.write(*buffer.storage, {.mode = mode, .offset = offset, .size = size});
    if (mode == WriteMode::discard) buffer.discarded_at = state.builder.draws();
}

// No draw can be reading storage that was handed out since the last one.
WriteMode plain_write_mode(const State& state, const Buffer& buffer) {
    const bool is_fresh = buffer.discarded_at == state.builder.draws();
    return is_fresh ? WriteMode::no_overwrite : WriteMode::sync;
}

void forget_mapping(State& state, Buffer& buffer) {
    if (buffer.mapping) state.persistent_mappings.erase(buffer.mapping->address);
    buffer.mapping.reset();
}

void respecify(State& state, Buffer& buffer, uint64_t size, bool dynamic) {
    forget_mapping(state, buffer);
    buffer.discarded_at.reset();
    if (size == 0) return state.builder.undefine(*buffer.storage);
    state.builder.define_buffer(*buffer.storage, size, dynamic);
}

void buffer_data(State& state, const Call& call) {
    const BufferPtr buffer = subject_buffer(state, call);
    const uint64_t size = call["size"].number();
    const std::string_view usage = call["usage"].text();
    if (!usage.starts_with("GL_DYNAMIC_") && !usage.starts_with("GL_STREAM_")) {
        return respecify(state, *buffer, size, false);
    }
    const uint64_t capacity = std::max<uint64_t>(size, 1);  // An empty one is still a discard.
    if (!buffer->storage->dynamic || buffer->storage->size != capacity) {
        respecify(state, *buffer, capacity, true);
    }
    forget_mapping(state, *buffer);
    write_range(state, *buffer, WriteMode::discard, 0, call["data"].is_null() ? 0 : size);
}

void buffer_storage(State& state, const Call& call) {
    const Value& flags = call["flags"];
    respecify(state, *subject_buffer(state, call), call["size"].number(),
              flags.has("GL_MAP_WRITE_BIT", 0x2) || flags.has("GL_DYNAMIC_STORAGE_BIT", 0x100));
}

void buffer_sub_data(State& state, const Call& call) {
    const BufferPtr buffer = subject_buffer(state, call);
    write_range(state, *buffer, plain_write_mode(state, *buffer), call["offset"].number(),
                call["size"].number());
}

void invalidate_buffer(State& state, const Call& call) {
    const BufferPtr buffer = subject_buffer(state, call);
    const Value* length = call.find("length");
    const bool is_whole = length == nullptr || length->number() == buffer->storage->size;
    if (is_whole && buffer->storage->dynamic && !buffer->mapping) {
        write_range(state, *buffer, WriteMode::discard, 0, 0);
    }
}

void map_buffer(State& state, const Call& call) {
    const BufferPtr buffer = subject_buffer(state, call);
    if (call["access"].text().starts_with("GL_READ_ONLY") || call.result.is_null()) return;
    write_range(state, *buffer, plain_write_mode(state, *buffer), 0, kRest);
}

void map_buffer_range(State& state, const Call& call) {
    const BufferPtr buffer = subject_buffer(state, call);
    Resource& storage = *buffer->storage;
    const Value& access = call["access"];
    if (!access.has("GL_MAP_WRITE_BIT", 0x2) || call.result.is_null()) return;
    Buffer::Mapping mapping{.offset = call["offset"].number(), .size = call["length"].number()};
    if (mapping.offset >= storage.size || mapping.size > storage.size - mapping.offset) {
        throw Skip{"outside the object's storage"};
    }

    const bool is_persistent = access.has("GL_MAP_PERSISTENT_BIT", 0x40);
    const bool invalidates =
        access.has("GL_MAP_INVALIDATE_BUFFER_BIT", 0x8) ||
        (access.has("GL_MAP_INVALIDATE_RANGE_BIT", 0x4) && mapping.size == storage.size);
    if (invalidates) {
        // Whatever its usage said, this buffer is being streamed, and has no contents to keep.
        if (!storage.dynamic) respecify(state, *buffer, storage.size, true);
        mapping.mode = WriteMode::discard;
    } else if (storage.dynamic &&
               (is_persistent || access.has("GL_MAP_UNSYNCHRONIZED_BIT", 0x20))) {
        mapping.mode = WriteMode::no_overwrite;
    } else {
        mapping.mode = plain_write_mode(state, *buffer);
    }

    forget_mapping(state, *buffer);
    if (!access.has("GL_MAP_FLUSH_EXPLICIT_BIT", 0x10)) {
        if (!is_persistent) {
            return write_range(state, *buffer, mapping.mode, mapping.offset, mapping.size);
        }
        mapping.address = call.result.try_number().value_or(0);
        state.persistent_mappings[mapping.address] = buffer;
    }
    buffer->mapping = mapping;
}

// `offset` is from the start of the mapping.
void write_mapped(State& state, Buffer& buffer, uint64_t offset, uint64_t size) {
    Buffer::Mapping& mapping = *buffer.mapping;
    if (offset >= mapping.size) return;
    write_range(state, buffer, mapping.mode, mapping.offset + offset,
                std::min(size, mapping.size - offset));
    if (mapping.mode == WriteMode::discard) mapping.mode = WriteMode::no_overwrite;
}

void flush_mapped_range(State& state, const Call& call) {
    const BufferPtr buffer = subject_buffer(state, call);
    if (!buffer->mapping) return;
    write_mapped(state, *buffer, call["offset"].number(), call.last().number());
}

// apitrace records what the program stored through a mapping as calls to memcpy.
void copy_to_mapping(State& state, const Call& call) {
    const uint64_t address = call.at(0).number();
    auto after = state.persistent_mappings.upper_bound(address);
    if (after == state.persistent_mappings.begin()) return;
    const auto& [start, mapped] = *--after;
    if (const BufferPtr buffer = mapped.lock(); buffer && buffer->mapping) {
        write_mapped(state, *buffer, address - start, call.at(2).number());
    }
}

void unmap_buffer(State& state, const Call& call) {
    const BufferPtr buffer = subject_buffer(state, call);
    if (buffer->mapping && buffer->mapping->mode == WriteMode::discard) {
        write_mapped(state, *buffer, 0, 0);
    }
    forget_mapping(state, *buffer);
}

void copy_buffer(State& state, const Call& call) {
    state.use(subject_buffer(state, call, "readTarget", "readBuffer"), Access::read);
    state.use(subject_buffer(state, call, "writeTarget", "writeBuffer"), Access::write);
}

void clear_buffer_data(State& state, const Call& call) {
    state.use(subject_buffer(state, call), Access::write);
}

void bind_buffer(State& state, const Call& call) {
    BufferPtr buffer = state.buffer(call["buffer"].number());
    state.bound(buffer_target(call["target"])) = std::move(buffer);
}

void bind_indexed(State& state, BufferTarget target, uint64_t index, uint64_t name) {
    const std::pair point(target, slot_number(index));
    if (name == 0) {
        state.context->indexed_buffers.erase(point);
    } else {
        state.context->indexed_buffers[point] = state.buffer(name);
    }
}

void bind_buffer_base(State& state, const Call& call) {
    bind_indexed(state, buffer_target(call["target"]), call["index"].number(),
                 call["buffer"].number());
    bind_buffer(state, call);
}

void bind_buffers_base(State& state, const Call& call) {
    const BufferTarget target = buffer_target(call["target"]);
    for_each_binding(call, "buffers", [&](uint32_t index, uint64_t name) {
        bind_indexed(state, target, index, name);
    });
}

// Also for glGenBuffers, whose names are free even if their deletion is not in the dump.
void delete_buffers(State& state, const Call& call) {
    Context& context = *state.context;
    for (const Value& name : call.last().elements()) {
        const auto deleted = context.shared->buffers.extract(name.number());
        if (deleted.empty()) continue;
        const BufferPtr& buffer = deleted.mapped();
        forget_mapping(state, *buffer);

        // Only the calling context's bindings and its bound vertex array let go.
        const auto holds_it = [&](const auto& entry) { return entry.second == buffer; };
        std::erase_if(context.buffers, holds_it);
        std::erase_if(context.indexed_buffers, holds_it);
        VertexArray& vertices = state.vertex_array(context.vertex_array);
        std::erase_if(vertices.bindings, holds_it);
        for (auto& [index, attribute] : vertices.attributes) {
            if (attribute.buffer == buffer) attribute.buffer.reset();
        }
        if (vertices.elements == buffer) vertices.elements.reset();
    }
}

constexpr auto kBufferRules = std::to_array<Rule>({
    {"GenBuffers", delete_buffers},
    {"CreateBuffers", delete_buffers},
    {"DeleteBuffers", delete_buffers},
    {"BindBuffer", bind_buffer},
    {"BindBufferBase", bind_buffer_base},
    {"BindBufferRange", bind_buffer_base},
    {"BindBufferOffset", bind_buffer_base},
    {"BindBuffersBase", bind_buffers_base},
    {"BindBuffersRange", bind_buffers_base},
    {"BufferData", buffer_data},
    {"BufferStorage", buffer_storage},
    {"BufferSubData", buffer_sub_data},
    {"InvalidateBufferData", invalidate_buffer},
    {"InvalidateBufferSubData", invalidate_buffer},
    {"MapBuffer", map_buffer},
    {"MapBufferRange", map_buffer_range},
    {"FlushMappedBufferRange", flush_mapped_range},
    {"UnmapBuffer", unmap_buffer},
    {"memcpy", copy_to_mapping},
    {"CopyBufferSubData", copy_buffer},
    {"ClearBufferData", clear_buffer_data},
    {"ClearBufferSubData", clear_buffer_data},
});

}  // namespace

std::span<const Rule> buffer_rules() {
    return kBufferRules;
}

}  // namespace vidmm::trace::import::gl
